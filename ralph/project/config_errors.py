"""Turns what tomllib and Pydantic find wrong in the settings into messages with the line and the fix."""

import re
from collections.abc import Sequence
from tomllib import TOMLDecodeError
from typing import Any, get_args

from pydantic_core import ErrorDetails

from ralph.model.config import Check, Config, Service, SettingsTable
from ralph.model.errors import did_you_mean

_PLACE = re.compile(r" \(at line (?P<line>\d+), column (?P<column>\d+)\)")  # how tomllib ends a message
_QUOTED = re.compile("'([^']+)'")  # the choices in "Input should be 'auto', 'always' or 'never'"
_FIRST_WORD = re.compile(r"^[A-Z][a-z]+ ")  # "Input " in "Input should be greater than 0"


def not_toml(file_name: str, error: TOMLDecodeError) -> str:
    where, problem = file_name, str(error)
    if place := _PLACE.search(problem):
        where += f":{place['line']}:{place['column']}"
        problem = problem.replace(place[0], "")
    return f'{where}: not valid TOML: {problem}. A setting looks like: key = "text in plain quotes"'


def in_file(file_name: str, text: str, error: ErrorDetails) -> str:
    """`explain`, after the file's name and, if it can be found in `text`, the line."""
    line = _line_of(text, error["loc"])
    where = f"{file_name}:{line}" if line else file_name
    return f"{where}: {explain(error)}"


def explain(error: ErrorDetails) -> str:
    path = [str(part) for part in error["loc"]]
    key, given = ".".join(path), error["input"]
    match error["type"]:
        case "extra_forbidden":
            return f'unknown key "{key}".{_hint_for_unknown_key(path[:-1], path[-1])}'
        case "literal_error":
            choices = _QUOTED.findall(error["msg"])
            hint = did_you_mean(str(given), choices)
            return f'{key} is "{given}", but must be one of {", ".join(choices)}.{hint}'
        case "value_error":
            return f"{key}: {error['ctx']['error']}".rstrip(".") + ("" if error["msg"].endswith("?") else ".")
        case "missing":
            return f"{key} is missing."
        case "model_type" | "dict_type" if path[:-1] in (["checks"], ["services"]):
            return f"{key} is {given!r}, but must be a command in quotes."
        case "model_type" | "dict_type":
            return f"{key} is {given!r}, but must be a table, such as [{key}]."
    return f"{key} is {given!r}, but {_FIRST_WORD.sub('', error['msg'])}."


def _hint_for_unknown_key(parents: list[str], key: str) -> str:
    top_keys, known = _keys_under([]), _keys_under(parents)
    if parents and key in top_keys:
        return " It belongs at the top of the file, before any [section]."
    if hint := did_you_mean(key, known):
        return hint
    for table in top_keys:
        if key in _keys_under([table]):
            return f" It belongs under [{table}]."
    return f" Known here: {', '.join(known)}."


def _keys_under(parents: list[str]) -> list[str]:
    """The keys of the table at this path. Empty if there is a plain value."""
    table = _table_at(parents)
    if table is None:
        return []
    return [field.alias or name for name, field in table.model_fields.items()]


def _table_at(path: list[str]) -> type[SettingsTable] | None:
    if path[:1] == ["checks"]:  # what follows is a name of the user's own
        return Check
    if path[:1] == ["services"]:
        return Service
    table: type[SettingsTable] = Config
    for key in path:
        inner = _table_in(table.model_fields[key].annotation)
        if inner is None:
            return None
        table = inner
    return table


def _table_in(annotation: Any) -> type[SettingsTable] | None:
    """`Prices` for the annotations `Prices` and `Prices | None`."""
    for choice in (annotation, *get_args(annotation)):
        if isinstance(choice, type) and issubclass(choice, SettingsTable):
            return choice
    return None


def _line_of(text: str, path: Sequence[int | str]) -> int | None:
    """The line of the deepest part of the key that can be found, each part after the one before."""
    line, position = None, 0
    for part in path:
        if found := _key_pattern(str(part)).search(text, position):
            position = found.start()
            line = text.count("\n", 0, position) + 1
    return line


def _key_pattern(key: str) -> re.Pattern[str]:
    outside_a_comment = r"^[^#\n]*?"
    whole_word = rf"(?<![\w-]){re.escape(key)}[\"']?"
    as_a_key = r"\s*[=\].]"  # as in `key =`, `[key]` and `key.other`
    return re.compile(outside_a_comment + whole_word + as_a_key, re.MULTILINE)
