"""The child process that drives Chromium: a Plan on stdin, and Reports on stdout."""

import contextlib
import math
import re
import signal
import sys
import time
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import Browser, ConsoleMessage, Error, FloatRect, Request, Response, sync_playwright

from ralph.model.browser_steps import Step, has_assertion, parse
from ralph.model.text import one_line, plain
from ralph.verify.browser.actions import StepFailed, perform
from ralph.verify.browser.protocol import Plan, Report

_FLAGS = ["--disable-gpu", "--disable-quic"]
_TOP = FloatRect(x=0, y=0, width=4000, height=4000)  # an endless page would take for ever to picture
_GRACE = 5
_QUIET, _LONGEST_SETTLING = 0.5, 3
_MOST_ERRORS = 50
_CHANGING = re.compile(
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{8,}\b|\d{4}-\d\d-\d\dT[\d:.]+Z?"
    r"|(?<=\?)\w+=[^\s'\")]+|(?<=:)\d{4,5}\b|\d\.\d{6,}"
)


def announce(report: Report, seconds: float) -> None:
    """Print the report, and die if what follows takes longer: a page that spins can hang any call."""
    print(report.model_dump_json(), flush=True)
    signal.alarm(math.ceil(seconds) + _GRACE)


class Visit:
    def __init__(self, browser: Browser, plan: Plan, report: Report) -> None:
        self.plan, self.report = plan, report
        self.refused: list[str] = []
        self.pending: set[Request] = set()
        self.fenced = False
        self.status = 0
        self.browser = browser
        self.context = browser.new_context(storage_state=plan.storage_state, ignore_https_errors=True)
        self.context.set_default_timeout(plan.timeout * 1000)
        self.context.tracing.start(snapshots=True)
        self.context.on("weberror", lambda event: self._page_error(_uncaught(event.error)))
        self.context.on("response", self._on_response)
        self.context.on("console", self._on_console)
        self.context.on("dialog", lambda dialog: dialog.accept())
        self.context.on("request", lambda request: self.pending.add(request))
        self.context.on("requestfinished", lambda request: self.pending.discard(request))
        self.context.on("requestfailed", lambda request: self.pending.discard(request))
        self.page = self.context.new_page()

    def run(self) -> None:
        try:
            self._walk(self.plan.login)
            if self.plan.login:
                self._settle()  # the last step of a login is a click, and its answer brings the cookie
            if self.plan.own_origin:
                self._fence()
            self.report.phase, self.report.step = "steps", None
            self._walk(self.plan.steps)
            self._settle()
            self.report.step, self.report.fault = None, ""
        except (Error, StepFailed, ValueError) as error:
            left = self.refused and StepFailed(f"it left the app's own origin for {self.refused[0]}")
            _blame(self.report, left or error)
        self._keep_evidence()

    def _walk(self, steps: list[Step]) -> None:
        loaded = False
        for index, step in enumerate(steps):
            self.report.step = index
            verb, _, value = action = parse(step)
            if verb != "goto" and index == 0:
                self._load(self.plan.url, self.plan.start_timeout)
            if verb == "goto":
                url = urljoin(self.plan.url, value.replace("{port}", str(self.plan.port)))
                status = self._load(url, self.plan.timeout if loaded else self.plan.start_timeout)
                if 400 <= status < 500 and not has_assertion(steps[index:]):
                    raise StepFailed(f"the server answered {status}")
                loaded = True
            elif verb == "screenshot":
                self._screenshot(f"{self.plan.name}-{self.report.phase}-{index + 1}.png")
            else:
                announce(self.report, 2 * self.plan.timeout)
                perform(action, self.page, self.plan.timeout)
            self._check_origin()

    def _load(self, url: str, seconds: float) -> int:
        """The status. An error page is a page like any other; a proxy may listen before its app does."""
        self._check_origin(url)
        patient_until = time.monotonic() + min(self.plan.timeout, _GRACE)
        while True:
            announce(self.report, seconds)
            try:
                response = self.page.goto(url, timeout=seconds * 1000)
                return response.status if response else 200
            except Error as error:
                if "ERR_HTTP_RESPONSE_CODE_FAILURE" in error.message:  # an error with an empty body
                    self.page.wait_for_url("chrome-error://**")
                    return self.status
                if not re.search("ERR_(CONNECTION|EMPTY)", error.message) or time.monotonic() > patient_until:
                    raise
            self.page.wait_for_timeout(250)

    def _settle(self) -> None:
        """Wait for the answers and errors that the last step has set off."""
        announce(self.report, _LONGEST_SETTLING)
        began = busy = time.monotonic()
        while time.monotonic() < min(busy + _QUIET, began + _LONGEST_SETTLING):
            self.page.wait_for_timeout(50)
            if any(request.resource_type in ("fetch", "xhr", "document") for request in self.pending):
                busy = time.monotonic()
        self._check_origin()
        self.page.title()  # hangs if the page does

    def _fence(self) -> None:
        """Stop other origins' pages before they are requested. Playwright's routes would miss redirects."""
        session = self.browser.new_browser_cdp_session()

        def decide(paused: dict[str, Any]) -> None:
            url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
            with contextlib.suppress(Error):  # the request may have been dropped meanwhile
                if _origin(url) == _origin(self.plan.url):
                    session.send("Fetch.continueRequest", request)
                    return
                targets = session.send("Target.getTargets")["targetInfos"]
                if any(each["targetId"] == paused["frameId"] and each["type"] == "page" for each in targets):
                    self.refused.append(url)  # a frame that embeds another site just stays empty
                session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

        session.on("Fetch.requestPaused", decide)
        session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        self.fenced = True

    def _check_origin(self, url: str = "") -> None:
        url = url or self.page.url
        if self.fenced and _origin(url) != _origin(self.plan.url) and not url.startswith("chrome-error:"):
            self.refused.append(url)
        if self.refused:
            raise StepFailed

    def _keep_evidence(self) -> None:
        report = self.report
        report.location = self._steady(self.page.url)
        if report.fault:
            with contextlib.suppress(Error):
                announce(report.model_copy(update={"fault": Report().fault}), 0)
                self.page.title()  # hangs if the page does, which is then the real fault
                announce(report, _GRACE)
                report.snapshot = self.page.locator("body").aria_snapshot(timeout=_GRACE * 1000)[:100_000]
        with contextlib.suppress(Error):
            self._screenshot(f"{self.plan.name}.png")
        if report.fault or report.page_errors:
            with contextlib.suppress(Error):
                announce(report, 2 * _GRACE)
                self.context.tracing.stop(path=self.plan.logs / f"{self.plan.name}-trace.zip")
                report.files.append(f"{self.plan.name}-trace.zip")

    def _screenshot(self, name: str) -> None:
        announce(self.report, 2 * _GRACE)
        path = self.plan.logs / name
        self.page.screenshot(
            path=path, full_page=True, clip=_TOP, animations="disabled", timeout=2 * _GRACE * 1000
        )
        self.report.files.append(name)

    def _on_response(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self.status = response.status
        if response.status >= 500:
            url = response.url.partition("?")[0]
            self._page_error(f"HTTP {response.status} from {response.request.method} {url}")

    def _on_console(self, message: ConsoleMessage) -> None:
        source = message.location["url"]
        if message.type == "error" and not source.endswith("/favicon.ico"):
            where = f" ({self._steady(source)})" if message.text.startswith("Failed to load") else ""
            _note(self.report.console_errors, message.text + where)

    def _page_error(self, text: str) -> None:
        _note(self.report.page_errors, self._steady(text))

    def _steady(self, text: str) -> str:
        """The text without what changes from run to run: the port, ids, times and queries."""
        parts = urlsplit(self.plan.url)
        return _CHANGING.sub("…", text.replace(f"{parts.scheme}://{parts.netloc}", ""))


def _uncaught(error: Error) -> str:
    return f"Uncaught {error.name or 'error'}: {error.message}"


def _note(errors: list[str], text: str) -> None:
    if (line := one_line(text, 2000)) not in errors and len(errors) < _MOST_ERRORS:
        errors.append(line)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


def _blame(report: Report, error: Exception) -> None:
    text = re.sub(r".*<launching>.*\n", "", plain(str(error)))  # a screenful of Chromium's flags
    first, _, report.explanation = text.partition("\n")
    report.fault = re.sub(r"^\w+\.\w+: (Error: )?", "", first).rstrip(".:?")


def main() -> None:
    plan, report = Plan.model_validate_json(sys.stdin.buffer.read()), Report()
    announce(report, 60)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=plan.executable, args=_FLAGS)
            report.phase = "login"
            Visit(browser, plan, report).run()
        except (Error, ValueError) as error:
            _blame(report, error)
        announce(report, 0)


if __name__ == "__main__":
    main()
