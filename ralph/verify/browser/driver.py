"""The child process that drives Chromium: a DriverRequest on each line of stdin, DriverReports on stdout."""

import contextlib
import math
import re
import signal
import sys
import time
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import Browser, Error, Page, Request, Response, sync_playwright

from ralph.model.browser_steps import Action, Step, has_assertion, parse
from ralph.model.text import plain
from ralph.verify.browser import camera, page_errors
from ralph.verify.browser.actions import perform
from ralph.verify.browser.canned import CannedAnswers
from ralph.verify.browser.origin_guard import OriginGuard
from ralph.verify.browser.protocol import DriverReport, DriverRequest
from ralph.verify.browser.rest import Rest
from ralph.verify.browser.waiting import StepFailed

_CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"]
_NEED_NO_PAGE = ("goto", "viewport", "emulate", "route", "unroute")
_WAIT_OFTEN = ("drag", "download", "upload")
_LONGEST_SNAPSHOT = 100_000
# In seconds
_GRACE = 5
_LONGEST_LAUNCH = 60
_QUIET = 0.5
_QUIET_AT_REST = 0.05
_LONGEST_SETTLING = 3

_NOT_LISTENING_YET = ("ERR_CONNECTION", "ERR_EMPTY")
_LAUNCH_LINE = re.compile(r".*<launching>.*\n")  # a screenful of Chromium's flags
_NAME_OF_THE_CALL = re.compile(r"^\w+\.\w+: (Error: )?")  # "Locator.click: "


def announce(report: DriverReport, seconds: float) -> None:
    """Print the report, and die if what follows takes longer: a page that spins can hang any call."""
    print(report.model_dump_json(), flush=True)
    signal.alarm(math.ceil(seconds) + _GRACE)


class Driver:
    """Takes one page through the login and the steps, and fills in the report."""

    def __init__(self, browser: Browser, page: Page, request: DriverRequest, report: DriverReport) -> None:
        self._browser = browser
        self._request = request
        self._report = report
        self._guard = OriginGuard(request.url)
        self._last_page_status = 0

        self._page, self._context = page, page.context
        self._context.set_default_timeout(request.timeout * 1000)
        if not request.on_old_code:
            self._context.tracing.start(snapshots=True)
        self._canned = CannedAnswers(self._context)
        page_errors.collect(self._context, report, request, self._canned.requests)
        self._context.on("response", self._on_response)
        self._context.on("dialog", lambda dialog: dialog.accept())
        self._context.on("request", self._on_request)
        self._rest = Rest(self._context, gives_up_early=request.on_old_code)
        self._camera = camera.Camera(self._page, request, report)
        self._page.on("websocket", lambda socket: socket.on("framesent", self._on_message))

    def run(self) -> None:
        request, report = self._request, self._report
        try:
            if request.login:
                self._take_steps(request.login)
                self._settle()  # the last step of a login is a click, and its answer brings the cookie
            if request.own_origin:
                self._guard.start(self._browser)
            report.phase, report.step = "steps", None
            self._take_steps(request.steps)
            self._settle()
            report.step, report.waiting = None, False
        except (Error, StepFailed, ValueError) as error:
            # A page that the guard stopped shows up as some other error first.
            _record_fault(report, self._guard.failure() or error)
            for pattern in self._canned.unused():
                report.explanation = f"No request matched the route {pattern}.\n{report.explanation}".strip()
        self._keep_evidence()

    def close(self) -> None:
        """Leave nothing in the browser for the next visit."""
        self._context.close()
        self._guard.stop()

    def _take_steps(self, steps: list[Step]) -> None:
        request, is_loaded = self._request, False
        for index, step in enumerate(steps):
            self._report.step = index
            action = parse(step)
            if not is_loaded and action.verb not in _NEED_NO_PAGE:
                self._load(request.url, request.start_timeout)
                is_loaded = True
            if is_loaded and _needs_a_settled_page(action, steps[index - 1 : index]):
                self._settle()
            match action.verb:
                case "goto":  # a dev server may compile the app for its first page
                    seconds = request.timeout if is_loaded else request.start_timeout
                    status = self._load(urljoin(request.url, action.value), seconds)
                    is_loaded = True
                    # With an assertion to come, the steps may well be about the error page.
                    if 400 <= status < 500 and not has_assertion(steps[index:]):
                        raise StepFailed(f"the server answered {status}")
                case "route":
                    self._canned.add(action.value)
                case "unroute":
                    self._canned.remove(action.value)
                case "screenshot":
                    announce(self._report, camera.SECONDS)
                    self._camera.take(index, action.value or "")
                case _:
                    announce(self._report, (4 if action.verb in _WAIT_OFTEN else 2) * request.timeout)
                    perform(action, self._page, request.timeout, request.uploads)
            if is_loaded:
                self._guard.check(self._page.url)
        if not is_loaded:
            self._load(request.url, request.start_timeout)

    def _load(self, url: str, seconds: float) -> int:
        """Go to the address, and return the HTTP status. An error page is a page like any other."""
        self._guard.check(url)
        retry_until = time.monotonic() + min(self._request.timeout, _GRACE)
        while True:
            announce(self._report, seconds)
            try:
                response = self._page.goto(url, timeout=seconds * 1000)
                return response.status if response else 200
            except Error as error:
                if "ERR_HTTP_RESPONSE_CODE_FAILURE" in error.message:  # an error with an empty body
                    self._page.wait_for_url("chrome-error://**")
                    return self._last_page_status
                # A proxy may listen before its app does.
                may_come_up = any(code in error.message for code in _NOT_LISTENING_YET)
                if not may_come_up or time.monotonic() > retry_until:
                    raise
            self._page.wait_for_timeout(250)

    def _settle(self) -> None:
        """Wait for the answers and errors that the last step has set off."""
        announce(self._report, _LONGEST_SETTLING)
        began = last_busy = time.monotonic()
        while time.monotonic() < min(last_busy + _QUIET, began + _LONGEST_SETTLING):
            self._page.wait_for_timeout(50)
            if any(sent.resource_type in ("fetch", "xhr", "document") for sent in self._rest.unanswered):
                last_busy = time.monotonic()
            elif self._rest.has_lasted(self._page, _QUIET_AT_REST, and_will_for=_QUIET):
                break
        self._guard.check(self._page.url)
        self._page.title()  # hangs if the page does

    def _keep_evidence(self) -> None:
        """Each piece is tried by itself, as the page may be in any state."""
        report = self._report
        report.location = page_errors.normalize(self._page.url, self._request.url)
        if report.fault:
            with contextlib.suppress(Error):
                self._snapshot()
        with contextlib.suppress(Error):
            announce(report, camera.SECONDS)
            self._camera.take_the_last()
        if (report.fault or report.page_errors) and not self._request.on_old_code:
            with contextlib.suppress(Error):
                self._save_trace(f"{self._request.name}-trace.zip")

    def _snapshot(self) -> None:
        announce(self._report.model_copy(update={"waiting": True}), 0)
        self._page.title()  # hangs if the page does, which is then the real fault
        announce(self._report, _GRACE)
        snapshot = self._page.locator("body").aria_snapshot(timeout=_GRACE * 1000)
        self._report.snapshot = snapshot[:_LONGEST_SNAPSHOT]

    def _save_trace(self, name: str) -> None:
        announce(self._report, 2 * _GRACE)
        self._context.tracing.stop(path=self._request.logs / name)
        self._report.files.append(name)

    def _on_request(self, sent: Request) -> None:
        if sent.method != "GET" or sent.resource_type in ("fetch", "xhr") or urlsplit(sent.url).query:
            self._on_message(sent.url)

    def _on_message(self, _: str | bytes) -> None:
        self._report.may_have_stored |= self._report.phase == "steps"

    def _on_response(self, response: Response) -> None:
        if response.request.is_navigation_request():
            self._last_page_status = response.status


