"""A throw-away double of a checkout, in which its work can be judged while the checkout is only read.

It begins as the checkout was before the work, and `bring_in_work` then does what the person or agent did.
"""

import contextlib
import filecmp
import os
from collections.abc import Callable, Collection
from pathlib import Path

from ralph.project.workspace.copying import Copier
from ralph.system import files
from ralph.system.git import Git, borrowing, checkouts, submodules

LARGEST_IGNORED = 500_000_000
"""In bytes, for each ignored file or folder. Installed packages do not count."""


class Replica:
    """`was_there` says which untracked paths are no part of the work, such as the user's .env.

    The work is read at once, and waits in `waiting_room`, so that later edits do not mix with it.
    `overlooked` are the files that the user has told git to overlook. None: all that are marked so now.
    """

    def __init__(
        self,
        source: Git,
        root: Path,
        waiting_room: Path,
        base: str | None,
        was_there: Callable[[str], bool],
        overlooked: Collection[str] | None = None,
    ) -> None:
        self.git, self._source = borrowing.borrow(source, root, base), source
        self._now, self._later = Copier(source.root, root, root), Copier(source.root, waiting_room, root)
        self._waiting: list[str] = []
        self._gone: list[str] = []
        self.too_large: list[str] = []
        """The ignored files and folders that it lacks."""

        status, (indexed, marked) = source.status(), source.indexed()
        in_base = self.git.indexed()[0]
        self._submodules = self._replicate_submodules(waiting_room.with_suffix(".sub"))
        users = in_base.intersection(marked if overlooked is None else overlooked)
        self._newly_marked = in_base.intersection(marked) - users
        self._staged = indexed - in_base - self._submodules.keys()
        for name in users:
            self.take_now(name)
        borrowing.overlook(self.git, users)

        repositories = [name for name in status.untracked if name.endswith("/")]
        for name in (*status.ignored, *repositories):
            if name not in in_base:
                self._take_ignored(name, was_there(name))
        new = set(status.untracked).difference(repositories) | self._staged
        for name in sorted((in_base | new) - users - self._submodules.keys()):
            if name not in in_base and name not in self._staged and was_there(name):
                self._now.untracked(name)
            else:
                self._take_if_changed(name)

    def take_now(self, name: str) -> None:
        """Have this file as the checkout has it, before the work."""
        if _is_a_file(self._source.root, name):
            self._now.tracked(name)
        elif _is_a_file(self.git.root, name):
            files.remove(self.git.root / name)

    def bring_in_work(self) -> None:
        root = self.git.root
        for name in self._gone:
            if _is_a_file(root, name):
                files.remove_with_empty_folders(root, name)
        for name in self._waiting:
            if os.path.lexists(self._later.target / name):
                files.move(self._later.target / name, self._now.place_for(name))
        if forced := self.git.ignored(self._staged) if self._staged else []:  # by `git add -f`
            self.git.stage(forced)
        borrowing.overlook(self.git, self._newly_marked)
        for replica in self._submodules.values():
            replica.bring_in_work()

    def _take_ignored(self, name: str, was_there: bool) -> None:
        if self._now.is_larger(name, LARGEST_IGNORED):
            self.too_large.append(name)
        elif was_there:
            self._now.untracked(name)
        else:
            self._later.untracked(name)
            self._waiting.append(name.rstrip("/"))

    def _take_if_changed(self, name: str) -> None:
        if not _is_a_file(self._source.root, name):
            self._gone.append(name)
        elif not _are_alike(self._source.root / name, self.git.root / name):
            self._later.tracked(name)
            self._waiting.append(name)

    def _replicate_submodules(self, room: Path) -> dict[str, "Replica"]:
        replicas = {}
        for number, path in enumerate(submodules.declared(self._source)):
            if inner := checkouts.repository_at(self._source.root / path):
                place, commit = self.git.root / path, inner.resolve("HEAD")
                replicas[path] = Replica(inner, place, room / str(number), commit, lambda _: True)
        return replicas


def _is_a_file(root: Path, name: str) -> bool:
    """As git sees it: a link is one, and what lies behind a link is not."""
    path = root / name
    return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent


def _are_alike(one: Path, other: Path) -> bool:
    with contextlib.suppress(OSError):
        if one.is_symlink() or other.is_symlink():
            return one.readlink() == other.readlink()
        same_mode = one.stat().st_mode & 0o100 == other.stat().st_mode & 0o100
        return same_mode and filecmp.cmp(one, other, shallow=False)
    return False
