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

_WEB_ADDRESS = re.compile(r"https?://|(?![a-z][\w+.-]*:).", re.IGNORECASE)  # or a path, with no scheme
FINDERS = ("role", "css", "testId", "label", "placeholder", "text")
_TARGET = dict.fromkeys((*FINDERS, "name"), "string") | {"exact": "boolean", "nth": "integer"}
_KINDS = {"string": str, "boolean": bool, "integer": int}
_CONDITIONS = {"count": "integer", "contains": "string", "value": "string"}
_CONDITIONS |= dict.fromkeys(("hidden", "visible", "checked"), "boolean")
# Each action with an example, and with the keys that may stand beside it.
_VERBS: dict[str, tuple[str, tuple[str, ...]]] = {
    "goto": ('"/"', ()),
    "click": ('{"role": "button", "name": "Add"}', ()),
    "fill": ('{"label": "Title"}, "value": "Milk"', ("value", "with")),
    "press": ('"Enter"', ("key", "value", "target", "on")),
    "select": ('{"label": "Priority"}, "value": "High"', ("value", "option", "label")),
    "check": ('{"label": "Done"}', ("value", "checked")),
    "uncheck": ('{"label": "Done"}', ()),
    "hover": ('{"text": "Milk"}', ()),
    "reload": ("true", ()),
    "viewport": ('{"width": 390, "height": 800}', ()),
    "screenshot": ('"name"', ()),
    "expect": ('{"text": "Milk"}', tuple(_CONDITIONS)),
    "expectUrl": ('"/done"', ()),
}

STEP_SCHEMA: dict[str, Any] = {
    "type": "object",
    "description": "One action in the browser, or one thing to expect there.",
    "oneOf": [
        {
            "required": [verb],
            "properties": {key: {} for key in (verb, *beside)},
            "additionalProperties": False,
            "examples": [json.loads(f'{{"{verb}": {example}}}')],
        }
        for verb, (example, beside) in _VERBS.items()
    ],
    "properties": {
        "goto": {"type": "string"},
        **{
            verb: {
                "type": "object",
                "properties": {key: {"type": kind} for key, kind in _TARGET.items()},
                "anyOf": [{"required": [finder]} for finder in FINDERS],
                "additionalProperties": False,
            }
            for verb in ("click", "fill", "select", "check", "uncheck", "hover", "expect")
        },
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
        word = next((key for key in step if did_you_mean(key, _VERBS)), next(iter(step)))
        hint = f"{did_you_mean(word, _VERBS)} The actions are {', '.join(_VERBS)}"
        raise ValueError(f'"{word}" is not an action.{hint}')
    verb = verbs[0]
    example, known = _VERBS[verb]
    _only_keys(step, [verb, *known], f'a "{verb}" step')
    action = _read(verb, step[verb], {key: value for key, value in step.items() if key != verb})
    if action is None:
        raise ValueError(f'cannot read {describe(step)}. Write it like {{"{verb}": {example}}}')
    return action


def _read(verb: str, given: Any, beside: dict[str, Any]) -> Action | None:
    match verb, given, list(beside.values()):
        case "goto", str(), _ if _WEB_ADDRESS.match("".join(plain(given).split())):
            return Action(verb, value=given.strip())
        case "expectUrl", str(url) | {"contains": str(url)}, _ if url:
            return Action(verb, value=url if url is given else f"*{url}*")
        case "reload" | "screenshot", _, _ if given is not False:
            return Action(verb)
        case "viewport", _, _:
            size = _size(given)
            return Action(verb, value=size) if size else None
        case "press", str(key), [] | [dict()] if key:
            return Action(verb, _target(*beside.values()) if beside else None, key)
        case "press", {"key": str(key)}, [] if key:
            target = {name: value for name, value in given.items() if name != "key"}
            return Action(verb, _target(target) if target else None, key)
        case "press" | "fill" | "select", dict(), [value] if _text(value) is not None:
            return Action(verb, _target(given), _text(value))
        case "select", dict(), [list(values)] if None not in map(_text, values):
            return Action(verb, _target(given), list(map(_text, values)))
        case "check" | "uncheck", dict(), [] | [bool()]:
            return Action("check", _target(given), verb == "check" and all(beside.values()))
        case "click" | "hover", dict(), _:
            return Action(verb, _target(given))
        case "expect", dict(), _:
            return Action(verb, _target(given), _conditions(beside))
    return None


def _target(given: dict[str, Any]) -> dict[str, Any]:
    if misplaced := [key for key in given if key in _CONDITIONS]:
        raise ValueError(f'"{misplaced[0]}" is inside the target. Move it out, beside the action')
    _only_keys(given, list(_TARGET), "a target")
    _check_kinds(given, _TARGET)
    finders = [key for key in FINDERS if key in given]
    if "name" in given and "role" not in given:
        raise ValueError('"name" needs a "role", as in {"role": "button", "name": "Add"}')
    if not finders or not all(given[key].strip() for key in finders):
        raise ValueError(f"the target is empty. Give it one of {', '.join(FINDERS)}")
    if finders[1:] not in ([], ["text"]):
        raise ValueError(f'the target has both "{finders[0]}" and "{finders[1]}". Keep one of them')
    return given


def _conditions(given: dict[str, Any]) -> dict[str, Any]:
    given = given | {key: text for key in ("contains", "value") if (text := _text(given.get(key)))}
    _check_kinds(given, _CONDITIONS)
    if given.get("count", 0) < 0:
        raise ValueError('"count" must be 0 or more')
    if "visible" in given:
        given["hidden"] = not given.pop("visible")
    return given


def _size(given: Any) -> dict[str, int] | None:
    match given:
        case str() if found := re.fullmatch(r"(\d+)\s*[x×,]\s*(\d+)", given.strip()):
            return _size([int(found[1]), int(found[2])])
        case [int(width), int(height)] | {"width": int(width), "height": int(height)}:
            return (
                {"width": width, "height": height} if all(1 < n <= 10_000 for n in (width, height)) else None
            )
    return None


def _text(value: object) -> str | None:
    return str(value) if type(value) in (str, int, float) else None


def _only_keys(given: dict[str, Any], known: list[str], what: str) -> None:
    for key in given:
        if key not in known:
            hint = f"{did_you_mean(key, known)} It takes {', '.join(known)}"
            raise ValueError(f'{what} has no "{key}".{hint}')


def _check_kinds(given: dict[str, Any], kinds: dict[str, str]) -> None:
    for key, value in given.items():
        if type(value) is not _KINDS[kinds[key]]:
            wanted = {"string": "text in quotes", "boolean": "true or false", "integer": "a whole number"}
            raise ValueError(f'"{key}" is {_shown(value)}, but must be {wanted[kinds[key]]}')


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str))
