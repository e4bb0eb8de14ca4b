"""One visit to the app: set-up, login and steps, and the result in words."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ralph.model.base import Model
from ralph.model.browser_steps import Step, describe
from ralph.model.config import BrowserSettings, Service
from ralph.model.text import clip, duration, one_line, plain
from ralph.model.walkthrough import Screenshot, Showing
from ralph.system.process import Shell
from ralph.verify.browser.app import App, ListensElsewhere, NotServed, ServerExited
from ralph.verify.browser.browsers import Browser, Browsers
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.port_conflicts import check_alive
from ralph.verify.browser.protocol import DriverReport, DriverRequest
from ralph.verify.browser.server import log_of, serve
from ralph.verify.browser.uploads import Uploads, persons_uploads

_DETAIL_BYTES = 4000
_SETUP_TIMEOUT = 15 * 60


class BrowserResult(Model):
    failed_step: int | None = None
    """The index in `steps`. None if all passed, or if they never began."""
    failure: str = ""
    """One sentence. Empty if the server started and all steps passed, whatever `page_errors` holds."""
    started: bool = False
    """The app came up, and set-up and login worked."""
    advice: str = ""
    """What the person may have to change in ralph.toml."""
    listens_elsewhere: bool = False
    """It did not come up because a server ignores the port that it is given."""
    page_errors: list[str] = []
    """Uncaught errors and 5xx responses, in words that stay the same from run to run."""
    console_errors: list[str] = []
    may_have_stored: bool = False
    """The steps may have left data in the app."""
    had_data: bool = False
    """Earlier steps may have done so."""
    detail: str = ""
    files: list[str] = []
    seconds: float = 0
    steps: list[Step] = []
    screenshots: list[Screenshot] = []
    logs: str = ""
    """The folder that has the `files`."""

    @property
    def showing(self) -> Showing:
        return Showing(
            failure=self.failure,
            failed_step=self.failed_step,
            screenshots=self.screenshots,
            had_data=self.had_data,
        )


@dataclass(frozen=True)
class Visit:
    """What is to be done in the browser, on which app, and where its files go."""

    steps: list[Step]
    settings: BrowserSettings
    services: Mapping[str, Service]
    shell: Shell
    logs: Path
    name: str
    own_origin: bool = False
    """The steps cannot take the page to another site."""
    on_old_code: bool = False
    """They are expected to fail."""
    uploads: Uploads | None = None
    """By default, the files that the steps name, whichever they are."""

    def log_of(self, service: str | None) -> Path:
        return log_of(service, self.logs / f"{self.name}-server.log")

    @contextlib.contextmanager
    def new_app(self) -> Iterator[App]:
        with serve(self.settings, self.services, self.shell, self.log_of(None)) as app:
            yield app


def run_steps(
    steps: list[Step],
    settings: BrowserSettings,
    shell: Shell,
    *,
    logs: Path,
    name: str,
    own_origin: bool = False,
    services: Mapping[str, Service] = {},
) -> BrowserResult:
    """One visit, with an app and a browser that are started for it alone."""
    visit, began = Visit(steps, settings, services, shell, logs, name, own_origin), time.monotonic()
    with Browsers(shell.cancel, shell.secrets).borrowed(find_browser(settings)) as browser:
        try:
            with visit.new_app() as app:
                result = take_steps(visit, app, browser)
        except NotServed as error:
            result = not_served(error)
    return finished(visit, result, began)


def take_steps(visit: Visit, app: App, browser: Browser) -> BrowserResult:
    """Raises NotServed if they could not begin."""
    settings = visit.settings
    visit.logs.mkdir(parents=True, exist_ok=True)
    _set_up(app, settings)
    uploads = persons_uploads(visit.steps, visit.shell.cwd) if visit.uploads is None else visit.uploads
    request = DriverRequest(
        url=app.url,
        port=app.port,
        login=_with_ports(settings.login, app),
        steps=_with_ports(visit.steps, app),
        uploads=persons_uploads(settings.login, visit.shell.cwd) | uploads,
        ignore_console=settings.ignore_console,
        timeout=settings.timeout,
        start_timeout=settings.start_timeout,
        storage_state=_storage_state(settings, visit.shell.cwd),
        own_origin=visit.own_origin,
        on_old_code=visit.on_old_code,
        logs=visit.logs.absolute(),
        name=visit.name,
    )
    try:
        report = browser.visit(request, meanwhile=lambda: check_alive(app))
        check_alive(app)
    except ServerExited as error:
        if browser.report.phase == "launch":
            raise
        report = browser.report.model_copy(update={"waiting": False, "fault": error.fault, "explanation": ""})
    # Messages quote the steps as they were written, so that they are the same for any port.
    as_written = request.model_copy(update={"login": settings.login, "steps": visit.steps})
    return _result(as_written, report, app.last_output(700)).model_copy(update={"advice": app.advice})


def not_served(error: NotServed) -> BrowserResult:
    return BrowserResult(
        failure=error.sentence,
        detail=f"{error.sentence}\n\n{error.output}".strip(),
        advice=error.advice,
        listens_elsewhere=isinstance(error, ListensElsewhere),
    )


def finished(visit: Visit, result: BrowserResult, began: float) -> BrowserResult:
    """Without secrets, and with the servers' logs and the time since `began`."""
    result = BrowserResult.model_validate(visit.shell.secrets.mask_all(result.model_dump()))
    server_logs = [visit.log_of(service) for service in (None, *visit.services)]
    return result.model_copy(
        update={
            "detail": clip(plain(result.detail), _DETAIL_BYTES),
            "files": result.files + [path.name for path in server_logs if path.exists()],
            "steps": visit.steps,
            "logs": str(visit.logs.absolute()),
            "seconds": time.monotonic() - began,
        }
    )


