"""One visit to the app: server, set-up, the child process with the browser, and the result in words."""

import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ralph.model.base import Model
from ralph.model.browser_steps import Step, describe
from ralph.model.config import BrowserSettings, Service
from ralph.model.ending import Ending, Halt
from ralph.model.text import clip, duration, one_line, plain
from ralph.system.process import Cancel, Shell, environment
from ralph.system.scratch import scratch_folder
from ralph.verify.browser.app import App, ListensElsewhere, NotServed, ServerExited
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.port_conflicts import check_alive
from ralph.verify.browser.protocol import DriverReport, DriverRequest
from ralph.verify.browser.server import log_of, serve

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
    """What the person may have to change in ralph.toml, if the app did not come up."""
    listens_elsewhere: bool = False
    """It did not come up because a server ignores the port that it is given."""
    page_errors: list[str] = []
    """Uncaught errors and 5xx responses, in words that stay the same from run to run."""
    console_errors: list[str] = []
    detail: str = ""
    files: list[str] = []
    seconds: float = 0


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
    """Serve the app and run the steps. With `own_origin`, they cannot take the page to another site."""
    began = time.monotonic()
    executable = find_browser(settings)
    logs.mkdir(parents=True, exist_ok=True)
    log = logs / f"{name}-server.log"
    try:
        with serve(settings, services, shell, log) as app:
            _set_up(app, settings)
            request = DriverRequest(
                executable=executable,
                url=app.url,
                port=app.port,
                login=settings.login,
                steps=steps,
                timeout=settings.timeout,
                start_timeout=settings.start_timeout,
                storage_state=_storage_state(settings, shell.cwd),
                own_origin=own_origin,
                logs=logs.absolute(),
                name=name,
            )
            result = _drive(request, app)
    except NotServed as error:
        result = BrowserResult(
            failure=error.sentence,
            detail=f"{error.sentence}\n\n{error.output}".strip(),
            advice=error.advice,
            listens_elsewhere=isinstance(error, ListensElsewhere),
        )
    result = BrowserResult.model_validate(shell.secrets.mask_all(result.model_dump()))
    server_logs = [log_of(service, log) for service in (None, *services)]
    files = result.files + [path.name for path in server_logs if path.exists()]
    return result.model_copy(
        update={
            "detail": clip(plain(result.detail), _DETAIL_BYTES),
            "files": files,
            "seconds": time.monotonic() - began,
        }
    )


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


class _WhileServed(Cancel):
    """Also stops the browser once the server has died, so that no step waits in vain."""

    def __init__(self, app: App) -> None:
        super().__init__(app.shell.cancel)
        self._app = app

    def check(self) -> None:
        super().check()
        check_alive(self._app)


def _drive(request: DriverRequest, app: App) -> BrowserResult:
    lines: list[str] = []
    try:
        stderr = _run_driver(request, app, on_line=lines.append)
        check_alive(app)
    except ServerExited as error:
        report = _last_report(lines)
        if report.phase == "launch":
            raise
        report.waiting = False
        report.fault = error.fault
        report.explanation = ""
        return _result(request, report, app.last_output(700))
    report = _last_report(lines)
    if report.phase == "launch":
        raise Halt(_no_browser(request.executable, report, stderr))
    return _result(request, report, app.last_output(700))


def _run_driver(request: DriverRequest, app: App, on_line: Callable[[str], None]) -> str:
    """Returns the driver's stderr."""
    with scratch_folder() as scratch:
        # Not the workspace's shell: nothing that an agent wrote may be imported here.
        env = environment() | {"TMPDIR": str(scratch)}
        shell = Shell(scratch, env, _WhileServed(app), app.shell.secrets)
        argv = [sys.executable, "-P", "-m", "ralph.verify.browser.driver"]
        return shell.run(argv, stdin=request.model_dump_json(), on_line=on_line).stderr


def _last_report(lines: list[str]) -> DriverReport:
    if not lines:
        return DriverReport()
    return DriverReport.model_validate_json(lines[-1])


def _no_browser(executable: str, report: DriverReport, stderr: str) -> Ending:
    said = stderr
    if not report.waiting:
        said = f"{report.fault}\n{report.explanation}{stderr}"
    return Ending(
        "error",
        f"{executable} did not start:\n{clip(said.strip(), 1500) or 'It gave no answer.'}\n"
        "Mend that, or set another `executable` under [browser] in ralph.toml.",
    )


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
