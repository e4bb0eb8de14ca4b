"""Keeps the page on the app's own origin, for steps that an agent wrote."""

import contextlib
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, CDPSession, Error

from ralph.verify.browser.waiting import StepFailed

_DEFAULT_PORTS = {"http": 80, "https": 443}


class OriginGuard:
    """It allows everything until `start`, as the user's own login steps may visit another site."""

    def __init__(self, app_url: str) -> None:
        self._origin = _origin_of(app_url)
        self._session: CDPSession | None = None
        self._refused: list[str] = []

    def start(self, browser: Browser) -> None:
        """Stop other origins' pages before they are requested. Playwright's routes would miss redirects."""
        session = browser.new_browser_cdp_session()
        session.on("Fetch.requestPaused", lambda paused: self._decide(session, paused))
        session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        self._session = session

    def stop(self) -> None:
        if self._session:
            self._session.detach()

    def check(self, url: str) -> None:
        """Raise if this address is another site's, or if the page has tried to go to one."""
        is_error_page = url.startswith("chrome-error:")
        if self._session and not is_error_page and _origin_of(url) != self._origin:
            self._refused.append(url)
        if failure := self.failure():
            raise failure

    def failure(self) -> StepFailed | None:
        if not self._refused:
            return None
        return StepFailed(f"it left the app's own origin for {self._refused[0]}")

    def _decide(self, session: CDPSession, paused: dict[str, Any]) -> None:
        url = paused["request"]["url"]
        request = {"requestId": paused["requestId"]}
        with contextlib.suppress(Error):  # the request may have been dropped meanwhile
            if _origin_of(url) == self._origin:
                session.send("Fetch.continueRequest", request)
                return
            targets = session.send("Target.getTargets")["targetInfos"]
            pages = [target["targetId"] for target in targets if target["type"] == "page"]
            if paused["frameId"] in pages:  # a frame that embeds another site just stays empty
                self._refused.append(url)
            session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})


def _origin_of(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
