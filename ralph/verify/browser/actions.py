"""Carries out one step on a page."""

import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Error, Locator, Page
from playwright.sync_api import TimeoutError as TimedOut

from ralph.model.browser_steps import FINDERS, Action
from ralph.model.text import count, listed


class StepFailed(Exception):
    pass


def perform(action: Action, page: Page, seconds: float) -> None:
    verb, target, value = action
    match verb:
        case "reload":
            page.reload()
        case "viewport":
            page.set_viewport_size(value)
        case "expectUrl":
            _until(
                page, seconds, lambda: "" if _is_at(page.url, value) else f"the page is at {_path(page.url)}"
            )
        case "press" if target is None:
            page.keyboard.press(value)
        case "expect" if target:
            _until(page, seconds, lambda: _unmet(_locate(page, target), value))
        case _ if target:
            _until(page, seconds, lambda: "" if _locate(page, target).count() else "nothing matches")
            try:
                _act(verb, _the_one(page, target), value)
            except TimedOut as error:
                raise StepFailed(f"the element was not ready for it in time\n{error.message}") from None


def _act(verb: str, element: Locator, value: Any) -> None:
    match verb:
        case "click":
            element.click()
        case "hover":
            element.hover()
        case "fill":
            element.fill(value)
        case "press":
            element.press(value)
        case "select":
            element.select_option(value)
        case "check":
            # Playwright's own `check` fails where the app redraws or removes the box in response.
            if element.is_checked() != value:
                element.click()


def _locate(page: Page, target: dict[str, Any]) -> Locator:
    finder = next(key for key in FINDERS if key in target)
    given, exact = target[finder], target.get("exact")
    match finder:
        case "role":
            found = page.get_by_role(given, name=target.get("name"), exact=exact)
        case "css":
            found = page.locator(given)
        case "testId":
            found = page.get_by_test_id(given)
        case _:
            found = getattr(page, f"get_by_{finder}")(given, exact=exact)
    if finder != "text" and "text" in target:
        found = found.filter(has_text=target["text"])
    return found.nth(target["nth"]) if "nth" in target else found


def _visible(found: Locator) -> Locator:
    return found.locator("visible=true")


def _the_one(page: Page, target: dict[str, Any]) -> Locator:
    """Of several matches, a person means the visible one, and "Add" rather than "Add all"."""
    found = _locate(page, target)
    choices = (found, _visible(found), _visible(_locate(page, {"exact": True} | target)))
    if one := next((choice for choice in choices if choice.count() == 1), None):
        return one
    if (visible := _visible(found).count()) > 1:
        raise StepFailed(f'{visible} elements match: make the target more precise, or add "nth": 0 to it')
    return _visible(found)


def _unmet(found: Locator, wanted: dict[str, Any]) -> str:
    """What keeps an `expect` from holding. Of several matches, one that fits is enough."""
    hidden, number = wanted.get("hidden"), wanted.get("count")
    fitting = found
    if "contains" in wanted:
        fitting = found.filter(has_text=re.compile(r"\s+".join(map(re.escape, wanted["contains"].split()))))
    if hidden is not None or not wanted:
        fitting = _visible(fitting)
    states = fitting.evaluate_all(
        "all => all.map(e => ({value: String(e.value), checked: e.checked ?? e.ariaChecked == 'true'}))"
    )
    keys = wanted.keys() & {"value", "checked"}
    fit = sum(all(state[key] == wanted[key] for key in keys) for state in states)
    if hidden:
        return "it is still visible" if fit else ""
    if number is not None:
        return "" if fit == number else f"found {count(fit, 'match', 'matches')}"
    if fit:
        return ""
    if states:
        return "found " + listed([f"{key} {state[key]!r}" for state in states for key in sorted(keys)], 5)
    if not (texts := found.all_text_contents()):
        return "nothing matches"
    if "contains" in wanted:
        return "found " + listed([repr(" ".join(text.split())) for text in texts], 5)
    return "it is there, but not visible"


def _until(page: Page, seconds: float, unmet: Callable[[], str]) -> None:
    deadline, pause = time.monotonic() + seconds, 20
    while True:
        try:
            fault = unmet()
        except Error as error:
            if not re.search("navigat|context was destroyed", error.message):
                raise
            fault = "the page kept loading"
        if not fault:
            return
        if time.monotonic() > deadline:
            raise StepFailed(fault)
        page.wait_for_timeout(pause := min(2 * pause, 250))


def _path(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def _is_at(url: str, wanted: str) -> bool:
    """A path or an address must match whole, but may leave out the query. Other text may be any part."""
    if not re.match(r"/|\*|https?://", wanted):
        wanted = f"*{wanted}*"
    wanted = unquote(wanted).replace("{port}", "*").rstrip("/")
    pattern = ".*".join(map(re.escape, re.split(r"\*+", wanted))) + r"/?([?&#].*)?"
    return bool(re.fullmatch(pattern, unquote(url if wanted.startswith("http") else _path(url))))
