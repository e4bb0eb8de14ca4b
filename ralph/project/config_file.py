"""Reads ralph.toml, and lays the flags of the command line over it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.text import decode
from ralph.project import config_errors
from ralph.system import files

_MOST_ERRORS = 5
_FOR_ONE_PROGRAM = ("command", "args", "model", "stronger_model", "prices")
"""The keys under [agent] that mean nothing to another program than the one they were written for."""


def load_config(path: Path) -> Config:
    text, data = _read(path)
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        lines = [config_errors.in_file(path.name, text, each) for each in error.errors()[:_MOST_ERRORS]]
        raise RalphError("\n".join(lines)) from None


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
    try:
        text = decode(files.read(path) or b"")
        return text, tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeError:
        raise RalphError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise RalphError(config_errors.not_toml(path.name, error)) from None
