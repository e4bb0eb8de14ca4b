"""Running other programs: with time-outs, bounded output, and nothing left behind."""

import contextlib
import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Literal

import psutil

from ralph.model.ending import Ending, Halt
from ralph.system import reaper
from ralph.system.capture import Capture, Lines
from ralph.system.git import KILLED_WITH_GROUP
from ralph.system.secrets import Secrets

HowEnded = Literal["exit", "timeout", "idle", "asked"]
_TICK = 0.05
_LAST_WORDS = 2
_SIGNAL_DELAY = 0.5
_EARLY_READER = re.compile(r"\|\s*(head\b|e?grep\s[^|]*(-\w*[qm]|--quiet))")
_SIGPIPE, _WRITER_FAILED = 128 + signal.SIGPIPE.value, 213
_TELL_IF_THE_WRITER_FAILED = (
    'set -- $? "${PIPESTATUS[*]}"; '
    f'case $1:$2 in 0:* | {_SIGPIPE}:*) ;; *" 0") exit {_WRITER_FAILED} ;; esac; exit $1'
)
_PATIENT_READERS = "".join(
    f'{name}() {{ command {name} "$@" || return; [ ! -p /dev/stdin ] || cat > /dev/null; }}; '
    for name in ("grep", "egrep", "head")
)
# These would point a child's git at the repository or index of whoever started ralph.
_GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _GIT_VARIABLES}


class Cancel:
    """Tells whatever runs or waits to stop now, by making it raise Halt. Safe to set in a signal handler."""

    def __init__(self, parent: "Cancel | None" = None) -> None:
        self._parent = parent
        self._ending: Ending | None = None

    def set(self, ending: Ending) -> None:
        """The first ending stands."""
        self._ending = self._ending or ending

    def check(self) -> None:
        if self._parent:
            self._parent.check()
        if self._ending:
            raise Halt(self._ending)

    def sleep(self, seconds: float) -> None:
        end = time.time() + seconds  # the wall clock goes on while a laptop sleeps
        while (left := end - time.time()) > 0:
            self.check()
            time.sleep(min(left, _TICK))


@dataclass(frozen=True)
class Finished:
    """All text is masked, and has its middle cut out if it is longer than a few megabytes."""

    code: int
    ending: HowEnded
    seconds: float
    output: str
    """stdout and stderr together."""
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0 and self.ending == "exit"


