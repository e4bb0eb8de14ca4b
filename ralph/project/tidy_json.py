"""JSON as Prettier would write it, for files that ralph commits: a project's checks may look at them."""

import json
import textwrap

from rich.cells import cell_len

_WIDTH = 80


def dumps(value: object, indent: str = "  ") -> bytes:
    """An object gets a line for each key, which Prettier leaves so at any width."""
    return f"{text_of(value, indent)}\n".encode()


def text_of(
    value: object, indent: str, *, margin: str = "", start: str = "", end: str = "", fold: bool = True
) -> str:
    """For a place in a file: on a line that is indented by `margin`, between `start` and `end`.

    Without `fold`, even a short list gets a line for each item.
    """
    text = "\n".join(_lines(value, indent, margin, start, end, fold))
    return text.removeprefix(margin + start).removesuffix(end)


def _lines(value: object, indent: str, margin: str, start: str, end: str, fold: bool) -> list[str]:
    """`start` is the value's key, if it has one, and `end` the comma after it."""
    if not value or not isinstance(value, dict | list):
        return [margin + start + one_line(value) + end]
    if isinstance(value, dict):
        brackets, items = "{}", [(f"{one_line(str(key))}: ", item) for key, item in value.items()]
    else:
        brackets, items = "[]", [("", item) for item in value]
        if fold and _may_be_on_one_line(value) and fits(line := margin + start + one_line(value) + end):
            return [line]

    inner = []
    for number, (key, item) in enumerate(items, 1):
        inner += _lines(item, indent, margin + indent, key, "," if number < len(items) else "", fold)
    if fold and isinstance(value, list) and all(type(item) in (int, float) for item in value):
        inner = [margin + indent + line for line in _filled(value, _WIDTH - len(margin + indent))]
    return [margin + start + brackets[0], *inner, margin + brackets[1] + end]


def fits(line: str) -> bool:
    return cell_len(line) <= _WIDTH


def one_line(value: object) -> str:
    """Only half of a surrogate pair is escaped, which no encoding can hold."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _filled(numbers: list[object], width: int) -> list[str]:
    return textwrap.wrap(json.dumps(numbers)[1:-1], max(width, 1), break_long_words=False)


def _may_be_on_one_line(value: object) -> bool:
    if not isinstance(value, list):
        return not (isinstance(value, dict) and value)
    is_a_table = len(value) > 1 and all(isinstance(row, list) and len(row) > 1 for row in value)
    return not is_a_table and all(map(_may_be_on_one_line, value))
