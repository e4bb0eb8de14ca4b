"""Marks every process that ralph starts, so that all its descendants can be found and ended.

A process group is not enough: agents start their commands in new sessions. So a mark is inherited in two
ways: through the environment, and on Linux through the limit on file locks, which the kernel has long
ignored and which survives `env -i`. A watcher ends all marked processes if the runner is killed.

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
from collections.abc import Collection
from pathlib import Path

import psutil

_RLIMIT_LOCKS = 10  # the `resource` module has no name for it
_MARKS_PER_RUNNER = 1 << 24
_GRACE = 3.0
# Waits for the runner's pipe to close. Its last line is "done", or a file to touch after the sweep.
_WATCH = """
while IFS= read -r line; do last=$line; done
[ "$last" = done ] && exit
"$@"
[ -n "$last" ] && touch "$last"
"""

RUNNER = random.SystemRandom().randrange(1 << 20, 1 << 36)
"""This process's own number. Its marks are `marks_of(RUNNER)`."""
_serial = itertools.count(1)
_lock = threading.Lock()
_watcher: subprocess.Popen[bytes] | None = None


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
        if stamp is not None and _watcher.stdin:
            with contextlib.suppress(OSError):
                _watcher.stdin.write(os.fsencode(stamp) + b"\n")


def _dismiss_watcher(watcher: subprocess.Popen[bytes]) -> None:
    sweep(marks_of(RUNNER), grace=0)
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        watcher.communicate(b"done\n", timeout=1)


def sweep(marks: range, older: Collection[int] = (), grace: float = _GRACE) -> None:
    """End every process that bears one of the marks: TERM, then KILL once `grace` seconds have passed.

    `older` holds the ids of processes that ran before the mark was made; their environment is not read.
    """
    deadline = time.monotonic() + grace
    asked: set[int] = set()
    while True:
        found = [pid for pid in psutil.pids() if _bears(pid, marks, read_environment=pid not in older)]
        if not found:
            return
        overdue = time.monotonic() - deadline
        for pid in found:
            with contextlib.suppress(OSError):
                if overdue >= 0:
                    os.kill(pid, signal.SIGKILL)
                elif pid not in asked:
                    os.kill(pid, signal.SIGTERM)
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
        for process in reversed([top, *top.children(recursive=True)]):
            with contextlib.suppress(psutil.Error):
                process.terminate()
                process.wait(min(1, max(0, deadline - time.monotonic())))


def _bears(pid: int, marks: range, read_environment: bool) -> bool:
    """Whether this is a living process, other than ours, with one of the marks."""
    try:
        found = sys.platform == "linux" and resource.prlimit(pid, _RLIMIT_LOCKS)[0] in marks
        if not found and read_environment:
            value = psutil.Process(pid).environ().get(f"RALPH_MARK_{marks.start // _MARKS_PER_RUNNER}", "")
            found = value.isdigit() and int(value) in marks
        return found and pid != os.getpid() and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False


if __name__ == "__main__":
    sweep(marks_of(int(sys.argv[1])), grace=0.5)
