"""Finds the elements that a step's target means."""

from typing import Any

from playwright.sync_api import FrameLocator, Locator, Page

from ralph.model.step_parts import FINDERS
from ralph.verify.browser.waiting import StepFailed, until


def locate(page: Page, target: dict[str, Any]) -> Locator:
    within: Page | FrameLocator = page
    if "frame" in target:
        within = _the_one(page, target["frame"]).content_frame
    finder = next(key for key in FINDERS if key in target)
    given, exact = target[finder], target.get("exact")
    match finder:
        case "role":
            found = within.get_by_role(given, name=target.get("name"), exact=exact)
        case "css":
            found = within.locator(given)
        case "testId":
            found = within.get_by_test_id(given)
        case _:
            found = getattr(within, f"get_by_{finder}")(given, exact=exact)
    if finder != "text" and "text" in target:
        found = found.filter(has_text=target["text"])
    return found.nth(target["nth"]) if "nth" in target else found


def visible(found: Locator) -> Locator:
    return found.locator("visible=true")


def wait_for_one(
    page: Page, target: dict[str, Any], seconds: float, missing: str = "nothing matches"
) -> Locator:
    until(page, seconds, lambda: "" if locate(page, target).count() else missing)
    return _the_one(page, target)


def _the_one(page: Page, target: dict[str, Any]) -> Locator:
    """Of several matches, a person means the visible one, and "Add" rather than "Add all"."""
    found = locate(page, target)
    found_exactly = locate(page, {"exact": True} | target)
    for choice in (found, visible(found), visible(found_exactly)):
        if choice.count() == 1:
            return choice
    matches = visible(found).count()
    if matches > 1:
        raise StepFailed(f'{matches} elements match: make the target more precise, or add "nth": 0 to it')
    return visible(found)
