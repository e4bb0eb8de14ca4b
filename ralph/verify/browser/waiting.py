"""How a step waits for the page, and how it fails."""

import time
from collections.abc import Callable

from playwright.sync_api import Error, Page

from ralph.verify.browser import rest

_PAGE_WAS_LOADING = ("navigat", "context was destroyed", "was detached")  # in Playwright's messages


class StepFailed(Exception):
    """The message ends the sentence "Step 3 failed: ...". Further lines explain it."""


def until(page: Page, seconds: float, unmet: Callable[[], str]) -> None:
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
