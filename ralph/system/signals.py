"""Turns signals into an orderly stop.

A second Ctrl-C is immediate, and so is the end of a stop that goes unheard. The next run tidies up.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn

from ralph.model.ending import EXIT_CODES, RUN_AGAIN, Ending, StopReason
from ralph.system.cancel import Cancel
from ralph.system.git import waiting

_TIME_TO_OBEY = 60.0
"""Seconds from a cancel until the process exits, whatever it is stuck in: a dead network disk, say."""

_REASONS: dict[int, StopReason] = {
    signal.SIGINT: "interrupted",
    signal.SIGTERM: "terminated",
    signal.SIGHUP: "hangup",
}
_TICK = 0.2
_SHOW_CURSOR = b"\x1b[?25h\n"


class _ProcessCancel(Cancel):
    def insist(self, ending: Ending) -> None:
        problem = "ralph could not tidy up in time. The files stay as they are, and the next run tidies up."
        waiting.end_all()
        _exit(ending.exit_code, f"error: {ending.message} {problem}\n")


class Unheard:
    """Insists on a cancel that is not obeyed. A while under Ctrl-Z does not count."""

    def __init__(self) -> None:
        self._seconds, self._looked_at = 0.0, time.monotonic()

    def look_at(self, cancel: Cancel) -> None:
        before, self._looked_at = self._looked_at, time.monotonic()
        if ending := cancel.ending:
            self._seconds += min(self._looked_at - before, 1)
            if self._seconds > _TIME_TO_OBEY:
                cancel.insist(ending)


class Signals:
    def __init__(self) -> None:
        self.cancel: Cancel = _ProcessCancel()
        self._signalled = False

    @contextlib.contextmanager
    def handled(self) -> Iterator[Cancel]:
        """Only the main thread can handle signals, and under nohup a hang-up stays ignored."""
        numbers = list(_REASONS)
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            numbers.remove(signal.SIGHUP)
        before = {}
        if threading.current_thread() is threading.main_thread():
            before = {number: signal.signal(number, self._handle) for number in numbers}
        over = threading.Event()
        threading.Thread(target=self._see_that_it_ends, args=(over,), name="signals", daemon=True).start()
        try:
            with self.cancel.as_current():
                yield self.cancel
        finally:
            over.set()
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        """A question at the terminal waits for ever, so a timer breaks into it if the run is cancelled."""
        cancel = Cancel.current()
        before = signal.signal(signal.SIGALRM, lambda *_: cancel.check())
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self._signalled and number == signal.SIGINT:
            _exit(EXIT_CODES["interrupted"])
        self._signalled = True
        self.cancel.set(Ending(_REASONS[number], f"Stopped by {signal.Signals(number).name}.", RUN_AGAIN))

    def _see_that_it_ends(self, over: threading.Event) -> None:
        unheard = Unheard()
        while not over.wait(_TICK):
            unheard.look_at(self.cancel)


def _exit(code: int, message: str = "") -> NoReturn:
    """At once. The last words are written by a thread, as the terminal may be what is stuck."""

    def last_words() -> None:
        with contextlib.suppress(OSError):
            if os.isatty(1):
                os.write(1, _SHOW_CURSOR)
            os.write(2, message.encode(sys.getfilesystemencoding(), "replace"))

    thread = threading.Thread(target=last_words, daemon=True)
    thread.start()
    thread.join(_TICK)
    os._exit(code)
