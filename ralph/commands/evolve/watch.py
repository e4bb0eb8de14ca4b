"""How --max-time and `ralph stop` reach an evolve, in any of its phases."""

import contextlib
import os
from collections.abc import Iterator

from ralph.model.budget import Budget, limit_reached
from ralph.model.ending import Ending
from ralph.model.text import duration
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock, evolves_folder
from ralph.runner.loop import STOPPED
from ralph.runner.watchdog import STOPPED_NOW, repeating
from ralph.system import files
from ralph.system.cancel import Cancel
from ralph.system.signals import Unheard


class Watch:
    """Sets `cancel`. A plain stop lets the replay in hand come to its end."""

    def __init__(self, project: Project, seconds: float, budget: Budget, parent: Cancel) -> None:
        self.cancel = Cancel(parent)
        self._folder = evolves_folder(project.state_dir) / str(os.getpid())
        self._seconds, self._budget = seconds, budget
        self._is_replaying = False
        self._unheard = Unheard()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            with CheckoutLock(self._folder).held("evolve"), self.cancel.as_current(), repeating(self._look):
                yield
        finally:
            files.remove(self._folder)

    @contextlib.contextmanager
    def replaying(self) -> Iterator[None]:
        """Meanwhile the replay's own watchdog decides what a plain stop cuts short."""
        self._is_replaying = True
        try:
            yield
        finally:
            self._is_replaying = False
            if wish := self.cancel.wish:
                self.cancel.set(wish)

    def _look(self) -> None:
        if ending := self._reason_to_cancel():
            self.cancel.set(ending)
        self._unheard.look_at(self.cancel)

    def _reason_to_cancel(self) -> Ending | None:
        inbox = Inbox(self._folder)
        if self._budget.seconds_left() <= 0:
            return limit_reached("time", duration(self._seconds))
        if inbox.pending("stop-now"):
            return STOPPED_NOW
        if inbox.pending("stop"):
            self.cancel.ask(STOPPED)
            return None if self._is_replaying else STOPPED
        return None
