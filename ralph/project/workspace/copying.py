"""Copies files from a checkout to a replica, so that nothing there leads back to the checkout's code."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.project.languages.support import installed
from ralph.system import files

_LARGEST_SCRIPT = 1 << 20


@dataclass(frozen=True)
class Copier:
    """Reads below `source`, and writes below `target`. The files are meant to end up below `home`.

    A file that vanishes meanwhile is left out, as somebody may be at work in the source.
    """

    source: Path
    target: Path
    home: Path

    def tracked(self, name: str) -> None:
        """One file or link, exactly as it is."""
        path, copy = self.source / name, self.place_for(name)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(path, copy, follow_symlinks=False)

    def untracked(self, name: str) -> None:
        """A file or a folder that git does not hold, such as .env or node_modules."""
        name = name.rstrip("/")
        self.place_for(name)
        for each, found in self._walk(name):
            path, copy = self.source / each, self.target / each
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if stat.S_ISDIR(found.st_mode):
                    copy.mkdir()
                elif stat.S_ISLNK(found.st_mode):
                    copy.symlink_to(self._destination(path))
                elif stat.S_ISREG(found.st_mode):
                    self._file(each, found.st_size)

    def is_larger(self, name: str, limit: int) -> bool:
        """Whether `untracked` would write more bytes than this. Each file counts as at least one block."""
        for _, found in self._walk(name.rstrip("/"), packages=False):
            limit -= max(found.st_size, 4096)
            if limit < 0:
                return True
        return False

    def place_for(self, name: str) -> Path:
        """Free, and in real folders: nothing is ever written through a link."""
        for parent in reversed(Path(name).parents[:-1]):
            folder = self.target / parent
            if folder.is_symlink() or not folder.is_dir():
                files.remove(folder)
                folder.mkdir(parents=True)
        self.target.mkdir(parents=True, exist_ok=True)
        files.remove(self.target / name)
        return self.target / name

    def _walk(self, top: str, *, packages: bool = True) -> Iterator[tuple[str, os.stat_result]]:
        """Each folder comes before what it holds."""
        pending = [top]
        while pending:
            name = pending.pop()
            leaf = name.rpartition("/")[2]
            if leaf == "__pycache__" or (leaf in installed.PACKAGE_FOLDERS and not packages):
                continue
            try:
                found = (self.source / name).lstat()
                inside = os.listdir(self.source / name) if stat.S_ISDIR(found.st_mode) else []  # noqa: PTH208
            except OSError:
                continue
            yield name, found
            pending += [f"{name}/{each}" for each in inside]

    def _destination(self, link: Path) -> Path:
        """A link within the checkout stays within the replica, and one that leaves it leads where it did."""
        written = link.readlink()
        meant = Path(os.path.normpath(link.parent / written))
        if not meant.is_relative_to(self.source):
            return meant
        return self.home / meant.relative_to(self.source) if written.is_absolute() else written

    def _file(self, name: str, size: int) -> None:
        path, copy = self.source / name, self.target / name
        if size < _LARGEST_SCRIPT and installed.may_name_the_checkout(name, path):
            copy.write_bytes(path.read_bytes().replace(bytes(self.source), bytes(self.home)))
            shutil.copymode(path, copy)
            return
        if installed.is_in_a_package(name):
            with contextlib.suppress(OSError):  # another disk, or another mount of the sandbox
                copy.hardlink_to(path)
                return
        shutil.copy2(path, copy)
