"""The helpers for text that comes from outside."""

import os

from ralph.model.text import listed, plain


def test_bad_bytes_in_a_name_are_spelled_out():
    name = os.fsdecode(b"lat\xe9.txt")
    assert plain(name) == listed([name]) == r"lat\xe9.txt"
