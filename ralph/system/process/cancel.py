"""Stopping whatever runs or waits, from another thread or a signal handler."""

import time

from ralph.model.ending import Ending, Halt

TICK = 0.05
"""The seconds between two looks at whether to stop."""


class Cancel:
    """Tells whatever runs or waits to stop now, by making it raise Halt. Safe to set in a signal handler."""

    def __init__(self, parent: "Cancel | None" = None) -> None:
        self._parent = parent
        self._ending: Ending | None = None

    def set(self, ending: Ending) -> None:
        """The first ending stands."""
        if self._ending is None:
            self._ending = ending

    def check(self) -> None:
        """Raise Halt if this or its parent has been set."""
        if self._parent:
            self._parent.check()
        if self._ending:
            raise Halt(self._ending)

    def sleep(self, seconds: float) -> None:
        end = time.time() + seconds  # the wall clock goes on while a laptop sleeps
        while (left := end - time.time()) > 0:
            self.check()
            time.sleep(min(left, TICK))
