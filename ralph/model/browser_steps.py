"""Browser steps, as a PRD, ralph.toml or an agent's reply spells them."""

import json
import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from ralph.model.errors import did_you_mean
from ralph.model.text import one_line, plain

Step = dict[str, Any]

GUIDE = """\
Browser steps are a JSON list, run in order in a fresh Chromium. Each step has one action:
- {"goto": "/path"}, {"reload": true}, {"viewport": {"width": 390, "height": 800}}, {"screenshot": "name"}
- {"click": TARGET}, {"hover": TARGET}, {"check": TARGET}, {"uncheck": TARGET}, {"press": "Enter"}
- {"fill": TARGET, "value": "Milk"}, {"select": TARGET, "value": "High"}
- {"expect": TARGET} waits until a match is visible. Or add "hidden": true, "count": 2, "contains": "text", \
"value": "text" or "checked": true.
- {"expectUrl": "/path"}
A TARGET is {"role": "button", "name": "Add"}, {"label": "Title"}, {"text": "Milk"}, \
{"placeholder": "Search"}, {"testId": "total"} or {"css": "li.task"}. Add "nth": 0 for the first of several.
Steps wait by themselves. Begin with `goto`, and `expect` something that only the finished story shows."""

_SCHEME = re.compile(r"[a-z][\w+.-]*:", re.IGNORECASE)
_WEB_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_WIDTH_BY_HEIGHT = re.compile(r"(\d+)\s*[x×,]\s*(\d+)")  # "390x800"

FINDERS = ("role", "css", "testId", "label", "placeholder", "text")
"""The keys by which a target can find an element."""
# The keys of a target, and those that may stand beside `expect`, each with its type in JSON Schema's words.
_TARGET = dict.fromkeys(FINDERS, "string") | {"name": "string", "exact": "boolean", "nth": "integer"}
_CONDITIONS = {
    "count": "integer",
    "contains": "string",
    "value": "string",
    "hidden": "boolean",
    "visible": "boolean",
    "checked": "boolean",
}
_PYTHON_TYPES = {"string": str, "boolean": bool, "integer": int}
_TYPES_IN_WORDS = {"string": "text in quotes", "boolean": "true or false", "integer": "a whole number"}


class _Verb(NamedTuple):
    example: str
    """What follows the verb and its colon in a step."""
    other_keys: tuple[str, ...] = ()
    """The keys that may stand beside it."""


_VERBS = {
    "goto": _Verb('"/"'),
    "click": _Verb('{"role": "button", "name": "Add"}'),
    "fill": _Verb('{"label": "Title"}, "value": "Milk"', ("value", "with")),
    "press": _Verb('"Enter"', ("key", "value", "target", "on")),
    "select": _Verb('{"label": "Priority"}, "value": "High"', ("value", "option", "label")),
    "check": _Verb('{"label": "Done"}', ("value", "checked")),
    "uncheck": _Verb('{"label": "Done"}'),
    "hover": _Verb('{"text": "Milk"}'),
    "reload": _Verb("true"),
    "viewport": _Verb('{"width": 390, "height": 800}'),
    "screenshot": _Verb('"name"'),
    "expect": _Verb('{"text": "Milk"}', tuple(_CONDITIONS)),
    "expectUrl": _Verb('"/done"'),
}
_VERBS_WITH_TARGET = ("click", "fill", "select", "check", "uncheck", "hover", "expect")


def _example(verb: str) -> str:
    return f'{{"{verb}": {_VERBS[verb].example}}}'


def _verb_schema(verb: str) -> dict[str, Any]:
    return {
        "required": [verb],
        "properties": {key: {} for key in (verb, *_VERBS[verb].other_keys)},
        "additionalProperties": False,
        "examples": [json.loads(_example(verb))],
    }


