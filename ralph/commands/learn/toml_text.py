"""Spelling TOML, and changing single settings in its text. All other lines stay as they are."""

import json
import re
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_MARK = "ralph-is-writing-here"
"""tomlkit knows where a key belongs, but not its line. So this is put there, and looked for in the text."""


def as_toml(tables: dict[str, dict[str, Any]]) -> str:
    lines = []
    for name, table in tables.items():
        lines += [f"[{name}]", *(setting(key, value) for key, value in table.items()), ""]
    return "\n".join(lines)


def setting(key: str, value: Any) -> str:
    """Always one line, with nothing in it that a terminal would act on."""
    return f"{key if _BARE_KEY.fullmatch(key) else _spelled(key)} = {_spelled(value)}"


def _spelled(value: Any) -> str:
    """tomlkit would write some characters as only TOML 1.1 has them, which Python cannot read."""
    if isinstance(value, dict):
        return "{ " + ", ".join(setting(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in text)


def with_setting(text: str, table: str, key: str, value: Any, before: list[str]) -> str:
    """A new key goes above the first of the keys `before` that the table has, or else to the table's end."""
    document = tomlkit.parse(text)
    if key not in document.get(table, {}):
        return _with_line(text, table, setting(key, value), before)
    _replace(document[table], key, value)
    return document.as_string()


def _replace(table: Any, key: str, value: Any) -> None:
    """What has not changed keeps its spelling."""
    if isinstance(value, dict) and isinstance(table.get(key), dict):
        for inner_key, inner_value in value.items():
            _replace(table[key], inner_key, inner_value)
    elif table.get(key) != value:
        table[key] = tomlkit.value(_spelled(value))


def without_setting(text: str, table: str, key: str) -> tuple[str, str]:
    """The text that is left, and the comment that stood beside the key."""
    document: Any = tomlkit.parse(text)
    comment = document[table][key].trivia.comment
    del document[table][key]
    return document.as_string(), comment


def with_comment(text: str, table: str, line: str) -> str:
    """The line as a comment in its table. This makes no table, as an empty one has a meaning."""
    if table in tomlkit.parse(text):
        return _with_line(text, table, line, [], start="# ")
    lines, heading = text.rstrip("\n").split("\n"), f"# [{table}]"
    if heading not in lines:
        lines += ["", heading]
    place = lines.index(heading)
    while place < len(lines) and lines[place].startswith("#"):
        place += 1
    return "\n".join([*lines[:place], f"# {line}", *lines[place:], ""])


def _with_line(text: str, table: str, line: str, before: list[str], start: str = "") -> str:
    document = tomlkit.parse(text)
    if isinstance(document.get(table), InlineTable):  # which has no room for a line
        _unfold(document, table)
    document.setdefault(table, tomlkit.table())[_MARK] = 0
    lines = document.as_string().split("\n")
    place = _marked(lines)
    dotted = lines.pop(place).partition(_MARK)[0]  # "checks." where the file has `checks.test = ...`
    places = [_line_of("\n".join(lines), table, key) for key in before]
    if followers := [number for number in places if number is not None]:
        place = _above_comments(lines, min(followers))
    elif (top := _above_comments(lines, place)) > 0 and not lines[top - 1].strip():
        place = top  # comments that stand apart are about what follows
    while not followers and place > 0 and not lines[place - 1].strip():
        place -= 1
    lines.insert(place, f"{start}{dotted}{line}")
    return "\n".join(lines)


def _unfold(document: tomlkit.TOMLDocument, name: str) -> None:
    inline, table = document.pop(name), tomlkit.table()
    table.update(inline)
    if inline.trivia.comment:
        table.comment(inline.trivia.comment)
    document[name] = table


def _line_of(text: str, table: str, key: str) -> int | None:
    """None unless the key stands in the table on a line of its own."""
    document: Any = tomlkit.parse(text)
    value = document.get(table, {}).get(key)
    if not isinstance(value, str | InlineTable):
        return None
    document[table][key] = _MARK
    return _marked(document.as_string().split("\n"))


def _marked(lines: list[str]) -> int:
    return next(number for number, line in enumerate(lines) if _MARK in line)


def _above_comments(lines: list[str], place: int) -> int:
    while place > 0 and lines[place - 1].lstrip().startswith("#"):
        place -= 1
    return place