def _with_ports(steps: list[Step], app: App) -> list[Step]:
    return [step | {"goto": app.filled(step["goto"])} if "goto" in step else step for step in steps]


def _set_up(app: App, settings: BrowserSettings) -> None:
    if not settings.setup:
        return
    done = app.shell.sh(app.filled(settings.setup), timeout=_SETUP_TIMEOUT)
    if not done.ok:
        how = f"exited with code {done.code}" if done.ending == "exit" else f"took {duration(done.seconds)}"
        raise NotServed(f"The browser's set-up, `{one_line(settings.setup)}`, {how}.", done.output)


def _storage_state(settings: BrowserSettings, root: Path) -> Path | None:
    if not settings.storage_state:
        return None
    path = root / Path(settings.storage_state).expanduser()
    if not path.is_file():
        raise NotServed(f"The file {settings.storage_state}, named by browser.storage_state, is missing.")
    return path.absolute()


def _result(request: DriverRequest, report: DriverReport, server_output: str) -> BrowserResult:
    started = report.phase == "steps"
    failure = _failure(request, report)
    sections = {
        "": clip(f"{failure}\n{report.explanation}".strip(), 1000),
        "Page errors:\n": clip("\n".join(report.page_errors), 500),
        "Console errors:\n": clip("\n".join(report.console_errors), 500),
        f"The page at {report.location}:\n": clip(report.snapshot, 2000),
    }
    if failure or report.page_errors:
        sections["The server's last output:\n"] = server_output
    return BrowserResult(
        failed_step=report.step if started else None,
        failure=failure,
        started=started,
        page_errors=report.page_errors,
        console_errors=report.console_errors,
        detail="\n\n".join(title + text for title, text in sections.items() if text),
        files=report.files,
        screenshots=report.screenshots,
        may_have_stored=report.may_have_stored,
    )


def _failure(request: DriverRequest, report: DriverReport) -> str:
    """One sentence on what failed. Empty if nothing did."""
    fault = "the page stopped responding" if report.waiting else report.fault
    if not fault:
        return ""
    if report.step is None:
        return f"The visit failed: {fault}."
    if report.phase == "login":
        return f"Login step {report.step + 1}, {describe(request.login[report.step])}, failed: {fault}."
    return f"Step {report.step + 1}, {describe(request.steps[report.step])}, failed: {fault}."
