"""One visit to the app: server, set-up, the child process with the browser, and the result in words."""

import sys
import tempfile
import time
from pathlib import Path

from ralph.model.base import Model
from ralph.model.browser_steps import Step, describe
from ralph.model.config import BrowserSettings
from ralph.model.ending import Ending, Halt
from ralph.model.text import clip, duration, one_line, plain
from ralph.system.process import Cancel, Shell, environment
from ralph.verify.browser.find import find_browser
from ralph.verify.browser.protocol import Plan, Report
from ralph.verify.browser.server import App, NotServed, ServerExited, serve

_DETAIL_BYTES = 4000
_SETUP_TIMEOUT = 15 * 60


class BrowserResult(Model):
    failed_step: int | None = None
    """The index in `steps`. None if all passed, or if they never began."""
    failure: str = ""
    """One sentence. Empty if the server started and all steps passed, whatever `page_errors` holds."""
    started: bool = False
    """The app came up, and set-up and login worked."""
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
) -> BrowserResult:
    """Serve the app and run the steps. With `own_origin`, they cannot take the page to another site."""
    began, executable = time.monotonic(), find_browser(settings)
    logs.mkdir(parents=True, exist_ok=True)
    log = logs / f"{name}-server.log"
    try:
        with serve(settings, shell, log) as app:
            _set_up(app, settings)
            plan = Plan(
                **settings.model_dump(include={"login", "timeout", "start_timeout"}),
                executable=executable,
                url=app.url,
                port=app.port,
                steps=steps,
                storage_state=_storage_state(settings, shell.cwd),
                own_origin=own_origin,
                logs=logs.absolute(),
                name=name,
            )
            result = _drive(plan, app)
    except NotServed as error:
        result = BrowserResult(failure=error.sentence, detail=f"{error.sentence}\n\n{error.output}".strip())
    result = BrowserResult.model_validate(shell.secrets.mask_all(result.model_dump()))
    return result.model_copy(
        update={
            "detail": clip(plain(result.detail), _DETAIL_BYTES),
            "files": [*result.files, *([log.name] if log.exists() else [])],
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
    path = root / Path(settings.storage_state).expanduser() if settings.storage_state else None
    if path and not path.is_file():
        raise NotServed(f"The file {settings.storage_state}, named by browser.storage_state, is missing.")
    return path and path.absolute()


class _WhileServed(Cancel):
    """Also stops the browser once the server has died, so that no step waits in vain."""

    def __init__(self, app: App) -> None:
        super().__init__(app.shell.cancel)
        self._app = app

    def check(self) -> None:
        super().check()
        self._app.check_alive()


def _drive(plan: Plan, app: App) -> BrowserResult:
    # Chromium keeps a socket in its temporary folder, and dies if that path is long.
    parent = None if len(tempfile.gettempdir()) < 40 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ralph-", dir=parent, ignore_cleanup_errors=True) as scratch:
        # Not the workspace's shell: nothing that an agent wrote may be imported here.
        env = environment() | {"TMPDIR": scratch}
        shell = Shell(Path(scratch), env, _WhileServed(app), app.shell.secrets)
        argv = [sys.executable, "-P", "-m", "ralph.verify.browser.driver"]
        lines: list[str] = []
        try:
            errors = shell.run(argv, stdin=plan.model_dump_json(), on_line=lines.append).stderr
            app.check_alive()
        except ServerExited as error:
            if not lines or (last := Report.model_validate_json(lines[-1])).phase == "launch":
                raise
            fault = f"the dev server exited with code {error.code}"
            return _result(plan, last.model_copy(update={"fault": fault, "explanation": ""}), app.output())
    report = Report.model_validate_json(lines[-1]) if lines else Report()
    if report.phase == "launch":
        said = ("" if report.fault == Report().fault else f"{report.fault}\n{report.explanation}") + errors
        raise Halt(
            Ending(
                "error",
                f"{plan.executable} did not start:\n{clip(said.strip(), 1500) or 'It gave no answer.'}\n"
                "Mend that, or set another `executable` under [browser] in ralph.toml.",
            ),
        )
    return _result(plan, report, app.output())


def _result(plan: Plan, report: Report, server_output: str) -> BrowserResult:
    started = report.phase == "steps"
    steps, noun = (plan.steps, "Step") if started else (plan.login, "Login step")
    if not report.fault:
        failure = ""
    elif report.step is None:
        failure = f"The visit failed: {report.fault}."
    else:
        failure = f"{noun} {report.step + 1}, {describe(steps[report.step])}, failed: {report.fault}."
    sections = {
        "": clip(f"{failure}\n{report.explanation}".strip(), 1000),
        "Page errors:\n": clip("\n".join(report.page_errors), 500),
        "Console errors:\n": clip("\n".join(report.console_errors), 500),
        f"The page at {report.location}:\n": clip(report.snapshot, 2000),
        "The server's last output:\n": server_output[-700:].strip() if failure or report.page_errors else "",
    }
    return BrowserResult(
        failed_step=report.step if started else None,
        failure=failure,
        started=started,
        page_errors=report.page_errors,
        console_errors=report.console_errors,
        detail="\n\n".join(title + text for title, text in sections.items() if text),
        files=report.files,
    )
