"""A browser step in words, for the person who approves it or reads the report: `click the button "Add"`."""

import json
from pathlib import Path
from typing import Any

from ralph.model.browser_steps import GUIDE, Action, Step, describe, parse
from ralph.model.config import BrowserSettings
from ralph.model.text import one_line
from ralph.model.walkthrough import Walkthrough

_BY_FINDER = {
    "css": "the element {}",
    "testId": "the element with the test id {}",
    "label": "the field {}",
    "placeholder": "the field with the placeholder {}",
}
_EMULATIONS = {
    "colorScheme": "set the colour scheme to {}",
    "reducedMotion": "set the preference for motion to {}",
    "media": "show the page as for {}",
}


def in_words(step: Step) -> str:
    try:
        action = parse(step)
    except ValueError:  # it was stored, and then edited or masked
        return describe(step)
    match action:
        case Action("goto", _, address):
            return f"open {address}"
        case Action("reload"):
            return "reload the page"
        case Action("screenshot", _, name) if name:
            return f"take the screenshot {_quoted(name)}"
        case Action("screenshot"):
            return "take a screenshot"
        case Action("viewport", _, size):
            return f"make the window {size['width']} by {size['height']}"
        case Action("click", dict(target)):
            return f"click {_element(target)}"
        case Action("hover", dict(target)):
            return f"hover over {_element(target)}"
        case Action("check", dict(target), ticked):
            return f"{'tick' if ticked else 'untick'} {_element(target)}"
        case Action("fill", dict(target), text):
            return f"type {_quoted(text)} into {_element(target)}"
        case Action("select", dict(target), options):
            return f"choose {_quoted(options)} in {_element(target)}"
        case Action("press", None, key):
            return f"press {key}"
        case Action("press", dict(target), key):
            return f"press {key} in {_element(target)}"
        case Action("upload", dict(target), files):
            return f"upload {', '.join(files)} with {_element(target)}"
        case Action("drag", dict(target), destination):
            return f"drag {_element(target)} to {_element(destination)}"
        case Action("route", _, route):
            return _route(route)
        case Action("unroute", _, pattern):
            return f"let requests to {pattern} reach the server again"
        case Action("emulate", _, features):
            return " and ".join(_EMULATIONS[name].format(value) for name, value in features.items())
        case Action("download", dict(target), wanted):
            file = f"the file {_quoted(wanted['filename'])}" if "filename" in wanted else "a file"
            text = f" that contains {_quoted(wanted['contains'])}" if "contains" in wanted else ""
            return f"click {_element(target)} and expect it to download {file}{text}"
        case Action("expectNoOverflow"):
            return "expect the page not to scroll sideways"
        case Action("expectUrl", _, address):
            return f"expect the address {address}"
        case Action("expect", dict(target), conditions):
            expected = " and ".join(_condition(*condition) for condition in conditions.items())
            return f"expect {_element(target)} {expected or 'to be visible'}"
    return describe(step)


def login_note(settings: BrowserSettings) -> str:
    """What an agent must know of the state in which steps begin. Empty if there is no login."""
    if settings.login:
        return f"Browser steps begin logged in, as the runner takes these first: {_quoted(settings.login)}"
    if settings.storage_state:
        return f"Browser steps begin logged in, with the cookies in {settings.storage_state}."
    return ""


def guide_for(settings: BrowserSettings) -> str:
    return f"{GUIDE}\n{login_note(settings)}".strip()


def told(walkthrough: Walkthrough, logs: Path) -> list[str]:
    """Lines for a reader who can open files: the steps, and where their screenshots are."""
    lines = []
    for index, step in enumerate(walkthrough.steps):
        note = walkthrough.note_on(index)
        lines.append(f"  {index + 1}. {one_line(in_words(step), 500)}" + (f"  <- {note}" if note else ""))
    if walkthrough.on_the_old_code:
        lines.append(one_line(walkthrough.on_the_old_code, 500))
    for scene in walkthrough.scenes:
        lines.append(f"{scene.name}:")
        if walkthrough.before and scene.before and (logs / scene.before.file).is_file():
            lines.append(f"  {walkthrough.before.caption('Before the work')}: {logs / scene.before.file}")
        lines.append(f"  {walkthrough.after.caption('Screenshot')}: {logs / scene.after.file}")
    return lines


def _route(route: dict[str, Any]) -> str:
    requests = f"{route.get('method', '').upper()} requests to {route['pattern']}".strip()
    if route.get("abort"):
        return f"make {requests} fail"
    body = f" and {one_line(_quoted(route['json']), 120)}" if "json" in route else ""
    return f"answer {requests} with the status {route.get('status', 200)}{body}"


def _element(target: dict[str, Any]) -> str:
    finder = next((key for key in _BY_FINDER if key in target), None)
    text = _quoted(target.get("text"))
    if "role" in target:
        words = f"the {target['role']} {_quoted(target['name']) if 'name' in target else ''}".strip()
    elif finder:
        words = _BY_FINDER[finder].format(_quoted(target[finder]))
    else:
        words = f"the text {text}"
    if "text" in target and (finder or "role" in target):
        words += f" with the text {text}"
    if target.get("exact"):
        words += " (exactly)"
    if "nth" in target:
        nth = target["nth"]
        words += f" (match {nth + 1})" if nth >= 0 else f" (match {-nth} from the end)"
    if "frame" in target:
        words += f" in the frame of {_element(target['frame'])}"
    return words


def _condition(name: str, value: Any) -> str:
    match name:
        case "hidden":
            return "to be hidden" if value else "to be visible"
        case "checked":
            return "to be ticked" if value else "to be unticked"
        case "enabled":
            return "to be enabled" if value else "to be disabled"
        case "style" | "attribute":
            return " and ".join(_having(name, *each) for each in value.items())
        case "count":
            return "to be there once" if value == 1 else f"to be there {value} times"
        case "contains":
            return f"to contain {_quoted(value)}"
    return f"to have the {name} {_quoted(value)}"


def _having(kind: str, name: str, value: str | bool) -> str:
    if isinstance(value, bool):
        return f"{'to' if value else 'not to'} have the {kind} {name}"
    return f"to have the {kind} {name} {_quoted(value)}"


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
