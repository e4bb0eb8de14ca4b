"""Upper and lower case in names. Where the disk ignores it, `git status` misses some renames."""

import functools
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ralph.system import files
from ralph.system.git import Git, Status


class Spelling:
    """`git` has ralph's index, and `user_git` the usual one."""

    def __init__(self, git: Git, user_git: Git) -> None:
        self._git, self._user_git = git, user_git
        self._git_ignores_case = git.ignores_case()
        self._matters = self._git_ignores_case or os.path.lexists(git.root / ".GIT")
        self.accepted: dict[str, str] = {}
        """Names on the disk that differ from those in the index through no story's doing, with the latter."""

    def accept(self, status: Status | None = None) -> None:
        """Whatever is spelled otherwise on the disk now is no rename."""
        if self._matters:
            self.accepted = self._twins(status or self._git.status())

    def correct(self, status: Status) -> list[str]:
        """Make the status tell of renames. Returns the old names, which git would still find on the disk."""
        if not self._matters:
            return []
        twins, disk = self._twins(status), _Disk(self._git.root)
        kept = {name for name, old in twins.items() if self.accepted.get(name) == old}
        if kept:
            kept -= self._user_git.indexed()[0]  # less those that `git mv` has made real renames
        renamed = {name: old for name, old in twins.items() if name not in kept}
        gone = {old for old in renamed.values() if not disk.has(old)}
        status.untracked = self._in_known_folders([name for name in status.untracked if name not in twins])
        status.untracked += renamed
        left_out = gone | self._overwritten(status.changed, disk)
        status.changed = [name for name in status.changed if name not in left_out]
        return sorted(gone)

    def remove(self, gone: list[str], coming: list[str]) -> None:
        """Remove files, so that others can be written with their own spelling, and that of their folders."""
        root = self._git.root
        successors = {_folded(name): name for name in coming} if self._matters else {}
        renamed = []
        for name in gone:
            successor = successors.get(_folded(name))
            if successor and os.path.lexists(root / successor):
                renamed.append(successor)
            else:
                files.remove_with_empty_folders(root, name)
        left = {_folded(name) for name in _folders(gone)} if self._matters else set()
        for name in _folders(coming):
            if _folded(name) in left and (root / name).is_dir():
                _respell(root / name)
        for name in renamed:  # by its new name, which a disk that caches names would otherwise still find
            files.remove(root / name)

    def _twins(self, status: Status) -> dict[str, str]:
        """Files on the disk that the index has under another spelling, with that spelling."""
        untracked = self._git.untracked_minding_case() if self._git_ignores_case else status.untracked
        if not untracked:
            return {}
        tracked = {_folded(name): name for name in self._git.indexed()[0]}
        return {name: tracked[_folded(name)] for name in untracked if _folded(name) in tracked}

    def _in_known_folders(self, names: list[str]) -> list[str]:
        """A new file in `Src/`, which the index knows as `src/`, must not give the commit both folders."""
        known: dict[str, str] = {}
        for on_disk, in_index in self.accepted.items():
            known.update(zip(_folders([on_disk]), _folders([in_index]), strict=True))
        respelled = []
        for name in names:
            folder = next((folder for folder in reversed(_folders([name])) if folder in known), "")
            respelled.append(known.get(folder, "") + name.removeprefix(folder))
            if respelled[-1] != name:
                self.accepted[name] = respelled[-1]
        return respelled

    def _overwritten(self, changed: list[str], disk: "_Disk") -> set[str]:
        """Of `README` and `readme`, such a disk holds only one. git calls the other modified."""
        root = self._git.root
        absent = [name for name in changed if os.path.lexists(root / name) and not disk.has(name)]
        if not absent:
            return set()
        wanted = {_folded(name) for name in absent}
        others = self._git.indexed()[0].difference(absent)
        held = {_folded(name) for name in others if _folded(name) in wanted and disk.has(name)}
        return {name for name in absent if _folded(name) in held}


class _Disk:
    """The names that folders list, as opposed to those that they answer to."""

    def __init__(self, root: Path) -> None:
        self._root, self._listing = root, functools.cache(_listing)

    def has(self, name: str) -> bool:
        folder = self._root
        for part in Path(name).parts:
            if _composed(part) not in self._listing(folder):
                return False
            folder /= part
        return True


def _respell(folder: Path) -> None:
    """In two steps, as some disks do nothing if both names mean the same folder."""
    if _composed(folder.name) not in _listing(folder.parent):
        folder.rename(folder.with_name(f".ralph-{os.urandom(4).hex()}")).rename(folder)


def _listing(folder: Path) -> set[str]:
    return {_composed(path.name) for path in folder.iterdir()} if folder.is_dir() else set()


def _folders(paths: Iterable[str]) -> list[str]:
    """Each with its slash, the outer ones first."""
    folders = (path[: end + 1] for path in paths for end, char in enumerate(path) if char == "/")
    return list(dict.fromkeys(folders))


def _composed(name: str) -> str:
    """macOS may list an accented letter as two characters, where git has one."""
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(name).lower()
