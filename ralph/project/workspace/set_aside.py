"""Has files out of the working tree for a while, and brings them back however ralph ends."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.project.workspace import attic
from ralph.system import files
from ralph.system.git import Git

# Waits for ralph's pipe to close. If ralph was not killed, the folder is gone by then.
_WATCH = 'read -r _; cp -RPpn "$1/." "$2"'


@dataclass(frozen=True)
class SetAside:
    git: Git
    folder: Path
    """Holds them meanwhile."""
    warn: Callable[[str], None]

    @contextlib.contextmanager
    def without(self, names: Iterable[str]) -> Iterator[None]:
        """A file that cannot be moved stays, such as one that a sandbox has mounted."""
        moved = []
        with subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "watcher", self.folder, self.git.root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        ):
            try:
                for name in names:
                    with contextlib.suppress(OSError):
                        files.move(self.git.root / name, self.folder / name)
                        moved.append(name)
                yield
            finally:
                for name in moved:
                    self._make_room_for(name)
                self.bring_back()

    def _make_room_for(self, name: str) -> None:
        if os.path.lexists(self.git.root / name):
            place = attic.new_place(self.git, name)
            files.move(self.git.root / name, place)
            self.warn(f"{name} was written while ralph had it out of the way. That version is at {place}")

    def bring_back(self) -> None:
        """After a crash, a file may be back already, and a person may have edited it. That one stays."""
        for path in list(self.folder.rglob("*")):
            place = self.git.root / path.relative_to(self.folder)
            if (path.is_symlink() or not path.is_dir()) and not os.path.lexists(place):
                files.move(path, place)
        files.remove(self.folder)
