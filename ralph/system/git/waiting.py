"""Seeing a git command to its end, or ending it.

git starts programs that may never answer: a signer, a filter, ssh. But a large repository is slow too, and
a run that is cancelled still needs git to save its work. So what counts is for how long git has only waited,
which shows in that it uses no processor time.
"""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from dataclasses import replace

import psutil

from ralph.model.ending import Halt
from ralph.model.text import duration, listed
from ralph.system.cancel import TICK, Cancel

# Seconds for which git may only wait
PATIENCE = 120.0
_PATIENCE_BY_COMMAND = {
    "commit-tree": 60.0,  # for a passphrase, or a touch of the key
    "push": 15 * 60.0,  # the pre-push hook may run all the tests
}
_PATIENCE_IF_ASKED_TO_STOP = 10.0
_PATIENCE_IF_CANCELLED = 3.0

# Seconds for which it may work
_LONGEST = 30 * 60.0
_LONGEST_IF_CANCELLED = 30.0

_LOOK_EVERY = 0.5
_TIME_TO_END = 1.0
_CHUNK = 1 << 16

_under_way: set[subprocess.Popen[bytes]] = set()


class Stuck(Exception):
    """The command was ended at its deadline."""


def see_through(process: subprocess.Popen[bytes], command: str, stdin: bytes = b"") -> tuple[bytes, bytes]:
    """The stdout and stderr of `git COMMAND`. Raises Stuck or Halt once it and its children are ended."""
    deadline = _Deadline(process.pid, command)
    pause = 0.00005  # git closes its pipes just before it exits. `Popen.wait` would sleep a millisecond
    with process, contextlib.closing(_Pipes(process, stdin)) as pipes:
        _under_way.add(process)
        try:
            # Its exit counts, and not the end of its output: a daemon that it starts may hold the pipes.
            while process.poll() is None:
                if pipes.open:
                    pipes.exchange(TICK)
                else:
                    time.sleep(pause)
                    pause = min(2 * pause, TICK)
                deadline.check()
        except BaseException:
            _end(process)
            raise
        finally:
            _under_way.discard(process)
        return pipes.drained()


def end_all() -> None:
    """For a process that is about to exit in the middle of its commands."""
    for process in _under_way.copy():
        _end(process)


def guard(process: subprocess.Popen[bytes], command: str) -> None:
    """Keep the deadline, from a thread, for a command whose pipes the caller reads.

    Even reading an object may wait: a partial clone fetches it. Waiting for the caller is no fault.
    """
    deadline = _Deadline(process.pid, command)

    def watch() -> None:
        while process.poll() is None:
            time.sleep(_LOOK_EVERY)
            try:
                if len(_family(process.pid)) > 1:
                    deadline.check()
            except (Stuck, Halt):
                # KILL, as a caller starts git again after a TERM that may have been meant for ralph.
                _send(process, _family(process.pid), signal.SIGKILL)

    threading.Thread(target=watch, name="git", daemon=True).start()


class _Pipes:
    def __init__(self, process: subprocess.Popen[bytes], stdin: bytes) -> None:
        assert process.stdout and process.stderr
        self._stdin, self._unsent = process.stdin, memoryview(stdin)
        self._out: list[bytes] = []
        self._err: list[bytes] = []
        self._selector = selectors.PollSelector()
        self._selector.register(process.stdout, selectors.EVENT_READ, self._out)
        self._selector.register(process.stderr, selectors.EVENT_READ, self._err)
        if self._stdin:
            os.set_blocking(self._stdin.fileno(), False)
            self._selector.register(self._stdin, selectors.EVENT_WRITE)

    @property
    def open(self) -> bool:
        return bool(self._selector.get_map())

    def exchange(self, timeout: float) -> bool:
        """Send and take in what can be within `timeout` seconds. Returns whether there was anything."""
        ready = self._selector.select(timeout)
        for key, _ in ready:
            if key.fileobj is self._stdin:
                self._send()
            elif chunk := os.read(key.fd, _CHUNK):
                key.data.append(chunk)
            else:
                self._selector.unregister(key.fileobj)
        return bool(ready)

    def drained(self) -> tuple[bytes, bytes]:
        """All of stdout and stderr, once git has exited. What it left running may write on for ever."""
        for _ in range(64):  # no pipe holds more
            if not self.exchange(0):
                break
        return b"".join(self._out), b"".join(self._err)

    def close(self) -> None:
        self._selector.close()

    def _send(self) -> None:
        assert self._stdin
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()


