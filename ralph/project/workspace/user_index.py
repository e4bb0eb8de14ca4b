"""git's usual index, which the user and the agent see. ralph only ever copies its own index over it."""

import contextlib
import shutil
import time
from pathlib import Path

from ralph.system.git import Git, variables

_PATIENCE = 2  # seconds. An editor holds the lock for a moment; a killed agent leaves it for ever


class UserIndex:
    def __init__(self, user_git: Git, ralphs_index: Path) -> None:
        self._source, self._path = ralphs_index, user_git.git_dir / "index"
        self._lock = self._path.with_name("index.lock")
        self._synced = self._stamp()

    @property
    def was_touched(self) -> bool:
        """Whether anybody else has written it since the last `sync`."""
        return self._stamp() != self._synced

    def wait_until_free(self) -> None:
        """Let somebody's git command finish."""
        deadline = time.monotonic() + _PATIENCE
        while self._lock.exists() and time.monotonic() < deadline:
            time.sleep(0.02)

    def sync(self, source: Path | None = None) -> None:
        """`source` is another index to copy, in place of ralph's."""
        if variables.is_callers_index(self._lock):  # ralph runs in a hook of `git commit -a`
            return
        self.wait_until_free()
        try:
            shutil.copy2(source or self._source, self._lock)
            self._lock.replace(self._path)
        finally:
            self._lock.unlink(missing_ok=True)
        self._synced = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        with contextlib.suppress(FileNotFoundError):
            stat = self._path.stat()
            return stat.st_ino, stat.st_ctime_ns
        return None
