"""The parts of a browser step: its target, and the conditions beside `expect`. A fault raises ValueError."""

import json
from typing import Any

from ralph.model.errors import did_you_mean
from ralph.model.text import one_line

FINDERS = ("role", "css", "testId", "label", "placeholder", "text")
"""The keys by which a target can find an element."""
# The keys of a target, and those that may stand beside `expect`, each with its type in JSON Schema's words.
_TARGET = dict.fromkeys(FINDERS, "string") | {"name": "string", "exact": "boolean", "nth": "integer"}
CONDITIONS = {
    "count": "integer",
    "contains": "string",
    "value": "string",
    "hidden": "boolean",
    "visible": "boolean",
    "checked": "boolean",
    "enabled": "boolean",
    "style": "object",
    "attribute": "object",
}
_PYTHON_TYPES = {"string": str, "boolean": bool, "integer": int, "object": dict}
_TYPES_IN_WORDS = {
    "string": "text in quotes",
    "boolean": "true or false",
    "integer": "a whole number",
    "object": "an object of names and values",
}
_EXAMPLES = {"style": '{"color": "rgb(255, 255, 255)"}', "attribute": '{"href": "/help"}'}

TARGET_SCHEMA = {
    "type": "object",
    "properties": {
        **{key: {"type": kind} for key, kind in _TARGET.items()},
        "frame": {"type": ["string", "object"], "description": "The iframe: a CSS selector, or a target."},
    },
    "anyOf": [{"required": [finder]} for finder in FINDERS],
    "additionalProperties": False,
}


def read_target(given: dict[str, Any]) -> dict[str, Any]:
    """Its `frame`, if it has one, becomes a target too."""
    if misplaced := [key for key in given if key in CONDITIONS]:
        raise ValueError(f'"{misplaced[0]}" is inside the target. Move it out, beside the action')
    only_keys(given, [*_TARGET, "frame"], "a target")
    check_types(given, _TARGET)
    finders = [key for key in FINDERS if key in given]
    if "name" in given and "role" not in given:
        raise ValueError('"name" needs a "role", as in {"role": "button", "name": "Add"}')
    if not finders or not all(given[key].strip() for key in finders):
        raise ValueError(f"the target is empty. Give it one of {', '.join(FINDERS)}")
    if len(finders) > 1 and finders[1:] != ["text"]:  # "text" may narrow down what another one finds
        raise ValueError(f'the target has both "{finders[0]}" and "{finders[1]}". Keep one of them')
    if "frame" in given:
        return given | {"frame": _read_frame(given["frame"])}
    return given


def _read_frame(given: object) -> dict[str, Any]:
    match given:
        case str() if given.strip():
            return {"css": given}
        case dict():
            return read_target(given)
    raise ValueError(f'"frame" is {shown(given)}, but must say which iframe, such as "iframe#preview"')


def read_conditions(given: dict[str, Any]) -> dict[str, Any]:
    given = dict(given)
    for key in ("contains", "value"):
        if text := as_text(given.get(key)):
            given[key] = text
    for key in _EXAMPLES:
        if key in given:
            given[key] = _read_values(key, given[key])
    check_types(given, CONDITIONS)
    if given.get("count", 0) < 0:
        raise ValueError('"count" must be 0 or more')
    if "visible" in given:
        given["hidden"] = not given.pop("visible")
    return given


def _read_values(key: str, given: object) -> dict[str, str | bool]:
    """Styles or attributes, by name. An attribute may also be just there (true), or not (false or null)."""
    advice = f'Write it like "{key}": {_EXAMPLES[key]}'
    if not isinstance(given, dict) or not given:
        raise ValueError(f'"{key}" is {shown(given)}, but must give names and values. {advice}')
    values: dict[str, str | bool] = {}
    for name, value in given.items():
        text = as_text(value)
        if key == "attribute" and name.strip() and (value is None or isinstance(value, bool)):
            values[name] = bool(value)
        elif name.strip() and text is not None and (text.strip() or key == "attribute"):
            values[name] = text
        else:
            raise ValueError(f"the {key} {shown(name)} cannot be {shown(value)}. {advice}")
    return values


def as_text(value: object) -> str | None:
    """A string or a number as text. None for all else, true and false included."""
    return str(value) if type(value) in (str, int, float) else None


def only_keys(given: dict[str, Any], known: list[str], what: str) -> None:
    for key in given:
        if key not in known:
            hint = f"{did_you_mean(key, known)} It takes {', '.join(known)}"
            raise ValueError(f'{what} has no "{key}".{hint}')


def check_types(given: dict[str, Any], types: dict[str, str]) -> None:
    for key, value in given.items():
        if key in types and type(value) is not _PYTHON_TYPES[types[key]]:
            raise ValueError(f'"{key}" is {shown(value)}, but must be {_TYPES_IN_WORDS[types[key]]}')


def shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str))
