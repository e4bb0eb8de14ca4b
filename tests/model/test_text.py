"""The helpers for text that comes from outside."""

import os

import pytest

from ralph.model.text import decode, encoding_of, listed, plain


def test_bad_bytes_in_a_name_are_spelled_out():
    name = os.fsdecode(b"lat\xe9.txt")
    assert plain(name) == listed([name]) == r"lat\xe9.txt"


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_is_read_in_its_own_encoding_and_byte_order(encoding, mark):
    data = f"{mark}# café 日本語".encode(encoding)
    assert encoding_of(data) == encoding
    assert decode(data) == "# café 日本語"


def test_a_file_that_begins_with_a_hole_is_still_utf_8():
    assert decode(b"\0" * 8 + b"note").endswith("note")
