"""A browser step in words, for the person who approves it: `click the button "Add"`."""

import json
from typing import Any

from ralph.model.browser_steps import Action, Step, describe, parse

_BY_FINDER = {
    "css": "the element {}",
    "testId": "the element with the test id {}",
    "label": "the field {}",
    "placeholder": "the field with the placeholder {}",
}


def in_words(step: Step) -> str:
    match parse(step):
        case Action("goto", _, address):
            return f"open {address}"
        case Action("reload"):
            return "reload the page"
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
        case Action("expectUrl", _, address):
            return f"expect the address {address}"
        case Action("expect", dict(target), conditions):
            expected = " and ".join(_condition(*condition) for condition in conditions.items())
            return f"expect {_element(target)} {expected or 'to be visible'}"
    return describe(step)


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
    return words


def _condition(name: str, value: Any) -> str:
    match name:
        case "hidden":
            return "to be hidden" if value else "to be visible"
        case "checked":
            return "to be ticked" if value else "to be unticked"
        case "count":
            return "to be there once" if value == 1 else f"to be there {value} times"
        case "contains":
            return f"to contain {_quoted(value)}"
    return f"to have the {name} {_quoted(value)}"


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
