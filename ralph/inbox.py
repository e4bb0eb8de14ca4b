"""One run in a checkout at a time, and how other commands reach it: requests wait as files in its inbox."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ralph.errors import RalphError
from ralph.system import files

Kind = Literal["stop", "stop-now", "note", "story"]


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


class Inbox:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "inbox"
        self._lock = state_dir / "run.lock"
        self._owner = state_dir / "run.owner"

    @contextlib.contextmanager
    def own(self, command: str = "run") -> Iterator[None]:
        """Be the one command that may change this checkout. The system frees the lock if we die."""
        from filelock import FileLock, Timeout

        self._lock.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock)
        try:
            lock.acquire(timeout=0.3)  # long enough for `running` to let go
        except Timeout:
            raise RalphError(
                f"This checkout is in use by {self._who()}. Follow it with `ralph status --watch`, "
                "or end it with `ralph stop`."
            ) from None
        try:
            for path, _ in self.pending("stop") + self.pending("stop-now"):
                path.unlink(missing_ok=True)
            owner = Owner(command, os.getpid(), time.strftime("%Y-%m-%d %H:%M:%S"))
            files.write(self._owner, json.dumps(asdict(owner)).encode())
            yield
        finally:
            files.remove(self._owner)
            lock.release()

    def running(self) -> Owner | None:
        """The command that is at work in this checkout, if any."""
        if not self._owner.exists():
            return None
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._lock, timeout=0):
                return None
        except Timeout:
            return self._who()

    def post(self, kind: Kind, body: Any = None) -> None:
        """A note's body is its text; a story's is its object as prd.json spells it."""
        files.write(self._folder / f"{time.time_ns()}-{os.getpid()}.{kind}", json.dumps(body).encode())

    def pending(self, kind: Kind) -> list[tuple[Path, Any]]:
        """Requests, oldest first. Whoever has dealt with one deletes its file."""
        requests = []
        for path in sorted(self._folder.glob(f"*.{kind}")):
            with contextlib.suppress(OSError, ValueError):
                requests.append((path, json.loads(path.read_bytes())))
        return requests

    def _who(self) -> Owner:
        try:
            return Owner(**json.loads(files.read(self._owner) or b""))
        except (ValueError, TypeError):
            return Owner()
