"""`Shell`, which starts programs in a workspace and sees them to their end."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from ralph.model.ending import Ending
from ralph.system import reaper
from ralph.system.cancel import TICK, Cancel
from ralph.system.capture import Capture
from ralph.system.git import KILLED_WITH_GROUP, own_environment
from ralph.system.process import pipefail
from ralph.system.process.finished import Finished, HowEnded
from ralph.system.process.pipes import OnLine, Pipes
from ralph.system.secrets import Secrets

_TIME_TO_ANSWER = 2  # seconds, after SIGINT or SIGKILL
_SIGNAL_DELAY = 0.5  # seconds by which a signal to a whole group may reach ralph later than its child
_LOWEST_PRIORITY = 19


def environment() -> dict[str, str]:
    """The variables that ralph's children start with."""
    return own_environment()


@dataclass(frozen=True)
class Shell:
    """How programs are started in one workspace. `wrap` puts a command line into the sandbox."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=environment)
    cancel: Cancel = field(default_factory=Cancel)
    secrets: Secrets = field(default_factory=lambda: Secrets.of(None))
    wrap: Callable[[list[str]], list[str]] = list
    low_priority: bool = False
    """Its programs get only the processor time that others leave."""

    def with_env(self, env: Mapping[str, str]) -> "Shell":
        return replace(self, env={**self.env, **env})

    def sh(
        self, command: str, *, log: Path | None = None, stdin: str = "", timeout: float | None = None
    ) -> Finished:
        """Run a shell command. It fails if any part of a pipe does, unless a reader merely left early."""
        return pipefail.run(command, lambda argv: self.run(argv, log=log, stdin=stdin, timeout=timeout))

    def run(
        self,
        argv: list[str],
        *,
        log: Path | None = None,
        stdin: str | socket.socket = "",
        timeout: float | None = None,
        idle_timeout: float | None = None,
        on_line: OnLine | None = None,
        on_error_line: OnLine | None = None,
        exit_by: Callable[[], float | None] = lambda: None,
        capture: Capture | None = None,
        interrupt_first: bool = False,
        inside_out: bool = False,
        mark: int | None = None,
    ) -> Finished:
        """Run a program, then end all that it started. Raises Halt if cancelled.

        `on_line` gets each line of stdout; by returning True it ends the program (the ending "asked").
        `on_error_line` does the same for stderr.
        Once the program has nothing more to do, `exit_by` gives the `time.monotonic()` at which to end it.
        From then on, a time-out is no failure either: both are the ending "lingered".
        With `interrupt_first`, a program that has to be ended first gets SIGINT and a moment to answer.
        With `inside_out`, its processes are ended one by one, so that each can clean up.
        """
        self.cancel.check()
        mark = mark or reaper.new_mark()
        older_pids = set(psutil.pids())
        began = time.monotonic()
        pipes = Pipes(self.secrets, capture or Capture(log), on_line, on_error_line)
        with contextlib.closing(pipes):
            child = self._spawn(argv, mark, stdin)
            with reaper.following(child.pid, mark, older_pids):
                try:
                    if self.low_priority:
                        _lower_priority(child.pid)
                    pipes.attach(child)
                    ending = self._watch(child, mark, pipes, timeout, idle_timeout, exit_by)
                    if ending == "lingered":
                        pipes.stop_passing_lines()  # what it says on being ended does not undo its result
                finally:
                    reaper.look(mark)
                    if interrupt_first and child.poll() is None:
                        _interrupt(child, pipes)
                    if inside_out and child.poll() is None:
                        reaper.end_inside_out(child.pid)
                    code = _end_with_descendants(child, mark, older_pids)
            if ending == "exit" and code in KILLED_WITH_GROUP:
                self.cancel.sleep(_SIGNAL_DELAY)  # if the signal was meant for ralph, this is no failure
            pipes.drain()
            return Finished(code, ending, time.monotonic() - began, *pipes.texts())

    @contextlib.contextmanager
    def background(
        self,
        command: str | list[str],
        log: Path | None = None,
        *,
        stdin: str | socket.socket = "",
        on_line: OnLine | None = None,
        inside_out: bool = True,
    ) -> Iterator["Background"]:
        """Run a shell command or a program, such as a dev server, for as long as the block lasts."""
        argv = ["bash", "-c", command] if isinstance(command, str) else command
        cancel, capture, mark = Cancel(self.cancel), Capture(log), reaper.new_mark()
        run = replace(self, cancel=cancel).run
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(
                run, argv, stdin=stdin, on_line=on_line, capture=capture, inside_out=inside_out, mark=mark
            )
            try:
                yield Background(future, capture, mark)
            finally:
                cancel.set(Ending("stopped", "no longer needed"))

    def _spawn(self, argv: list[str], mark: int, stdin: str | socket.socket) -> subprocess.Popen[bytes]:
        argv, mark_env = reaper.marked(self.wrap(argv), mark)
        with _readable(stdin) as source:
            return subprocess.Popen(
                argv,
                cwd=self.cwd,
                env={**self.env, **mark_env, "PWD": str(self.cwd)},
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )

    def _watch(
        self,
        child: subprocess.Popen[bytes],
        mark: int,
        pipes: Pipes,
        timeout: float | None,
        idle: float | None,
        exit_by: Callable[[], float | None],
    ) -> HowEnded:
        """Wait for the program's exit, not for its pipes to close: a descendant may hold them for ever."""
        began = last_output = last_look = time.monotonic()
        while child.poll() is None:
            if not pipes.open:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(TICK)
            elif pipes.read(TICK):
                last_output = time.monotonic()
            self.cancel.check()
            now = time.monotonic()
            if now - last_look >= TICK:
                reaper.look(mark)
                last_look = now
            if pipes.asked_to_end:
                return "asked"
            due = exit_by()
            if due is not None and now > due:
                return "lingered"
            if timeout and now - began > timeout:
                return "timeout" if due is None else "lingered"
            if idle and now - last_output > idle:
                return "idle" if due is None else "lingered"
        return "exit"


