"""An app that outlasts a visit. It is paused until the next, so it sees no other files than its own."""

import contextlib
import time
from pathlib import Path

import psutil

from ralph.project.workspace.workspace import Workspace
from ralph.system import files, ports
from ralph.verify.browser import leftovers, pid_files, readiness
from ralph.verify.browser.browsers import Browser
from ralph.verify.browser.run import BrowserResult, Visit, take_steps

_CLOCK_SLACK = 0.05  # seconds by which a file's time may lag


class KeptApp:
    def __init__(self, visit: Visit, workspace: Workspace) -> None:
        """Starts it on the workspace's files. Raises NotServed."""
        self.tree, self.settings = workspace.tree, (visit.settings, visit.services)
        self._workspace = workspace
        self._started_at = self._paused_at = time.time() - _CLOCK_SLACK
        self._stack = contextlib.ExitStack()
        self._app = self._stack.enter_context(visit.new_app())
        self._built: list[str] = []
        """The ignored files that it has written."""
        self._pid_files: dict[str, bytes] = {}
        """Taken away while it is paused, so that another server can start in the project."""
        self._page_errors: set[str] = set()
        """Those that it had while it was fresh."""
        self._left: set[str] = set()
        """What names the data that steps may have left in it."""

    def stop(self) -> None:
        self._stack.close()

    def first_visit(self, visit: Visit, browser: Browser) -> BrowserResult:
        result = self._take_steps(visit, browser)
        self._page_errors = set(result.page_errors)
        return result

    def another_visit(self, visit: Visit, browser: Browser) -> BrowserResult | None:
        """None if only a fresh app can tell. Raises NotServed."""
        if any(self._was_rewritten(self._workspace.root / name) for name in self._built):
            return None
        if not visit.on_old_code and leftovers.could_satisfy(self._left, visit.steps):
            return None
        printed = [len(server.output()) for server in self._app.servers]
        self._resume()
        listeners = self._listening() if visit.on_old_code else None
        result = self._take_steps(visit, browser)
        for server, start in zip(self._app.servers, printed, strict=True):
            if server.log != visit.log_of(server.service):
                files.write(visit.log_of(server.service), server.output()[start:].encode(errors="replace"))

        if not result.started or not self._page_errors.issuperset(result.page_errors):
            return None
        if not visit.on_old_code:
            return None if result.failure else result
        if result.had_data and leftovers.could_explain(visit.steps, result.failed_step):
            return None
        if result.failure:  # as expected, unless a server has died or restarted under the steps
            return result if self._listening() == listeners else None
        return None if result.had_data else result

    def _take_steps(self, visit: Visit, browser: Browser) -> BrowserResult:
        result = take_steps(visit, self._app, browser).model_copy(update={"had_data": bool(self._left)})
        if result.may_have_stored:
            self._left |= leftovers.left_by(visit.steps[: _steps_taken(result)])
        return result

    def can_wait(self) -> bool:
        """Whether it holds nothing that a check, an agent or another app could want."""
        app = self._app
        if app.has_fixed_ports or any(server.ports() != {server.port} for server in app.servers):
            return False
        own_ports = {server.port for server in app.servers}
        try:
            return not any(_holds_more(each, own_ports, self._workspace.root) for each in app.processes())
        except psutil.Error:
            return False

    def pause(self) -> None:
        paused: set[psutil.Process] = set()
        while running := set(self._app.processes()) - paused:  # one may just have started another
            for process in running:
                with contextlib.suppress(psutil.Error):
                    process.suspend()
            paused |= running
        workspace, status = self._workspace, self._workspace.user_git.status()
        pids, untracked = [process.pid for process in paused], status.ignored + status.untracked
        self._pid_files = pid_files.written_by(pids, self._started_at, workspace, untracked)
        for name in self._pid_files:
            files.remove(workspace.root / name)
        self._built = workspace.files.ignored.written_since(self._started_at, status.ignored)
        self._paused_at = time.time()

    def _resume(self) -> None:
        for name, contents in self._pid_files.items():
            files.write(self._workspace.root / name, contents)
        for process in self._app.processes():
            with contextlib.suppress(psutil.Error):
                process.resume()
        readiness.wait_after_pause(self._app)

    def _listening(self) -> set[psutil.Process]:
        return {process for process in self._app.processes() if ports.listened_on([process])}

    def _was_rewritten(self, path: Path) -> bool:
        return not path.exists() or files.changed_since(path, self._paused_at)


def _steps_taken(result: BrowserResult) -> int | None:
    return None if result.failed_step is None else result.failed_step + 1


def _holds_more(process: psutil.Process, own_ports: set[int], root: Path) -> bool:
    """A connection to another program, such as a database, or a lock or a log in the project."""
    if process.status() == psutil.STATUS_ZOMBIE:
        return False
    for each in process.net_connections("tcp"):
        if each.raddr and not own_ports & {each.laddr.port, each.raddr.port}:
            return True
    written = [file for file in process.open_files() if getattr(file, "mode", None) != "r"]
    return any(Path(file.path).is_relative_to(root.resolve()) for file in written)
