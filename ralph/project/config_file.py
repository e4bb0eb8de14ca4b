"""Reads ralph.toml, and lays the flags of the command line over it."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.text import decode
from ralph.project import config_errors, path_patterns
from ralph.system import files

_MOST_ERRORS = 5
_DEEPEST = 20
_FOR_ONE_PROGRAM = ("command", "args", "model", "stronger_model", "prices")
"""The keys under [agent] that mean nothing to another program than the one they were written for."""

_Key = tuple[int | str, ...]


def load_config(path: Path) -> Config:
    text, data = _read(path)
    try:
        config = Config.model_validate(data)
        errors = [*_nul_characters(data), *_bad_patterns(config)]
    except ValidationError as error:
        errors = error.errors()
    if errors:
        raise RalphError(
            "\n".join(config_errors.in_file(path.name, text, each) for each in errors[:_MOST_ERRORS])
        )
    return config


def _bad_patterns(config: Config) -> Iterator[ErrorDetails]:
    for pattern in config.protect:
        if fault := path_patterns.fault_as_in_gitignore(pattern):
            yield _error(("protect",), fault)
    for pattern in config.workspace.copies:
        if fault := path_patterns.fault_as_a_glob(pattern):
            yield _error(("workspace", "copy"), fault)


def _nul_characters(data: dict[str, Any]) -> Iterator[ErrorDetails]:
    """TOML can spell one, but no command or path can hold it."""
    for key, value in _values(data):
        if "\0" in f"{key[-1]}{value if isinstance(value, str) else ''}":
            yield _error(key, "has a NUL character (\\u0000). Remove it")


def _error(key: _Key, message: str) -> ErrorDetails:
    return ErrorDetails(type="value_error", loc=key, msg=message, input=None, ctx={"error": message})


def _values(data: dict[str, Any]) -> Iterator[tuple[_Key, Any]]:
    """All that the file holds, at any depth, each with its key."""
    waiting: list[tuple[_Key, Any]] = [((name,), value) for name, value in data.items()]
    while waiting:
        key, value = waiting.pop()
        yield key, value
        if isinstance(value, dict):
            waiting += [((*key, name), item) for name, item in value.items()]
        elif isinstance(value, list):
            waiting += [((*key, index), item) for index, item in enumerate(value)]


def prd_setting(path: Path) -> str | None:
    """Only the `prd` key, so that a mistake elsewhere does not stop a command that needs no other."""
    _, data = _read(path)
    value = data.get("prd")
    if value is None or isinstance(value, str):
        return value
    return load_config(path).prd  # which says what is wrong with it


def overridden(config: Config, changes: dict[str, Any]) -> Config:
    """The settings with flags laid over them, by dotted key. A flag that is None was not given."""
    data = config.model_dump(exclude_unset=True)
    if _is_another_program(changes.get("agent.name"), config):
        for key in _FOR_ONE_PROGRAM:
            data["agent"].pop(key, None)
    for dotted_key, value in changes.items():
        if value is not None:
            table, key = dotted_key.split(".")
            data.setdefault(table, {})[key] = value
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        raise RalphError(f"A flag is wrong: {config_errors.explain(error.errors()[0])}") from None


def _is_another_program(chosen: str | None, config: Config) -> bool:
    """Whether --agent replaces a program that the file names."""
    file_names_one = config.agent.name is not None or config.agent.command is not None
    return bool(chosen) and file_names_one and chosen != config.agent.name


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text and its data. Both are empty if there is no file."""
    too_deep = RalphError(f'{path.name} is nested too deeply. A setting looks like: key = "text"')
    try:
        text = decode(files.read(path) or b"")
        data = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeError:
        raise RalphError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise RalphError(config_errors.not_toml(path.name, error)) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:  # Python's limit on digits
        raise RalphError(f"{path.name} has a number that is too long. Shorten it, or quote it.") from None
    if any(len(key) > _DEEPEST for key, _ in _values(data)):
        raise too_deep
    return text, data
