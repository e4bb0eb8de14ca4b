"""Has a file hold other contents for a while, and puts it back however ralph ends.

git never sees those contents, so they can reach no commit, no parked work and no backup.
"""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.project.workspace import attic
from ralph.system import files
from ralph.system.git import Git

# Waits for ralph's pipe to close. If ralph was not killed, the file is back by then.
_WATCH = 'read -r _; cmp -s "$1/contents" "$2" && cp -f "$1/original" "$2"'


@dataclass(frozen=True)
class StandIn:
    """`note` is a folder of ralph's. It says meanwhile which file is replaced, and holds both versions."""

    git: Git
    note: Path
    warn: Callable[[str], None]

    @contextlib.contextmanager
    def replacing(self, name: str, contents: bytes) -> Iterator[None]:
        path = self.git.root / name
        original = path.read_bytes()
        files.write(self.note / "original", original)
        files.write(self.note / "contents", contents)
        files.write(self.note / "name", os.fsencode(name))
        with subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "watcher", self.note, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        ):
            try:
                files.write(path, contents)
                yield
            finally:
                if files.read(path) not in (contents, original, None):
                    self._keep_edit(name)
                files.write(path, original)
                files.remove(self.note)

    def recover(self) -> None:
        """After a crash that took the watcher too, such as a power cut."""
        if name := files.read(self.note / "name"):
            path, original = self.git.root / os.fsdecode(name), files.read(self.note / "original")
            if original is not None and files.read(path) == files.read(self.note / "contents"):
                files.write(path, original)
        files.remove(self.note)

    def _keep_edit(self, name: str) -> None:
        place = attic.new_place(self.git, name)
        files.write(place, files.read(self.git.root / name))
        self.warn(f"{name} was edited while ralph had emptied a function in it. That version is at {place}")
