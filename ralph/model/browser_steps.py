"""Browser steps, as a PRD, ralph.toml or an agent's reply spells them."""

import json
import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from ralph.model.errors import did_you_mean
from ralph.model.step_parts import (
    CONDITIONS,
    TARGET_SCHEMA,
    as_text,
    check_types,
    only_keys,
    read_conditions,
    read_target,
    shown,
)
from ralph.model.text import one_line, plain

Step = dict[str, Any]

GUIDE = """\
Browser steps are a JSON list, run in order in a fresh Chromium. Each step has one action:
- {"goto": "/path"}, {"reload": true}, {"viewport": {"width": 390, "height": 800}}, \
{"emulate": {"colorScheme": "dark"}}, {"screenshot": "what it shows"}
- {"click": TARGET}, {"hover": TARGET}, {"check": TARGET}, {"uncheck": TARGET}, {"press": "Enter"}
- {"fill": TARGET, "value": "Milk"}, {"select": TARGET, "value": "High"}, {"drag": TARGET, "to": TARGET}
- {"upload": TARGET, "file": "tests/fixtures/cards.csv"} takes a file of the project that git does not ignore.
- {"route": "**/api/cards", "status": 500} answers later requests in the server's place, until \
{"unroute": "**/api/cards"}. It also takes "json": [], "abort": true and "method": "POST".
- {"expect": TARGET} waits until a match is visible. Or add "hidden": true, "count": 2, "contains": "text", \
"value": "text", "checked": true, "enabled": false, "style": {"color": "rgb(0, 0, 0)"} or \
"attribute": {"href": "/help"}.
- {"expectUrl": "/path"}, {"expectNoOverflow": true} (nothing scrolls the page sideways), \
{"download": TARGET, "contains": "Milk"} (clicks, and reads the file)
A TARGET is {"role": "button", "name": "Add"}, {"label": "Title"}, {"text": "Milk"}, \
{"placeholder": "Search"}, {"testId": "total"} or {"css": "li.task"}. Add "nth": 0 for the first of several, \
and "frame": "iframe#preview" for one in a frame.
Steps wait by themselves. Begin with `goto`, and `expect` something that only the finished story shows. \
To show that a change was saved, `reload` and expect it again.
What steps cannot say, such as two users or tabs, the clock, or what a request sent, belongs in a \
Playwright Test spec, if the project has Playwright Test."""

_SCHEME = re.compile(r"[a-z][\w+.-]*:", re.IGNORECASE)
_WEB_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_WIDTH_BY_HEIGHT = re.compile(r"(\d+)\s*[x×,]\s*(\d+)")  # "390x800"

_EMULATED = {
    "colorScheme": ("dark", "light", "no-preference"),
    "reducedMotion": ("reduce", "no-preference"),
    "media": ("print", "screen"),
}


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
    "upload": _Verb('{"label": "File"}, "file": "fixtures/cards.csv"', ("file",)),
    "drag": _Verb('{"text": "Card"}, "to": {"css": "#done"}', ("to",)),
    "route": _Verb('"**/api/cards", "status": 500', ("status", "json", "abort", "method")),
    "unroute": _Verb('"**/api/cards"'),
    "emulate": _Verb('{"colorScheme": "dark"}'),
    "reload": _Verb("true"),
    "viewport": _Verb('{"width": 390, "height": 800}'),
    "screenshot": _Verb('"name"'),
    "expect": _Verb('{"text": "Milk"}', tuple(CONDITIONS)),
    "expectUrl": _Verb('"/done"'),
    "expectNoOverflow": _Verb("true"),
    "download": _Verb('{"text": "Export"}, "contains": "Milk"', ("contains", "filename")),
}
_VERBS_WITH_TARGET = (
    "click",
    "fill",
    "select",
    "check",
    "uncheck",
    "hover",
    "upload",
    "drag",
    "download",
    "expect",
)
_ASSERTIONS = ("expect", "expectUrl", "expectNoOverflow", "download")
_NEEDED_BESIDE = {"upload": ["file"], "drag": ["to"]}


def _example(verb: str) -> str:
    return f'{{"{verb}": {_VERBS[verb].example}}}'


def _verb_schema(verb: str) -> dict[str, Any]:
    return {
        "required": [verb, *_NEEDED_BESIDE.get(verb, [])],
        "properties": {key: {} for key in (verb, *_VERBS[verb].other_keys)},
        "additionalProperties": False,
        "examples": [json.loads(_example(verb))],
    }


STEP_SCHEMA: dict[str, Any] = {
    "type": "object",
    "description": "One action in the browser, or one thing to expect there.",
    "oneOf": [_verb_schema(verb) for verb in _VERBS],
    "properties": {
        **{key: {"type": "string"} for key in ("goto", "route", "unroute", "method")},
        **dict.fromkeys([*_VERBS_WITH_TARGET, "to"], TARGET_SCHEMA),
        "file": {"type": ["string", "array"], "items": {"type": "string"}},
        "status": {"type": "integer", "minimum": 200, "maximum": 599},
        "abort": {"type": "boolean"},
        "expectNoOverflow": {"const": True},
        "emulate": {
            "type": "object",
            "properties": {key: {"enum": list(values)} for key, values in _EMULATED.items()},
            "additionalProperties": False,
        },
        # Where text is wanted, a number will do too, so those keys get no type.
        **{key: {"type": kind} for key, kind in CONDITIONS.items() if kind != "string"},
    },
}


class Action(NamedTuple):
    """A step in one spelling. For `expect` and `download`, `value` holds the conditions."""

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
    return any(verb in step for step in steps for verb in _ASSERTIONS)