_TARGET_SCHEMA = {
    "type": "object",
    "properties": {key: {"type": kind} for key, kind in _TARGET.items()},
    "anyOf": [{"required": [finder]} for finder in FINDERS],
    "additionalProperties": False,
}
STEP_SCHEMA: dict[str, Any] = {
    "type": "object",
    "description": "One action in the browser, or one thing to expect there.",
    "oneOf": [_verb_schema(verb) for verb in _VERBS],
    "properties": {
        "goto": {"type": "string"},
        **dict.fromkeys(_VERBS_WITH_TARGET, _TARGET_SCHEMA),
        # Where text is wanted, a number will do too, so those keys get no type.
        **{key: {"type": kind} for key, kind in _CONDITIONS.items() if kind != "string"},
    },
}


class Action(NamedTuple):
    """A step in one spelling. For `expect`, `value` holds the conditions."""

    verb: str
    target: dict[str, Any] | None = None
    value: Any = None


def validate_steps(steps: object) -> list[Step]:
    """The steps, if they are well formed. Otherwise a ValueError that names the step and the fix."""
    if not isinstance(steps, list):
        raise ValueError('browser steps must be a list of objects, such as [{"goto": "/"}]')
    for number, step in enumerate(steps, 1):
        try:
            parse(step)
        except ValueError as error:
            raise ValueError(f"browser step {number}: {error}") from None
    return steps


Steps = Annotated[list[Step], AfterValidator(validate_steps)]


def has_assertion(steps: list[Step]) -> bool:
    return any("expect" in step or "expectUrl" in step for step in steps)


def describe(step: Step) -> str:
    """The step as its author wrote it, on one line: `fill {"label": "Title"} value "Milk"`."""
    keys = sorted(step, key=lambda key: key not in _VERBS)
    return one_line(" ".join(f"{key} {_shown(step[key])}" for key in keys))


def parse(step: object) -> Action:
    if not isinstance(step, dict) or not step:
        raise ValueError(f'{_shown(step)} is not a step. Write an object, such as {{"goto": "/"}}')
    verbs = [key for key in step if key in _VERBS]
    if len(verbs) > 1:
        raise ValueError(f'has both "{verbs[0]}" and "{verbs[1]}". Make a step of each')
    if not verbs:
        near_misses = [key for key in step if did_you_mean(key, _VERBS)]
        word = (near_misses or list(step))[0]
        hint = f"{did_you_mean(word, _VERBS)} The actions are {', '.join(_VERBS)}"
        raise ValueError(f'"{word}" is not an action.{hint}')
    verb = verbs[0]
    _only_keys(step, [verb, *_VERBS[verb].other_keys], f'a "{verb}" step')
    beside = {key: value for key, value in step.items() if key != verb}
    action = _read(verb, step[verb], beside)
    if action is None:
        raise ValueError(f"cannot read {describe(step)}. Write it like {_example(verb)}")
    return action


def _read(verb: str, given: Any, beside: dict[str, Any]) -> Action | None:
    """`given` is the verb's own value, and `beside` the rest of the step. None if they make no sense."""
    others = list(beside.values())
    match verb, given:
        case "goto", str() if _is_path_or_web_address(given):
            return Action(verb, value=given.strip())
        case "expectUrl", str() if given:
            return Action(verb, value=given)
        case "expectUrl", {"contains": str(part)} if part:
            return Action(verb, value=f"*{part}*")
        case "reload" | "screenshot", _ if given is not False:
            return Action(verb)
        case "viewport", _:
            size = _size(given)
            return Action(verb, value=size) if size else None
        case "press", _:
            return _read_press(given, others)
        case "fill" | "select", dict() if len(others) == 1:
            return _read_input(verb, given, others[0])
        case "check", dict() if not others:
            return Action("check", _target(given), True)
        case "check", dict() if len(others) == 1 and isinstance(others[0], bool):
            return Action("check", _target(given), others[0])
        case "uncheck", dict():
            return Action("check", _target(given), False)
        case "click" | "hover", dict():
            return Action(verb, _target(given))
        case "expect", dict():
            return Action(verb, _target(given), _conditions(beside))
    return None