class _Deadline:
    """Time is added up look by look, so that a while under Ctrl-Z does not count."""

    def __init__(self, pid: int, command: str) -> None:
        self._pid, self._command, self._cancel = pid, command, Cancel.current()
        self._looked_at = time.monotonic()
        self._work: dict[int, float] = {}
        self._in_all = self._idle = self._since_cancel = 0.0

    def check(self) -> None:
        passed = time.monotonic() - self._looked_at
        if passed < _LOOK_EVERY:
            return
        self._looked_at += passed
        passed = min(passed, 4 * _LOOK_EVERY)
        before, self._work = self._work, self._work_so_far()
        self._in_all += passed
        self._idle = self._idle + passed if self._work == before else 0

        if ending := self._cancel.ending:
            self._since_cancel += passed
            is_due = self._idle >= _PATIENCE_IF_CANCELLED or self._since_cancel >= _LONGEST_IF_CANCELLED
        else:
            ending = self._cancel.wish
            is_due = self._idle >= _PATIENCE_IF_ASKED_TO_STOP
        if ending and is_due:
            raise Halt(replace(ending, message=f"{ending.message} {self._account()}."))
        if self._idle >= _PATIENCE_BY_COMMAND.get(self._command, PATIENCE) or self._in_all >= _LONGEST:
            raise Stuck(self._account())

    def _work_so_far(self) -> dict[int, float]:
        """The processor time of each of git's own programs. Another may be polling for an answer."""
        work = {}
        for process in _family(self._pid):
            with contextlib.suppress(psutil.Error):
                if _is_gits(process):
                    times = process.cpu_times()
                    work[process.pid] = times.user + times.system
        return work

    def _account(self) -> str:
        names = []
        for process in _family(self._pid)[1:]:
            with contextlib.suppress(psutil.Error):
                if process.name() != "git":
                    names.append(f"`{process.name()}`")  # its arguments may hold a password
        waiting = f", waiting for {listed(list(dict.fromkeys(names)))}" if names else ""
        return f"`git {self._command}` was ended after {duration(self._in_all)}{waiting}"


def _is_gits(process: psutil.Process) -> bool:
    """git-lfs counts. git-remote-https polls, and what it does receive keeps another git at work."""
    name = process.name()
    return name.partition("-")[0] == "git" and not name.startswith("git-remote-")


def _family(pid: int) -> list[psutil.Process]:
    """The process and its descendants, each after its parent."""
    try:
        top = psutil.Process(pid)
        return [top, *top.children(recursive=True)]
    except psutil.Error:
        return []


def _end(process: subprocess.Popen[bytes]) -> None:
    """TERM comes first, on which git removes its lock files and a prompt restores the terminal.

    Parents go first, as git would take the death of a filter for leave to store the file unfiltered.
    """
    family = _family(process.pid)
    _send(process, family, signal.SIGTERM)
    _send(process, family, signal.SIGCONT)  # one that asked at the terminal from the background is stopped
    end = time.monotonic() + _TIME_TO_END
    while time.monotonic() < end and any(map(_is_alive, family)):
        time.sleep(0.01)
    survivors = [member for old in family if _is_alive(old) for member in _family(old.pid)]
    _send(process, survivors, signal.SIGKILL)


def _send(process: subprocess.Popen[bytes], family: list[psutil.Process], number: int) -> None:
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.send_signal(number)
    with contextlib.suppress(OSError):  # if git has a group of its own, that also holds the orphans
        os.killpg(process.pid, number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