def uploaded_files(steps: list[Step]) -> list[str]:
    """As the steps spell them."""
    return list(dict.fromkeys(name for step in steps if "upload" in step for name in parse(step).value))


def describe(step: Step) -> str:
    """The step as its author wrote it, on one line: `fill {"label": "Title"} value "Milk"`."""
    keys = sorted(step, key=lambda key: key not in _VERBS)
    return one_line(" ".join(f"{key} {shown(step[key])}" for key in keys))


def parse(step: object) -> Action:
    if not isinstance(step, dict) or not step:
        raise ValueError(f'{shown(step)} is not a step. Write an object, such as {{"goto": "/"}}')
    verbs = [key for key in step if key in _VERBS]
    if len(verbs) > 1:
        raise ValueError(f'has both "{verbs[0]}" and "{verbs[1]}". Make a step of each')
    if not verbs:
        near_misses = [key for key in step if did_you_mean(key, _VERBS)]
        word = (near_misses or list(step))[0]
        hint = f"{did_you_mean(word, _VERBS)} The actions are {', '.join(_VERBS)}"
        raise ValueError(f'"{word}" is not an action.{hint}')
    verb = verbs[0]
    if "frame" in step and verb in _VERBS_WITH_TARGET:
        raise ValueError('"frame" is beside the action. Move it into the target')
    only_keys(step, [verb, *_VERBS[verb].other_keys], f'a "{verb}" step')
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
        case "screenshot", str(name) | {"name": str(name)}:
            return Action(verb, value=one_line(name))
        case "reload" | "screenshot", _ if given is not False:
            return Action(verb)
        case "expectNoOverflow", True:
            return Action(verb)
        case "route", str() if given.strip():
            return _read_route(given.strip(), beside)
        case "unroute", str() if given.strip():
            return Action(verb, value=given.strip())
        case "emulate", dict() if given:
            return _read_emulation(given)
        case "upload", dict():
            return _read_upload(given, beside.get("file"))
        case "drag", dict() if isinstance(beside.get("to"), dict):
            return Action(verb, read_target(given), read_target(beside["to"]))
        case "download", dict():
            return _read_download(given, beside)
        case "viewport", _:
            size = _size(given)
            return Action(verb, value=size) if size else None
        case "press", _:
            return _read_press(given, others)
        case "fill" | "select", dict() if len(others) == 1:
            return _read_input(verb, given, others[0])
        case "check", dict() if not others:
            return Action("check", read_target(given), True)
        case "check", dict() if len(others) == 1 and isinstance(others[0], bool):
            return Action("check", read_target(given), others[0])
        case "uncheck", dict():
            return Action("check", read_target(given), False)
        case "click" | "hover", dict():
            return Action(verb, read_target(given))
        case "expect", dict():
            return Action(verb, read_target(given), read_conditions(beside))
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
            return Action("press", read_target(target), key)
        case {"key": str(key)}, [] if key:  # {"press": {"key": "Enter", "label": "Title"}}
            target = {name: value for name, value in given.items() if name != "key"}
            return Action("press", read_target(target) if target else None, key)
        case dict(), [key] if as_text(key) is not None:  # {"press": TARGET, "key": "Enter"}
            return Action("press", read_target(given), as_text(key))
    return None


def _read_input(verb: str, target: dict[str, Any], value: Any) -> Action | None:
    """A step that fills a field, or selects one option or several."""
    if as_text(value) is not None:
        return Action(verb, read_target(target), as_text(value))
    if verb == "select" and isinstance(value, list):
        options = [as_text(option) for option in value]
        if None not in options:
            return Action(verb, read_target(target), options)
    return None


def _read_upload(target: dict[str, Any], files: object) -> Action | None:
    names = files if isinstance(files, list) else [files]
    if names and all(isinstance(name, str) and name.strip() and "\0" not in name for name in names):
        return Action("upload", read_target(target), names)
    return None


def _read_route(pattern: str, given: dict[str, Any]) -> Action:
    check_types(given, {"status": "integer", "abort": "boolean", "method": "string"})
    answers = [key for key in ("status", "json") if key in given]
    if given.get("abort") and answers:
        raise ValueError(f'a request that is aborted has no "{answers[0]}". Keep one of the two')
    if not given.get("abort") and not answers:
        raise ValueError('the route needs an answer. Add "status": 500, "json": [] or "abort": true')
    if not 200 <= given.get("status", 200) <= 599:
        raise ValueError(f'"status" is {given["status"]}, but must be from 200 to 599')
    if not given.get("method", "GET").isalpha():
        raise ValueError(f'"method" is {shown(given["method"])}, but must be one word, such as "POST"')
    return Action("route", value=given | {"pattern": pattern})


def _read_emulation(given: dict[str, Any]) -> Action:
    only_keys(given, list(_EMULATED), '"emulate"')
    for key, value in given.items():
        if value not in _EMULATED[key]:
            raise ValueError(f'"{key}" is {shown(value)}, but must be one of {", ".join(_EMULATED[key])}')
    return Action("emulate", value=given)


def _read_download(target: dict[str, Any], given: dict[str, Any]) -> Action:
    wanted = {key: as_text(value) or value for key, value in given.items()}
    check_types(wanted, dict.fromkeys(wanted, "string"))
    return Action("download", read_target(target), wanted)


def _size(given: Any) -> dict[str, int] | None:
    match given:
        case str():
            if found := _WIDTH_BY_HEIGHT.fullmatch(given.strip()):
                return _size([int(found[1]), int(found[2])])
        case [int(width), int(height)] | {"width": int(width), "height": int(height)}:
            if 1 < width <= 10_000 and 1 < height <= 10_000:
                return {"width": width, "height": height}
    return None
