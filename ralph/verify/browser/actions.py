"""Carries out one step on a page."""

import mimetypes
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from playwright.sync_api import Download, FilePayload, Locator, Page
from playwright.sync_api import TimeoutError as TimedOut

from ralph.model.browser_steps import Action
from ralph.verify.browser import assertions
from ralph.verify.browser.protocol import Upload
from ralph.verify.browser.targets import locate, wait_for_one
from ralph.verify.browser.waiting import StepFailed, until

_EMULATED = {"colorScheme": "color_scheme", "reducedMotion": "reduced_motion", "media": "media"}
_IS_FILE_FIELD = "element => (element.control ?? element).type == 'file'"
_HOLD_MS = 300  # some lists begin a drag only after a long press
_FRAMES_MS = 50  # and most work out where the pointer is on their next frame
_NUDGE_PX = 12  # or only once it has moved a little


def perform(action: Action, page: Page, seconds: float, uploads: Mapping[str, Upload]) -> None:
    verb, target, value = action
    match verb:
        case "reload":
            page.reload()
        case "viewport":
            page.set_viewport_size(value)
        case "emulate":
            page.emulate_media(**{_EMULATED[name]: setting for name, setting in value.items()})
        case "expectUrl":
            until(page, seconds, lambda: assertions.unmet_url(page.url, value))
        case "expectNoOverflow":
            until(page, seconds, lambda: assertions.unmet_width(page))
        case "press" if target is None:
            page.keyboard.press(value)
        case "expect" if target:
            until(page, seconds, lambda: assertions.unmet_conditions(locate(page, target), value))
        case _ if target:
            if verb == "upload":
                value = [_payload(name, uploads[name]) for name in value]
            try:
                _act(verb, wait_for_one(page, target, seconds), value, seconds)
            except TimedOut as error:
                raise StepFailed(f"the element was not ready for it in time\n{error.message}") from None


def _act(verb: str, element: Locator, value: Any, seconds: float) -> None:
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
        case "upload":
            _upload(element, value)
        case "drag":
            _drag(element, value, seconds)
        case "download":
            _download(element, value, seconds)


def _payload(name: str, upload: Upload) -> FilePayload:
    if upload.problem:
        raise StepFailed(upload.problem)
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return FilePayload(name=PurePath(name).name, mimeType=kind, buffer=upload.data)


def _upload(element: Locator, files: list[FilePayload]) -> None:
    """Into a file field, which may be hidden, or through whatever opens the file dialog."""
    if element.evaluate(_IS_FILE_FIELD):
        element.set_input_files(files)
        return
    try:
        with element.page.expect_file_chooser() as dialog:
            element.click()
    except TimedOut:
        raise StepFailed("it is no file field, and a click on it opened no file dialog") from None
    dialog.value.set_files(files)


def _drag(element: Locator, to: dict[str, Any], seconds: float) -> None:
    """As a hand does it, which suits both the browser's own drag and drop and that of pointer events."""
    page = element.page
    element.hover()
    x, y = _middle(element)
    page.mouse.down()
    page.wait_for_timeout(_HOLD_MS)
    page.mouse.move(x + _NUDGE_PX, y, steps=3)
    page.wait_for_timeout(_FRAMES_MS)
    # Only now, as a place to drop may appear with the drag.
    destination = wait_for_one(page, to, seconds, missing='nothing matches "to"')
    destination.scroll_into_view_if_needed()
    x, y = _middle(destination)
    page.mouse.move(x, y, steps=8)
    page.wait_for_timeout(_FRAMES_MS)
    page.mouse.move(x, y)  # a native drop needs a `dragover` after the `dragenter`
    page.mouse.up()
    page.wait_for_timeout(_FRAMES_MS)


def _middle(element: Locator) -> tuple[float, float]:
    """Of the part that is in the window."""
    box, window = element.bounding_box(), element.page.viewport_size
    if box is None or window is None:
        raise StepFailed("it is there, but not visible")
    left, right = max(box["x"], 0), min(box["x"] + box["width"], window["width"])
    top, bottom = max(box["y"], 0), min(box["y"] + box["height"], window["height"])
    return (left + right) / 2, (top + bottom) / 2


def _download(element: Locator, wanted: dict[str, str], seconds: float) -> None:
    downloads: list[Download] = []
    page = element.page
    page.once("download", lambda download: downloads.append(download))
    element.click()
    until(page, seconds, lambda: "" if downloads else "nothing was downloaded")
    if fault := assertions.unmet_download(downloads[0], wanted):
        raise StepFailed(fault)
