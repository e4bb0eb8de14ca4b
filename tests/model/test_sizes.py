import pytest

from ralph.model.sizes import parse_size, size


@pytest.mark.parametrize(
    ("text", "number"),
    [("100MB", 10**8), ("1.5 gb", 15 * 10**8), ("64KiB", 65536), ("2M", 2 * 10**6), ("12", 12)],
)
def test_a_size_is_read_as_people_write_it(text, number):
    assert parse_size(text) == number


@pytest.mark.parametrize("text", ["", "MB", "-1MB", "1XB", "9" * 400])
def test_anything_else_is_no_size(text):
    with pytest.raises(ValueError, match="is not a size"):
        parse_size(text)


def test_a_size_is_shown_in_its_largest_unit():
    assert [size(number) for number in (999, 10**8, 2**31)] == ["999B", "100MB", "2.1GB"]
