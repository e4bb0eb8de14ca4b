"""Tells apart the files that git ignores: the user's, the checks' output, and work that an agent hid."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ralph.project import file_kinds
from ralph.system import files


class IgnoredFiles:
    """Names are paths from the root, as `git status` gives them: a folder ends with a slash."""

    def __init__(self, root: Path, aside: Path, ignored_now: list[str]) -> None:
        self._root, self._aside = root, aside
        self._now = ignored_now
        self._before = set(ignored_now)
        self._built: set[str] = set()
        self._set_aside: list[str] = []

    @property
    def before(self) -> frozenset[str]:
        """What was ignored before the story began, such as .env. It is never committed, and never deleted."""
        return frozenset(self._before)

    def update(self, ignored_now: list[str]) -> None:
        self._now = ignored_now

    def is_work(self, path: str) -> bool:
        """Whether a file that git does not track could be part of the story."""
        folders = [path[: end + 1] for end, char in enumerate(path) if char == "/"]
        for name in (path, *folders):
            if name in self._before or name in self._built:
                return False
        return not file_kinds.is_never_committed(path)

    def hidden(self) -> list[str]:
        """Ignored files that have appeared since the story began, other than what is usually built."""
        found = []
        for path in filter(self._may_be_hidden_work, self._now):
            if path.endswith("/"):
                inside = [file for file in (self._root / path).rglob("*") if not file.is_dir()]
                found += [str(file.relative_to(self._root)) for file in inside]
            else:
                found.append(path)
        return [
            name
            for name in found
            if self._may_be_hidden_work(name) and "/.git/" not in name and os.path.lexists(self._root / name)
        ]

    def _may_be_hidden_work(self, path: str) -> bool:
        return self.is_work(path) and not file_kinds.is_built(path)

    @contextlib.contextmanager
    def without_hidden(self) -> Iterator[list[str]]:
        """Have the hidden files out of the way for a while. If ralph dies, the next run returns them."""
        self._set_aside = self.hidden()
        self.count_the_rest_as_built()
        try:
            for name in self._set_aside:
                files.move(self._root / name, self._aside / name)
                files.remove_with_empty_folders(self._root, name)
            yield self._set_aside
        finally:
            if self._set_aside:
                bring_back(self._aside, self._root)

    def count_as_the_users(self, names: Iterable[str]) -> None:
        self._before.update(names)

    def count_only_as_the_users(self, names: Iterable[str]) -> None:
        """After a crash, what is ignored now says nothing: the agent may have edited .gitignore."""
        self._before = set(names)

    def count_as_built(self, names: Iterable[str]) -> None:
        self._built.update(names)

    def count_the_rest_as_built(self) -> None:
        """Call this after the checks. Every ignored file but the agent's hidden work is then their output."""
        for path in self._now:
            if not any(name.startswith(path) for name in self._set_aside):
                self._built.add(path)

    def begin_next_story(self) -> None:
        """The story has passed without its hidden files, so they may stay, like all that was built."""
        self._before.update(self._set_aside, self._built)

    def forget_uncovered(self) -> bool:
        """Built files that git no longer ignores count as work again. Returns whether there were any."""
        uncovered = self._built.difference(self._now)
        self._built -= uncovered
        return bool(uncovered)


def bring_back(aside: Path, root: Path) -> None:
    for path in list(aside.rglob("*")):
        if path.is_symlink() or not path.is_dir():
            files.move(path, root / path.relative_to(aside))
    files.remove(aside)