@dataclass(frozen=True)
class Shell:
    """How programs are started in one workspace. `wrap` puts a command line into the sandbox."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=environment)
    cancel: Cancel = field(default_factory=Cancel)
    secrets: Secrets = field(default_factory=lambda: Secrets.of(None))
    wrap: Callable[[list[str]], list[str]] = list

    def with_env(self, env: Mapping[str, str]) -> "Shell":
        return replace(self, env={**self.env, **env})

    def sh(
        self, command: str, *, log: Path | None = None, stdin: str = "", timeout: float | None = None
    ) -> Finished:
        """Run a shell command. It fails if any part of a pipe does, unless a reader merely left early."""

        def bash(*arguments: str) -> Finished:
            return self.run(["bash", *arguments], log=log, stdin=stdin, timeout=timeout)

        if not _EARLY_READER.search(command):
            return bash("-o", "pipefail", "-c", command)
        done = bash("-o", "pipefail", "-c", f"{command}\n{_TELL_IF_THE_WRITER_FAILED}")
        if done.code == _SIGPIPE or (not done.ok and re.search("Broken ?[pP]ipe|EPIPE", done.stderr)):
            return bash("-c", command)
        if done.code == _WRITER_FAILED:  # some, such as pytest, fail without a word when nobody reads on
            return bash("-o", "pipefail", "-c", _PATIENT_READERS + command)
        return done

    def run(
        self,
        argv: list[str],
        *,
        log: Path | None = None,
        stdin: str = "",
        timeout: float | None = None,
        idle_timeout: float | None = None,
        on_line: Callable[[str], bool | None] | None = None,
        capture: Capture | None = None,
        interrupt_first: bool = False,
        inside_out: bool = False,
    ) -> Finished:
        """Run a program, then end all that it started. Raises Halt if cancelled.

        `on_line` gets each line of stdout; by returning True it ends the program (the ending "asked").
        With `interrupt_first`, a program that has to be ended first gets SIGINT and a moment to answer.
        With `inside_out`, its processes are ended one by one, so that each can clean up.
        """
        self.cancel.check()
        mark, older, began = reaper.new_mark(), set(psutil.pids()), time.monotonic()
        with contextlib.closing(_Output(self.secrets, capture or Capture(log), on_line)) as output:
            child = self._spawn(argv, mark, stdin)
            try:
                output.attach(child)
                ending = self._watch(child, output, timeout, idle_timeout)
            finally:
                with contextlib.suppress(OSError):
                    if interrupt_first and child.poll() is None:
                        output.hear_out(child)
                if inside_out and child.poll() is None:
                    reaper.end_inside_out(child.pid)
                with contextlib.suppress(OSError):
                    os.killpg(child.pid, signal.SIGTERM)
                reaper.sweep(range(mark, mark + 1), older)
                child.kill()
                child.wait()
            if ending == "exit" and child.returncode in KILLED_WITH_GROUP:
                self.cancel.sleep(_SIGNAL_DELAY)  # if the signal was meant for ralph, this is no failure
            output.drain()
            return Finished(child.returncode, ending, time.monotonic() - began, *output.texts())

    @contextlib.contextmanager
    def background(self, command: str, log: Path | None = None) -> Iterator["Background"]:
        """Run a shell command, such as a dev server, for as long as the block lasts."""
        cancel, capture = Cancel(self.cancel), Capture(log)
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(
                replace(self, cancel=cancel).run, ["bash", "-c", command], capture=capture, inside_out=True
            )
            try:
                yield Background(future, capture)
            finally:
                cancel.set(Ending("stopped", "no longer needed"))

    def _spawn(self, argv: list[str], mark: int, stdin: str) -> subprocess.Popen[bytes]:
        argv, mark_env = reaper.marked(self.wrap(argv), mark)
        with tempfile.TemporaryFile() as source:  # unlike a pipe, it cannot block us if nobody reads it
            source.write(stdin.encode(errors="replace"))
            source.seek(0)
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
        self, child: subprocess.Popen[bytes], output: "_Output", timeout: float | None, idle: float | None
    ) -> HowEnded:
        """Wait for the program's exit, not for its pipes to close: a descendant may hold them for ever."""
        began = heard = time.monotonic()
        while child.poll() is None:
            if not output.open:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_TICK)
            elif output.read(_TICK):
                heard = time.monotonic()
            self.cancel.check()
            if output.asked_to_end:
                return "asked"
            if timeout and time.monotonic() - began > timeout:
                return "timeout"
            if idle and time.monotonic() - heard > idle:
                return "idle"
        return "exit"


@dataclass(frozen=True)
class Background:
    _future: Future[Finished]
    _capture: Capture

    @property
    def exit_code(self) -> int | None:
        """None while it runs. Raises Halt if the run was cancelled."""
        return self._future.result().code if self._future.done() else None

    def output(self) -> str:
        return self._capture.text()


class _Output:
    """A child's two pipes."""

    def __init__(self, secrets: Secrets, both: Capture, on_line: Callable[[str], bool | None] | None) -> None:
        self._secrets, self._both, self._on_line = secrets, both, on_line
        self._stdout, self._stderr = Capture(head=both.head), Capture(head=both.head)
        self._selector = selectors.PollSelector()
        self._pipes: list[IO[bytes]] = []
        self.asked_to_end = False

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def attach(self, child: subprocess.Popen[bytes]) -> None:
        for pipe, capture in ((child.stdout, self._stdout), (child.stderr, self._stderr)):
            assert pipe
            self._pipes.append(pipe)
            self._selector.register(pipe, selectors.EVENT_READ, (Lines(self._secrets), capture))

    def read(self, timeout: float) -> bool:
        ready = self._selector.select(timeout)
        for key, _ in ready:
            self._take(key, os.read(key.fd, 1 << 16))
        return bool(ready)

    def hear_out(self, child: subprocess.Popen[bytes]) -> None:
        child.send_signal(signal.SIGINT)
        end = time.monotonic() + _LAST_WORDS
        while self.open and child.poll() is None and time.monotonic() < end:
            self.read(_TICK)

    def drain(self) -> None:
        end = time.monotonic() + 1
        while self.open and self.read(0) and time.monotonic() < end:
            pass
        for key in list(self._selector.get_map().values()):
            self._take(key, b"")

    def texts(self) -> tuple[str, str, str]:
        return self._both.text(), self._stdout.text(), self._stderr.text()

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        self._both.close()

    def _take(self, key: selectors.SelectorKey, chunk: bytes) -> None:
        lines, capture = key.data
        if not chunk:
            self._selector.unregister(key.fileobj)
        if not (text := lines.feed(chunk)):
            return
        capture.add(text)
        self._both.add(text)
        if self._on_line and capture is self._stdout:
            for line in text.removesuffix("\n").split("\n"):
                self.asked_to_end |= bool(self._on_line(line))
