"""Marks every process that ralph starts, so that all its descendants can be found and ended.

A process group is not enough: agents start their commands in new sessions. So a mark is inherited in two
ways: through the environment, and on Linux through the limit on file locks, which the kernel has long
ignored and which survives `env -i`. A mark cannot always be read: macOS hides the environment of its own
programs. So a running program's `Family` is followed too. A watcher ends them all if the runner is killed.

The watcher runs this file as a script, so it imports nothing of ralph's.
"""

import atexit
import contextlib
import itertools
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import psutil

_RLIMIT_LOCKS = 10  # the `resource` module has no name for it
_MARKS_PER_RUNNER = 1 << 24
_GRACE = 3.0
_CLOCK_SLACK = 2.0  # seconds by which the time at which a process started may be off
# Waits for the runner's pipe to close. A line that begins with "+" lists the sessions of its programs.
# The last of the other lines is "done", or a file to touch after the sweep.
_WATCH = """
while IFS= read -r line; do
    case $line in +*) sessions=${line#+} ;; *) last=$line ;; esac
done
[ "$last" = done ] && exit
"$@" $sessions
[ -n "$last" ] && touch "$last"
"""

RUNNER = random.SystemRandom().randrange(1 << 20, 1 << 36)
"""This process's own number. Its marks are `marks_of(RUNNER)`."""
_serial = itertools.count(1)
_lock = threading.Lock()
_watcher: subprocess.Popen[bytes] | None = None
_families: dict[int, "Family"] = {}
"""Those of the programs that run now, by their marks."""


class Family:
    """A program's descendants, as far as repeated looks at the process table reveal them.

    A process belongs if its parent does, or if a member began its session. That covers process groups,
    which never span sessions, and it holds for orphans. It misses one whose parent both began a session
    and left it between two looks.
    """

    def __init__(self, sessions: dict[int, float], strangers: Collection[int] = ()) -> None:
        self.sessions = sessions
        """The id of each, and a time at which it was known to be ours."""
        self._members: set[int] = set()
        self._strangers = set(strangers)
        self._empty: set[int] = set()
        self._lock = threading.Lock()

    def look(self, also: Collection[int] = ()) -> set[int]:
        """The members as they are now. `also` holds processes that are known to belong."""
        with self._lock:
            pids = set(psutil.pids())
            self._members = (self._members & pids) | set(also)
            self._strangers &= pids
            newcomers = {pid: _parent(pid) for pid in pids - self._members - self._strangers}
            sessions = {id: seen for id, seen in self.sessions.items() if not _is_reused(id, seen)}
            while True:
                sessions = {pid: time.time() for pid in self._members if _session(pid) == pid} | sessions
                kin = {
                    pid
                    for pid, parent in newcomers.items()
                    if parent in self._members or _session(pid) in sessions
                }
                if kin <= self._members:
                    break
                self._members |= kin
            self._strangers |= newcomers.keys() - self._members
            # One that seems empty is kept for one more look: its last member may just have left a child.
            in_use = {_session(pid) for pid in self._members}
            self.sessions = {
                id: seen for id, seen in sessions.items() if id in in_use or id not in self._empty
            }
            self._empty = self.sessions.keys() - in_use
            return set(self._members)


def new_mark() -> int:
    tell_watcher(None)
    return RUNNER * _MARKS_PER_RUNNER + next(_serial) % _MARKS_PER_RUNNER


def marks_of(runner: int) -> range:
    return range(runner * _MARKS_PER_RUNNER, (runner + 1) * _MARKS_PER_RUNNER)


def marked(argv: list[str], mark: int) -> tuple[list[str], dict[str, str]]:
    """The command line and the variables that start `argv` with the mark."""
    if sys.platform == "linux":
        argv = ["bash", "-pc", f'ulimit -Sx {mark} 2>/dev/null; exec "$@"', "ralph", *argv]
    return argv, {f"RALPH_MARK_{RUNNER}": str(mark)}


