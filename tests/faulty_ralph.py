"""The `ralph` command, with one fault at a chosen moment: faulty_ralph.py FAULT MOMENT ARGUMENT...

A moment is the number of times that ralph has started a program or written a file. With the fault "none",
the number of all moments is printed to stderr.
"""

import atexit
import contextlib
import errno
import os
import resource
import signal
import subprocess
import sys
import threading

from ralph.cli import main

fault, moment = sys.argv.pop(1), int(sys.argv.pop(1))
seen = 0
lock = threading.RLock()


def inject():
    kind, _, what = fault.partition(" ")
    if kind == "error":
        raise OSError(getattr(errno, what), os.strerror(getattr(errno, what)))
    if kind == "full":  # from now on no file can grow, for ralph or its children
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    if kind == "signal":
        os.kill(os.getpid(), getattr(signal, what))
    if kind == "person":
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(what, shell=True, capture_output=True, timeout=30)


def count(event, arguments):
    global seen
    writes = (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(arguments[0], int)
    )
    if writes or event in ("subprocess.Popen", "os.rename"):
        with lock:
            seen += 1
            if seen == moment:
                inject()


if fault == "none":
    atexit.register(lambda: print(seen, file=sys.stderr))
sys.addaudithook(count)
main()
