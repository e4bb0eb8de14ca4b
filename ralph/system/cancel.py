"""Stopping whatever runs or waits, from another thread or a signal handler."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

from ralph.model.ending import Ending, Halt

TICK = 0.05
"""The seconds between two looks at whether to stop."""

_current: ContextVar["Cancel"] = ContextVar("cancel")


class Cancel:
    """Tells whatever runs or waits to stop now, by making it raise Halt. Safe to set in a signal handler."""

    def __init__(self, parent: "Cancel | None" = None) -> None:
        self._parent = parent
        self._ending: Ending | None = None
        self._wish: Ending | None = None

    def set(self, ending: Ending) -> None:
        """The first ending stands."""
        if self._ending is None:
            self._ending = ending

    @property
    def ending(self) -> Ending | None:
        """What this or its parent has been set to."""
        return (self._parent and self._parent.ending) or self._ending

    def check(self) -> None:
        """Raise Halt if this or its parent has been set."""
        if ending := self.ending:
            raise Halt(ending)

    def sleep(self, seconds: float) -> None:
        end = time.time() + seconds  # the wall clock goes on while a laptop sleeps
        while (left := end - time.time()) > 0:
            self.check()
            time.sleep(min(left, TICK))

    def ask(self, ending: Ending) -> None:
        """Less than `set`: work may go on to its end, but what is only waiting should give up."""
        self._wish = ending

    @property
    def wish(self) -> Ending | None:
        """What this or its parent has been asked."""
        return (self._parent and self._parent.wish) or self._wish

    def insist(self, ending: Ending) -> None:
        """The ending has gone unheard for too long. Only whoever owns the process can do more than wait."""
        if self._parent:
            self._parent.insist(ending)

    # git is called from everywhere, so it is not handed a Cancel. It asks for that of its thread.

    @staticmethod
    def current() -> "Cancel":
        return _current.get(None) or Cancel()

    @contextlib.contextmanager
    def as_current(self) -> Iterator["Cancel"]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def make_current(self) -> None:
        """For the rest of this thread's life. It suits a thread pool's `initializer`."""
        _current.set(self)


class Delayed(Cancel):
    """Follows its parent only after some seconds, for what is worth doing even as a run is cut short."""

    def __init__(self, parent: Cancel, seconds: float) -> None:
        super().__init__(parent)
        self._seconds = seconds
        self._due: float | None = None

    @property
    def ending(self) -> Ending | None:
        ending = super().ending
        if ending is None:
            return None
        self._due = self._due or time.monotonic() + self._seconds
        return ending if time.monotonic() >= self._due else None
