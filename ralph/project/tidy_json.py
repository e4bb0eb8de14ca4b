"""JSON as Prettier would write it, for files that ralph commits: a project's checks may look at them."""

import json
import textwrap

_WIDTH = 80


def dumps(value: object, indent: str = "  ") -> bytes:
    """An object gets a line for each key, which Prettier leaves so at any width."""
    text = "\n".join(_lines(value, indent, depth=0, start="", end=""))
    return f"{text}\n".encode(errors="backslashreplace")


def _lines(value: object, indent: str, depth: int, start: str, end: str) -> list[str]:
    """`start` is the value's key, if it has one, and `end` the comma after it."""
    margin = indent * depth
    if not value or not isinstance(value, dict | list):
        # Prettier measures a list's text in columns. With escapes, that is its length.
        return [margin + start + json.dumps(value, ensure_ascii=not start) + end]
    if isinstance(value, dict):
        brackets, items = "{}", [(f"{json.dumps(key)}: ", item) for key, item in value.items()]
    else:
        brackets, items = "[]", [("", item) for item in value]
        line = margin + start + json.dumps(value) + end
        if len(line) <= _WIDTH and _may_be_on_one_line(value):
            return [line]

    inner = []
    for number, (key, item) in enumerate(items, 1):
        inner += _lines(item, indent, depth + 1, key, "," if number < len(items) else "")
    if isinstance(value, list) and all(type(item) in (int, float) for item in value):
        inner = [margin + indent + line for line in _filled(value, _WIDTH - len(margin + indent))]
    return [margin + start + brackets[0], *inner, margin + brackets[1] + end]


def _filled(numbers: list[object], width: int) -> list[str]:
    return textwrap.wrap(json.dumps(numbers)[1:-1], max(width, 1), break_long_words=False)


def _may_be_on_one_line(value: object) -> bool:
    if not isinstance(value, list):
        return not (isinstance(value, dict) and value)
    is_a_table = len(value) > 1 and all(isinstance(row, list) and len(row) > 1 for row in value)
    return not is_a_table and all(map(_may_be_on_one_line, value))