def tell_watcher(stamp: Path | str | None) -> None:
    """Make sure that the watcher runs, and name the file that it should touch if the runner dies."""
    global _watcher
    with _lock:
        if _watcher is None:
            _watcher = subprocess.Popen(
                ["/bin/sh", "-c", _WATCH, "watcher", sys.executable, "-P", __file__, str(RUNNER)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                bufsize=0,
                start_new_session=True,
            )
            atexit.register(_dismiss_watcher, _watcher)
        if stamp is not None:
            _send(os.fsencode(stamp))


def _send(line: bytes) -> None:
    if _watcher and _watcher.stdin:
        with contextlib.suppress(OSError, ValueError):  # it has gone, or was dismissed
            _watcher.stdin.write(line + b"\n")


@contextlib.contextmanager
def following(pid: int, mark: int, older: Collection[int]) -> Iterator[None]:
    """For this long, `look` and `sweep` know the family of a program that leads a new session."""
    _families[mark] = Family({pid: time.time()}, set(older) - {pid})
    _send_sessions()
    try:
        yield
    finally:
        del _families[mark]
        _send_sessions()


def look(mark: int) -> None:
    """Note the program's new descendants. Call this often: only a living parent leads to its child."""
    family = _families[mark]
    before = family.sessions
    family.look()
    if family.sessions != before:
        _send_sessions()


def members(mark: int) -> set[int]:
    """The program and its descendants. Empty unless it runs now."""
    family = _families.get(mark)
    return family.look() if family else set()


def _send_sessions() -> None:
    with _lock:
        families = list(_families.values())
        words = [f"{id}:{seen:.0f}" for family in families for id, seen in family.sessions.items()]
        _send(f"+{' '.join(words)}".encode())


def _dismiss_watcher(watcher: subprocess.Popen[bytes]) -> None:
    sweep(marks_of(RUNNER), grace=0)
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        watcher.communicate(b"done\n", timeout=1)


def sweep(marks: range, older: Collection[int] = (), grace: float = _GRACE) -> None:
    """End those that bear one of the marks, and their kin: TERM, then KILL after `grace` seconds.

    `older` holds the ids of processes that ran before the mark was made; their environment is not read.
    """
    followed = [family for mark, family in _families.copy().items() if mark in marks]
    kin = Family({}, older)
    deadline = time.monotonic() + grace
    asked: set[int] = set()
    while True:
        ours = {pid for pid in psutil.pids() if _bears(pid, marks, read_environment=pid not in older)}
        ours = ours.union(*(family.look() for family in followed))
        if ours or asked:
            ours = kin.look(also=ours)
        found = [pid for pid in ours if pid != os.getpid() and _is_alive(pid)]
        if not found:
            return
        overdue = time.monotonic() - deadline
        for pid in found:
            with contextlib.suppress(OSError):
                if overdue >= 0:
                    os.kill(pid, signal.SIGKILL)
                elif pid not in asked:
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)  # one that is paused would not hear it
        if overdue > _GRACE:  # stuck in the kernel: nothing more can be done
            return
        asked.update(found)
        time.sleep(0.01)


def end_inside_out(pid: int) -> None:
    """Ask a process and its descendants to end, each once, and while its parent is still there to reap it.

    A second TERM would cut its clean-up short, and an orphaned zombie looks alive to a pid lock.
    """
    deadline = time.monotonic() + _GRACE
    with contextlib.suppress(psutil.Error):
        top = psutil.Process(pid)
        family = [top, *top.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.resume()
        for process in reversed(family):
            with contextlib.suppress(psutil.Error):
                process.terminate()
                process.wait(min(1, max(0, deadline - time.monotonic())))


def _bears(pid: int, marks: range, read_environment: bool) -> bool:
    """Whether this is a process, other than ours, with one of the marks."""
    try:
        found = sys.platform == "linux" and resource.prlimit(pid, _RLIMIT_LOCKS)[0] in marks
        if not found and read_environment:
            value = psutil.Process(pid).environ().get(f"RALPH_MARK_{marks.start // _MARKS_PER_RUNNER}", "")
            found = value.isdigit() and int(value) in marks
        return found and pid != os.getpid()
    except (OSError, psutil.Error):
        return False


def _is_alive(pid: int) -> bool:
    """One that we may not signal does not count, as there is no use in waiting for it."""
    try:
        os.kill(pid, 0)
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


def _parent(pid: int) -> int | None:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).ppid()
    return None


def _session(pid: int) -> int | None:
    with contextlib.suppress(OSError):
        return os.getsid(pid)
    return None


def _is_reused(session: int, seen: float) -> bool:
    """Whether the id has gone to another process, as it may have while the runner was suspended."""
    with contextlib.suppress(psutil.Error):
        return psutil.Process(session).create_time() > seen + _CLOCK_SLACK
    return False


if __name__ == "__main__":
    _marks = marks_of(int(sys.argv[1]))
    _pairs = (word.split(":") for word in sys.argv[2:])
    _families[_marks.start] = Family({int(id): float(seen) for id, seen in _pairs})
    sweep(_marks, grace=0.5)
