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
from ralph.verify.browser import rest

_PAGE_WAS_LOADING = ("navigat", "context was destroyed")  # in Playwright's messages
_READ_STATES = (
    "all => all.map(e => ({value: String(e.value), checked: e.checked ?? e.ariaChecked == 'true'}))"
)


class StepFailed(Exception):
    """The message ends the sentence "Step 3 failed: ...". Further lines explain it."""


def perform(action: Action, page: Page, seconds: float) -> None:
    verb, target, value = action
    match verb:
        case "reload":
            page.reload()
        case "viewport":
            page.set_viewport_size(value)
        case "expectUrl":
            _until(page, seconds, lambda: _unmet_url(page.url, value))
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
    found_exactly = _locate(page, {"exact": True} | target)
    for choice in (found, _visible(found), _visible(found_exactly)):
        if choice.count() == 1:
            return choice
    visible = _visible(found).count()
    if visible > 1:
        raise StepFailed(f'{visible} elements match: make the target more precise, or add "nth": 0 to it')
    return _visible(found)


def _unmet(found: Locator, wanted: dict[str, Any]) -> str:
    """What keeps an `expect` from holding; empty if it holds. Of several matches, one that fits is enough."""
    candidates = found
    if "contains" in wanted:
        candidates = candidates.filter(has_text=_with_any_spacing(wanted["contains"]))
    if "hidden" in wanted or not wanted:
        candidates = _visible(candidates)
    states = candidates.evaluate_all(_READ_STATES)
    keys = [key for key in ("checked", "value") if key in wanted]
    fitting = [state for state in states if all(state[key] == wanted[key] for key in keys)]

    if wanted.get("hidden"):
        return "it is still visible" if fitting else ""
    if "count" in wanted and len(fitting) != wanted["count"]:
        return f"found {count(len(fitting), 'match', 'matches')}"
    if "count" in wanted or fitting:
        return ""
    if states:
        seen = []
        for state in states:
            seen += [f"{key} {state[key]!r}" for key in keys]
        return "found " + listed(seen, 5)
    texts = found.all_text_contents()
    if not texts:
        return "nothing matches"
    if "contains" in wanted:
        return "found " + listed([repr(" ".join(text.split())) for text in texts], 5)
    return "it is there, but not visible"


def _with_any_spacing(text: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(re.escape(word) for word in text.split()))


def _until(page: Page, seconds: float, unmet: Callable[[], str]) -> None:
    """Wait until `unmet` has nothing to say. If time runs out first, the step fails with its last words."""
    deadline = time.monotonic() + seconds
    pause_ms = 40
    while True:
        try:
            fault = unmet()
        except Error as error:
            if not any(words in error.message for words in _PAGE_WAS_LOADING):
                raise
            fault = "the page kept loading"
        if not fault:
            return
        left = deadline - time.monotonic()
        if left < 0 or (rest.nothing_will_change(page, left) and unmet()):
            raise StepFailed(fault)
        page.wait_for_timeout(pause_ms)
        pause_ms = min(2 * pause_ms, 100)


def _unmet_url(url: str, wanted: str) -> str:
    """A path or an address must match whole, but may leave out the query. Other text may be any part."""
    if not wanted.startswith(("/", "*", "http://", "https://")):
        wanted = f"*{wanted}*"
    wanted = unquote(wanted).replace("{port}", "*").rstrip("/")
    between_stars = [re.escape(part) for part in re.split(r"\*+", wanted)]
    any_query = r"/?([?&#].*)?"
    path = urlsplit(url)._replace(scheme="", netloc="").geturl()
    actual = url if wanted.startswith("http") else path
    if re.fullmatch(".*".join(between_stars) + any_query, unquote(actual)):
        return ""
    return f"the page is at {path}"
