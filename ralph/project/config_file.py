"""Reads ralph.toml, and turns each fault in it into a message with the line and the fix."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from ralph.model.errors import RalphError, did_you_mean
from ralph.model.text import decode
from ralph.system import files

if TYPE_CHECKING:
    from ralph.model.config import Config


def load_config(path: Path) -> "Config":
    from pydantic import ValidationError

    from ralph.model.config import Config

    text, data = _read(path)
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{path.name}{_line_of(text, fault['loc'])}: {explain(fault)}" for fault in error.errors()[:5]
        ]
        raise RalphError("\n".join(faults)) from None


def prd_setting(path: Path) -> str | None:
    """Only the `prd` key, for commands that need no other."""
    value = _read(path)[1].get("prd")
    return value if value is None or isinstance(value, str) else load_config(path).prd


def overridden(config: "Config", changes: dict[str, Any]) -> "Config":
    """The settings with flags laid over them, by dotted key. A flag that is None was not given."""
    from pydantic import ValidationError

    data = config.model_dump(exclude_unset=True)
    for key, value in changes.items():
        if value is not None:
            section, name = key.split(".")
            data.setdefault(section, {})[name] = value
    chosen = changes.get("agent.name")
    if chosen and chosen != config.agent.name and (config.agent.name or config.agent.command):
        # The file's command, arguments and model were meant for another program.
        for key in ("command", "args", "model", "stronger_model", "prices"):
            if changes.get(f"agent.{key}") is None:
                data["agent"].pop(key, None)
    try:
        return config.model_validate(data)
    except ValidationError as error:
        raise RalphError(f"A flag is wrong: {explain(error.errors()[0])}") from None


def explain(fault: Any) -> str:
    *parents, last = where = [str(part) for part in fault["loc"]]
    key, given = ".".join(where), fault["input"]
    if fault["type"] == "extra_forbidden":
        known = _keys_under(parents)
        homes = [name for name in _keys_under([]) if last in _keys_under([name])]
        if parents and last in _keys_under([]):
            hint = " It belongs at the top of the file, before any [section]."
        else:
            hint = did_you_mean(last, known) or (f" It belongs under [{homes[0]}]." if homes else "")
        return f'unknown key "{key}".{hint or " Known here: " + ", ".join(known) + "."}'
    if fault["type"] == "literal_error":
        choices = re.findall("'([^']+)'", fault["msg"])
        return (
            f'{key} is "{given}", but must be one of {", ".join(choices)}.{did_you_mean(str(given), choices)}'
        )
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}".rstrip(".") + "."
    if fault["type"] == "missing":
        return f"{key} is missing."
    if fault["type"] in ("model_type", "dict_type"):
        shape = "a command in quotes" if parents == ["checks"] else f"a table, such as [{key}]"
        return f"{key} is {given!r}, but must be {shape}."
    return f"{key} is {given!r}, but {re.sub(r'^[A-Z][a-z]+ ', '', fault['msg'])}."


def _read(path: Path) -> tuple[str, dict[str, Any]]:
    if not (data := files.read(path)):
        return "", {}
    import tomllib

    try:
        text = decode(data)
        return text, tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeError:
        raise RalphError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        where = f":{place[1]}:{place[2]}" if place else ""
        what = str(error).replace(place[0], "") if place else error
        raise RalphError(
            f'{path.name}{where}: not valid TOML: {what}. A setting looks like: key = "text in plain quotes"'
        ) from None


def _keys_under(parents: list[str]) -> list[str]:
    from ralph.model.config import Config, SettingsTable

    def section_in(annotation: Any) -> Any:
        if isinstance(annotation, type) and issubclass(annotation, SettingsTable):
            return annotation
        return next(filter(None, map(section_in, get_args(annotation))), None)

    section: Any = Config
    for part in parents[:1] if parents[:1] == ["checks"] else parents:
        section.model_rebuild()
        if not (section := section_in(section.model_fields[part].annotation)):
            return []
    return [field.alias or name for name, field in section.model_fields.items()]


def _line_of(text: str, where: tuple[int | str, ...]) -> str:
    """ ":LINE" for the deepest part of the key that can be found, each part after the one before."""
    position = None
    for part in where:
        pattern = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(str(part))}[\"']?\s*[=\].]", re.MULTILINE)
        if found := pattern.search(text, position or 0):
            position = found.start()
    return "" if position is None else ":" + str(text.count("\n", 0, position) + 1)
