"""Tells apart the files that git ignores: the user's, the checks' output, and work that an agent hid."""

import contextlib
import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from ralph.project import file_kinds
from ralph.project.workspace import virtual_envs
from ralph.project.workspace.other_repositories import is_repository
from ralph.system import files
from ralph.system.git import Git, Status


class IgnoredFiles:
    """Names are paths from the root, as `git status` gives them: a folder ends with a slash."""

    def __init__(self, git: Git, aside: Path, status: Status) -> None:
        self._git, self._root, self._aside = git, git.root, aside
        self.update(status)
        self._before = set(self._now)
        self._built: set[str] = set()
        self._set_aside: list[str] = []
        self._repositories: list[str] = []
        """Those that were new when the checks last began."""

    @property
    def before(self) -> frozenset[str]:
        """What was ignored before the story began, such as .env. It is never committed, and never deleted."""
        return frozenset(self._before)

    @property
    def not_work(self) -> frozenset[str]:
        """That, and what has been built since."""
        return frozenset(self._before | self._built)

    def update(self, status: Status) -> None:
        """Another repository counts as ignored even if it is not, as no commit can hold it either."""
        self._unignored_repositories = {path for path in status.untracked if path.endswith("/")}
        self._now = [*status.ignored, *self._unignored_repositories]
        self._environments = virtual_envs.among(self._git, status.untracked + status.ignored)

    def is_work(self, path: str) -> bool:
        """Whether a file that git does not track could be part of the story."""
        if is_within(path, self._before, self._built, self._environments):
            return False
        return not file_kinds.is_never_committed(path)

    def hidden(self) -> list[str]:
        """Ignored files that have appeared since the story began, other than what is usually built."""
        return [path for path in self._appeared() if not path.endswith("/")]

    def new_repositories(self) -> list[str]:
        """Repositories and worktrees that have appeared since the story began, ignored or not."""
        return sorted(path for path in self._appeared() if path.endswith("/"))

    def sources_written_since(self, moment: float) -> list[str]:
        """The ignored code that a build has written, other than in dependencies and caches."""
        return [path for path in self.written_since(moment, self._now) if file_kinds.is_source(path)]

    def written_since(self, moment: float, among: Iterable[str]) -> list[str]:
        """Which of these files, and of those in these folders. Dependencies and caches are left out."""
        pending, written = list(among), []
        while pending:
            path = pending.pop()
            if file_kinds.is_never_committed(path) or is_within(path, self._environments):
                continue
            if path.endswith("/"):
                pending += _listing(self._root / path, path)
            elif files.changed_since(self._root / path, moment):
                written.append(path)
        return written

    def _appeared(self) -> Iterator[str]:
        """Files, and repositories as a whole."""
        pending = [path for path in reversed(self._now) if self.is_work(path)]
        while pending:
            path = pending.pop()
            if path not in self._unignored_repositories and not self._may_be_hidden_work(path):
                continue
            place = self._root / path
            if not os.path.lexists(place):
                continue
            if not path.endswith("/") or is_repository(place):
                yield path
            else:
                self._environments |= virtual_envs.parts(self._git, path)
                pending += _listing(place, path)

    def _may_be_hidden_work(self, path: str) -> bool:
        return self.is_work(path) and not file_kinds.is_built(path)

    @contextlib.contextmanager
    def without_hidden(self) -> Iterator[list[str]]:
        """Have the hidden files out of the way for a while. If ralph dies, the next run returns them."""
        appeared = list(self._appeared())
        self._set_aside = [path for path in appeared if not path.endswith("/")]
        self._repositories = [path for path in appeared if path.endswith("/")]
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
        agents = {name for path in self._set_aside + self._repositories for name in _with_folders(path)}
        self._built.update(path for path in self._now if path not in agents)

    def begin_next_story(self) -> None:
        """The story has passed without its hidden files, so they may stay, like all that was built."""
        self._before.update(self._set_aside, self._repositories, self._built)

    def forget_uncovered(self) -> bool:
        """Built files that git no longer ignores count as work again. Returns whether there were any."""
        uncovered = self._built.difference(self._now)
        self._built -= uncovered
        return bool(uncovered)


def is_within(path: str, *groups: Container[str]) -> bool:
    """Whether any of the groups has the path, or one of its folders."""
    return any(name in group for name in _with_folders(path) for group in groups)


def _with_folders(path: str) -> Iterator[str]:
    yield path
    end = len(path)
    while (end := path.rfind("/", 0, end)) >= 0:
        yield path[: end + 1]


def _listing(folder: Path, name: str) -> list[str]:
    """What the folder holds, the last first. Nothing if it cannot be read, as with a container's volume."""
    names = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            names.append(name + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else ""))
    return sorted(names, reverse=True)


def bring_back(aside: Path, root: Path) -> None:
    for path in list(aside.rglob("*")):
        if path.is_symlink() or not path.is_dir():
            files.move(path, root / path.relative_to(aside))
    files.remove(aside)