def _is_path_or_web_address(text: str) -> bool:
    """Browsers ignore white space and control characters within a scheme such as "javascript:"."""
    address = "".join(plain(text).split())
    if _SCHEME.match(address):
        return bool(_WEB_SCHEME.match(address))
    return bool(address)


def _read_press(given: Any, others: list[Any]) -> Action | None:
    match given, others:
        case str(key), [] if key:  # {"press": "Enter"}
            return Action("press", None, key)
        case str(key), [dict(target)] if key:  # {"press": "Enter", "on": TARGET}
            return Action("press", _target(target), key)
        case {"key": str(key)}, [] if key:  # {"press": {"key": "Enter", "label": "Title"}}
            target = {name: value for name, value in given.items() if name != "key"}
            return Action("press", _target(target) if target else None, key)
        case dict(), [key] if _text(key) is not None:  # {"press": TARGET, "key": "Enter"}
            return Action("press", _target(given), _text(key))
    return None


def _read_input(verb: str, target: dict[str, Any], value: Any) -> Action | None:
    """A step that fills a field, or selects one option or several."""
    if _text(value) is not None:
        return Action(verb, _target(target), _text(value))
    if verb == "select" and isinstance(value, list):
        options = [_text(option) for option in value]
        if None not in options:
            return Action(verb, _target(target), options)
    return None


def _target(given: dict[str, Any]) -> dict[str, Any]:
    if misplaced := [key for key in given if key in _CONDITIONS]:
        raise ValueError(f'"{misplaced[0]}" is inside the target. Move it out, beside the action')
    _only_keys(given, list(_TARGET), "a target")
    _check_types(given, _TARGET)
    finders = [key for key in FINDERS if key in given]
    if "name" in given and "role" not in given:
        raise ValueError('"name" needs a "role", as in {"role": "button", "name": "Add"}')
    if not finders or not all(given[key].strip() for key in finders):
        raise ValueError(f"the target is empty. Give it one of {', '.join(FINDERS)}")
    if len(finders) > 1 and finders[1:] != ["text"]:  # "text" may narrow down what another one finds
        raise ValueError(f'the target has both "{finders[0]}" and "{finders[1]}". Keep one of them')
    return given


def _conditions(given: dict[str, Any]) -> dict[str, Any]:
    given = dict(given)
    for key in ("contains", "value"):
        if text := _text(given.get(key)):
            given[key] = text
    _check_types(given, _CONDITIONS)
    if given.get("count", 0) < 0:
        raise ValueError('"count" must be 0 or more')
    if "visible" in given:
        given["hidden"] = not given.pop("visible")
    return given


def _size(given: Any) -> dict[str, int] | None:
    match given:
        case str():
            if found := _WIDTH_BY_HEIGHT.fullmatch(given.strip()):
                return _size([int(found[1]), int(found[2])])
        case [int(width), int(height)] | {"width": int(width), "height": int(height)}:
            if 1 < width <= 10_000 and 1 < height <= 10_000:
                return {"width": width, "height": height}
    return None


def _text(value: object) -> str | None:
    """A string or a number as text. None for all else, true and false included."""
    return str(value) if type(value) in (str, int, float) else None


def _only_keys(given: dict[str, Any], known: list[str], what: str) -> None:
    for key in given:
        if key not in known:
            hint = f"{did_you_mean(key, known)} It takes {', '.join(known)}"
            raise ValueError(f'{what} has no "{key}".{hint}')


def _check_types(given: dict[str, Any], types: dict[str, str]) -> None:
    for key, value in given.items():
        if type(value) is not _PYTHON_TYPES[types[key]]:
            raise ValueError(f'"{key}" is {_shown(value)}, but must be {_TYPES_IN_WORDS[types[key]]}')


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str))
