"""Has files out of the working tree for a while, and brings them back however ralph ends."""

import contextlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.system import files

# Waits for ralph's pipe to close. If ralph was not killed, the folder is gone by then.
_WATCH = 'read -r _; cp -RPpn "$1/." "$2"'


@dataclass(frozen=True)
class SetAside:
    root: Path
    folder: Path
    """Holds them meanwhile."""

    @contextlib.contextmanager
    def without(self, names: Iterable[str]) -> Iterator[None]:
        """A file that cannot be moved stays, such as one that a sandbox has mounted."""
        with subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "watcher", self.folder, self.root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        ):
            try:
                for name in names:
                    with contextlib.suppress(OSError):
                        files.move(self.root / name, self.folder / name)
                yield
            finally:
                self.bring_back()

    def bring_back(self) -> None:
        """What a person has saved in a file's place meanwhile stays."""
        for path in list(self.folder.rglob("*")):
            place = self.root / path.relative_to(self.folder)
            if (path.is_symlink() or not path.is_dir()) and not os.path.lexists(place):
                files.move(path, place)
        files.remove(self.folder)
