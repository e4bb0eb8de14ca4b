"""The lock that lets one command at a time change a checkout."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ralph.model.errors import RalphError
from ralph.project.inbox import Inbox
from ralph.system import files


@dataclass(frozen=True)
class Owner:
    """The command that holds a checkout's lock. Its fields are None if its record cannot be read."""

    command: str | None = None
    pid: int | None = None
    since: str | None = None

    def __str__(self) -> str:
        if self.command is None:
            return "another run"
        return f"`ralph {self.command}` (pid {self.pid}, started {self.since})"


def evolves_folder(state_dir: Path) -> Path:
    """Each evolve has a folder here with its own lock and inbox, as it leaves the checkout free for a run."""
    return state_dir / "evolving"


class CheckoutLock:
    def __init__(self, state_dir: Path) -> None:
        self._lock = state_dir / "run.lock"
        self._owner = state_dir / "run.owner"
        self._inbox = Inbox(state_dir)

    @contextlib.contextmanager
    def held(self, command: str = "run") -> Iterator[None]:
        """Be the one command that may change this checkout. The system frees the lock if we die."""
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock)
        try:
            lock.acquire(timeout=0.3)  # long enough for `owner` to let go
        except Timeout:
            raise RalphError(
                f"This checkout is in use by {self._who()}. Follow it with `ralph status --watch`, "
                "or end it with `ralph stop`."
            ) from None
        try:
            # A request to stop that is still there was meant for an earlier run.
            for path, _ in self._inbox.pending("stop") + self._inbox.pending("stop-now"):
                path.unlink(missing_ok=True)
            owner = Owner(command, os.getpid(), time.strftime("%Y-%m-%d %H:%M:%S"))
            files.write(self._owner, json.dumps(asdict(owner)).encode())
            yield
        finally:
            files.remove(self._owner)
            lock.release()

    def owner(self) -> Owner | None:
        """The command that is at work in this checkout, if any."""
        if not self._owner.exists():
            return None
        try:
            with FileLock(self._lock, timeout=0):
                return None
        except Timeout:
            return self._who()

    def _who(self) -> Owner:
        try:
            return Owner(**json.loads(files.read(self._owner) or b""))
        except (ValueError, TypeError):
            return Owner()
