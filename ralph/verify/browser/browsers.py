"""The child processes that have a browser. One serves visit after visit, each in a new context."""

import contextlib
import queue
import socket
import sys
import threading
from collections.abc import Callable, Iterator

from ralph.model.ending import Ending, Halt
from ralph.model.text import clip
from ralph.system.cancel import TICK
from ralph.system.process import Cancel, Shell, environment
from ralph.system.scratch import scratch_folder
from ralph.system.secrets import Secrets
from ralph.verify.browser.protocol import DriverReport, DriverRequest


class Browser:
    """It launches in the background, so the app can start meanwhile."""

    def __init__(self, executable: str, cancel: Cancel, secrets: Secrets) -> None:
        self.executable, self._cancel, self._secrets = executable, cancel, secrets
        self.report = DriverReport()
        """The latest of the visit in hand."""
        self._stack = contextlib.ExitStack()
        self._launch()

    def _launch(self) -> None:
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._has_served = False
        scratch = self._stack.enter_context(scratch_folder())
        self._requests, theirs = (self._stack.enter_context(end) for end in socket.socketpair())
        self._requests.setblocking(False)
        # Not the workspace's shell: nothing that an agent wrote may be imported here.
        shell = Shell(scratch, environment() | {"TMPDIR": str(scratch)}, self._cancel, self._secrets)
        argv = [sys.executable, "-P", "-m", "ralph.verify.browser.driver", self.executable]
        self._process = self._stack.enter_context(
            shell.background(argv, stdin=theirs, on_line=self._lines.put, inside_out=False)
        )

    @property
    def is_free(self) -> bool:
        """Whether it has no visit in hand, and did not hang in one."""
        return self.report.is_last or not self._has_served

    def close(self) -> None:
        self._stack.close()

    def visit(self, request: DriverRequest, meanwhile: Callable[[], None]) -> DriverReport:
        """`meanwhile` is called often, and may raise. Raises Halt if the browser does not start."""
        had_served = self._has_served
        self._ask(request, meanwhile)
        if self.report.phase == "launch" and had_served:  # an agent may well end a browser that it finds
            self.close()
            self._launch()
            self._ask(request, meanwhile)
        if self.report.phase == "launch":
            raise Halt(self._did_not_start())
        return self.report

    def _ask(self, request: DriverRequest, meanwhile: Callable[[], None]) -> None:
        self.report, self._has_served = DriverReport(), True
        unsent = request.model_dump_json().encode() + b"\n"
        while not self.report.is_last:
            if unsent:
                with contextlib.suppress(BlockingIOError):
                    unsent = unsent[self._requests.send(unsent) :]
            has_ended = self._process.exit_code is not None
            try:
                self.report = DriverReport.model_validate_json(self._lines.get(timeout=TICK))
            except queue.Empty:
                if has_ended:
                    return
                meanwhile()

    def _did_not_start(self) -> Ending:
        lines = self._process.output().splitlines()
        said = "\n".join(line for line in lines if not line.startswith("{"))  # those are its reports
        if not self.report.waiting:
            said = f"{self.report.fault}\n{self.report.explanation}{said}"
        return Ending(
            "error",
            f"{self.executable} did not start:\n{clip(said.strip(), 1500) or 'It gave no answer.'}\n"
            "Mend that, or set another `executable` under [browser] in ralph.toml.",
        )


class Browsers:
    """Those of one run: a single one, unless visits take place side by side."""

    def __init__(self, cancel: Cancel, secrets: Secrets) -> None:
        self._cancel, self._secrets = cancel, secrets
        self._idle: list[Browser] = []
        self._lock = threading.Lock()
        self.are_kept = False

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Outside this block, each visit has a browser of its own."""
        self.are_kept = True
        try:
            yield
        finally:
            with self._lock:
                self.are_kept, idle, self._idle = False, self._idle, []
            for browser in idle:
                browser.close()

    @contextlib.contextmanager
    def borrowed(self, executable: str) -> Iterator[Browser]:
        with self._lock:
            browser = next((each for each in self._idle if each.executable == executable), None)
            if browser:
                self._idle.remove(browser)
        browser = browser or Browser(executable, self._cancel, self._secrets)
        try:
            yield browser
        finally:
            with self._lock:
                if is_kept := self.are_kept and browser.is_free:
                    self._idle.append(browser)
            if not is_kept:
                browser.close()
