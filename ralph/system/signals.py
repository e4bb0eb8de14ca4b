"""Turns signals into an orderly stop. A second Ctrl-C is immediate: the next run cleans up after it."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from types import FrameType

from ralph.model.ending import EXIT_CODES, RUN_AGAIN, Ending, StopReason
from ralph.system.process import Cancel

_REASONS: dict[int, StopReason] = {
    signal.SIGINT: "interrupted",
    signal.SIGTERM: "terminated",
    signal.SIGHUP: "hangup",
}
_TICK = 0.2
_SHOW_CURSOR = b"\x1b[?25h\n"


class Signals:
    def __init__(self) -> None:
        self.cancel = Cancel()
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
        try:
            yield self.cancel
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        """A question at the terminal waits for ever, so a timer breaks into it if the run is cancelled."""
        before = signal.signal(signal.SIGALRM, lambda *_: self.cancel.check())
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self._signalled and number == signal.SIGINT:
            if os.isatty(1):
                os.write(1, _SHOW_CURSOR)
            os._exit(EXIT_CODES["interrupted"])
        self._signalled = True
        self.cancel.set(Ending(_REASONS[number], f"Stopped by {signal.Signals(number).name}.", RUN_AGAIN))