@dataclass(frozen=True)
class Background:
    """A command that runs in another thread."""

    _future: Future[Finished]
    _capture: Capture
    _mark: int

    @property
    def exit_code(self) -> int | None:
        """None while it runs. Raises Halt if the run was cancelled."""
        return self._future.result().code if self._future.done() else None

    def output(self) -> str:
        return self._capture.text()

    def processes(self) -> list[psutil.Process]:
        """The command's own, and all that it has started."""
        found = []
        for pid in reaper.members(self._mark):
            with contextlib.suppress(psutil.Error):
                found.append(psutil.Process(pid))
        return found


@contextlib.contextmanager
def _readable(stdin: str | socket.socket) -> Iterator[int]:
    if isinstance(stdin, socket.socket):
        yield stdin.fileno()
        return
    with tempfile.TemporaryFile() as source:  # unlike a pipe, it cannot block us if nobody reads it
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        yield source.fileno()


def _lower_priority(session: int) -> None:
    """Linux shares the processor among sessions first, so the session needs that priority too."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PGRP, session, _LOWEST_PRIORITY)
        Path(f"/proc/{session}/autogroup").write_text(str(_LOWEST_PRIORITY))


def _interrupt(child: subprocess.Popen[bytes], pipes: Pipes) -> None:
    """Send SIGINT, and take in what the program still has to say."""
    with contextlib.suppress(OSError):
        child.send_signal(signal.SIGINT)
        end = time.monotonic() + _TIME_TO_ANSWER
        while pipes.open and child.poll() is None and time.monotonic() < end:
            pipes.read(TICK)


def _end_with_descendants(child: subprocess.Popen[bytes], mark: int, older_pids: set[int]) -> int:
    """Returns its exit code."""
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGTERM)
    reaper.sweep(range(mark, mark + 1), older_pids)
    try:
        child.kill()
        return child.wait(_TIME_TO_ANSWER)
    except (PermissionError, subprocess.TimeoutExpired):  # it became another user, or is stuck in the kernel
        return -signal.SIGKILL