def _needs_a_settled_page(action: Action, previous: list[Step]) -> bool:
    """An empty page never overflows, and a new page or route would cut short what the last step set off."""
    if action.verb == "screenshot":  # after an assertion it may be meant to show a passing state
        return not has_assertion(previous)
    return action.verb in ("expectNoOverflow", "reload", "goto", "route", "unroute")


def _record_fault(report: DriverReport, error: Exception) -> None:
    text = _LAUNCH_LINE.sub("", plain(str(error)))
    first_line, _, rest = text.partition("\n")
    report.waiting = False
    report.fault = _NAME_OF_THE_CALL.sub("", first_line).rstrip(".:?")
    report.explanation = rest


def _new_page(browser: Browser, storage_state: Path | None = None) -> Page:
    """In a context of its own."""
    return browser.new_context(storage_state=storage_state, ignore_https_errors=True).new_page()


def _visit(browser: Browser, page: Page, request: DriverRequest) -> None:
    report, driver = DriverReport(), None
    announce(report, _GRACE)
    page.evaluate("0")  # raises if somebody has ended the browser since
    try:
        report.phase = "login"
        announce(report, _LONGEST_LAUNCH)
        if request.storage_state:
            page.context.close()
            page = _new_page(browser, request.storage_state)
        driver = Driver(browser, page, request, report)
        driver.run()
    except (Error, ValueError) as error:
        _record_fault(report, error)
    report.is_last = True
    announce(report, 0)
    if driver:
        driver.close()


def main(executable: str) -> None:
    report = DriverReport()
    announce(report, _LONGEST_LAUNCH)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=executable, args=_CHROMIUM_FLAGS)
        except Error as error:
            _record_fault(report, error)
            announce(report, 0)
            return
        while True:
            signal.alarm(_LONGEST_LAUNCH)
            page = _new_page(browser)  # ahead of need, while ralph starts the app
            signal.alarm(0)
            if not (line := sys.stdin.buffer.readline()):
                return
            _visit(browser, page, DriverRequest.model_validate_json(line))


if __name__ == "__main__":
    main(sys.argv[1])
