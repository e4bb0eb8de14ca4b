"""The submodules of a workspace. A commit holds no file of theirs, only the commit that each is at.

So an agent may move one to a commit that its upstream has. Whatever else it does there is put back, while
what was there before it began, from a person or from the checks, stays.
"""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ralph.model.base import Model
from ralph.model.errors import RalphError
from ralph.project import file_kinds
from ralph.project.workspace import attic, other_repositories
from ralph.project.workspace.large_files import LargeFiles
from ralph.project.workspace.uncommitted import edited_files, new_files
from ralph.system import files
from ralph.system.git import GITLINK, Change, Git, branches, checkouts, submodules


class State(Model):
    """How a submodule is. It is stored: add fields with defaults, but rename nothing."""

    commit: str
    tree: str
    """Its files, with uncommitted changes."""
    large: list[str] = []
    """Files that are too large to be in `tree`."""
    inner: dict[str, "State"] = {}


@dataclass
class Review:
    """What an agent did to submodules, by their paths."""

    moved: list[str] = field(default_factory=list)
    """To a commit that the upstream has."""
    unpublished: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)


class Submodules:
    """One that a switch takes out of the tree waits in `shelf`, with all that was built in it."""

    def __init__(self, git: Git, shelf: Path, large: LargeFiles, warn: Callable[[str], None]) -> None:
        self._git, self._shelf, self._large, self._warn = git, shelf, large, warn

    # Around an agent

    def states(self, git: Git, dirty: Iterable[str]) -> dict[str, State]:
        found = {}
        for path in dirty:
            if (submodule := checkouts.repository_at(git.root / path)) and (state := self._state(submodule)):
                inner = self.states(submodule, submodule.status().submodules)
                found[path] = state.model_copy(update={"inner": inner})
        return found

    def added(self, repositories: Iterable[str]) -> list[str]:
        """Of these untracked folders, those that .gitmodules declares and that a clone could fetch."""
        paths = {folder.removesuffix("/") for folder in repositories}
        found = []
        for path in sorted(paths.intersection(submodules.declared(self._git)) if paths else ()):
            submodule = checkouts.repository_at(self._git.root / path)
            commit = submodule.resolve("HEAD") if submodule else None
            if submodule and commit and submodules.is_published(submodule, commit):
                found.append(path)
        return found

    def intact(self) -> dict[str, bool]:
        """The declared ones whose folder holds no plain files, and whether each is checked out."""
        folders = {path: self._git.root / path for path in submodules.declared(self._git)}
        return {path: (folder / ".git").exists() for path, folder in folders.items() if not _is_plain(folder)}

    def turned_plain(self, intact: Iterable[str]) -> tuple[list[str], list[str]]:
        """Those that now hold plain files, of which git says nothing: no longer declared, and still so."""
        root = self._git.root
        paths = [path for path in intact if _is_plain(root / path) and submodules.pinned(self._git, path)]
        declared = submodules.declared(self._git) if paths else []
        return [path for path in paths if path not in declared], [path for path in paths if path in declared]

    def clear(self, path: str, *, check_out: bool) -> None:
        """Take plain files out of a submodule's folder."""
        place = attic.move_in(self._git, self._git.root / path, path)
        self._warn(f"Put back the submodule {path}. The files that were in its folder were moved to {place}")
        self._git.check_out([path])
        if check_out:
            self._bring_in(path)

    def review(self, dirty: Iterable[str], before: dict[str, State]) -> Review:
        """Put back all but the moves that a commit can hold. `before` has those that were dirty already."""
        review = Review()
        self._review(self._git, dirty, before, review)
        return review

    def _review(self, git: Git, dirty: Iterable[str], before: dict[str, State], review: Review) -> None:
        for path in sorted({*dirty, *before}):
            submodule, pinned = checkouts.repository_at(git.root / path), submodules.pinned(git, path)
            if not (submodule and pinned and (found := self._state(submodule))):
                continue
            name = str(submodule.root.relative_to(self._git.root))
            if path not in before:
                self._fetch(submodule, pinned)
            wanted = before.get(path) or State(commit=pinned, tree=submodule.tree_of(pinned))
            self._move_large_files_aside(submodule, set(found.large).difference(wanted.large))
            has_moved = found.commit != wanted.commit
            if has_moved and git is self._git and submodules.is_published(submodule, found.commit):
                review.moved.append(name)
                wanted = _carried(submodule, wanted, found.commit)
                submodules.update_inner(submodule)
            if found.commit != wanted.commit:
                review.unpublished.append(name)
            elif _is_edited(submodule, wanted, found):
                review.edited.append(name)
            if (found.commit, found.tree) != (wanted.commit, wanted.tree):
                self._put_back(submodule, name, found, wanted)
            self._review(submodule, submodule.status().submodules, wanted.inner, review)

    def _state(self, submodule: Git) -> State | None:
        status = submodule.status()
        if status.head is None:
            return None
        new = [name for name in new_files(submodule, status) if not file_kinds.is_built(name)]
        names = {*edited_files(submodule, status), *new}.difference(submodules.declared(submodule))
        large = self._large.among(submodule, names, [status.head])
        if names.issubset(large):
            return State(commit=status.head, tree=submodule.tree_of(status.head), large=large)
        with submodule.scratch_index(status.head) as scratch:
            return State(commit=status.head, tree=scratch.stage(sorted(names.difference(large))), large=large)

    def _move_large_files_aside(self, submodule: Git, names: set[str]) -> None:
        if names:
            for name in names:
                self._large.move_aside(self._git, submodule.root / name)
            submodules.unstage(submodule, names)
            submodule.check_out(names & submodule.indexed()[0])

    def _put_back(self, submodule: Git, name: str, found: State, wanted: State) -> None:
        submodules.stash(submodule, found.commit, found.tree)
        where = f"its own stash. To see them: git -C {shlex.quote(name)} stash list"
        if self._git.git_dir != self._git.common_dir:  # that stash goes when the worktree does
            bundle = attic.new_place(self._git, f"{name}.bundle")
            submodules.bundle_stash(submodule, bundle)
            fetch = f"git -C {shlex.quote(name)} fetch {shlex.quote(str(bundle))} refs/stash"
            where = f"a bundle. To get them as FETCH_HEAD: {fetch}"
        changes = [change for change in submodule.changes(found.tree, wanted.tree) if not _is_one(change)]
        for path, _, new in changes:
            if new is None:
                files.remove_with_empty_folders(submodule.root, path)
        with submodule.scratch_index(wanted.tree) as scratch:
            scratch.check_out(path for path, _, new in changes if new)
        if found.commit != wanted.commit:
            branches.detach_head(submodule, wanted.commit)
        committed = submodule.changed_paths(found.commit, wanted.commit)
        submodules.unstage(submodule, {*committed, *(change.path for change in changes)})
        self._warn(f"Put back the submodule {name}. The attempt's changes are in {where}")

    # From one tree to another

    def take_out(self, changes: Iterable[Change]) -> None:
        """Before files are switched: those that the new tree lacks."""
        for path, old, new in changes:
            folder, place = self._git.root / path, self._shelf / path
            if not (old and old.mode == GITLINK) or (new and new.mode == GITLINK):
                continue
            if submodule := checkouts.repository_at(folder):
                has_changes = other_repositories.has_changes(submodule)
                if place.exists():
                    attic.move_in(self._git, place, path)
                files.move(folder, place)
                if has_changes:
                    self._warn(f"The submodule {path} has left the tree. Its files are in {place}")
            if not (folder.is_dir() and any(folder.iterdir())):
                files.remove_with_empty_folders(self._git.root, path)

    def follow(self, changes: Iterable[Change]) -> None:
        """Once the index has the new tree: bring the submodules to its commits."""
        for path, old, new in changes:
            if not (new and new.mode == GITLINK):
                continue
            if not (old and old.mode == GITLINK):
                self._bring_in(path)
            submodule = checkouts.repository_at(self._git.root / path)
            if submodule and submodule.resolve("HEAD") != new.blob:
                self._fetch(submodule, new.blob)
                submodules.move(submodule, new.blob)
                submodules.update_inner(submodule)

    def _bring_in(self, path: str) -> None:
        folder = self._git.root / path
        if not folder.is_dir():
            if (self._shelf / path / ".git").exists():
                files.move(self._shelf / path, folder)
            else:
                self._git.check_out([path])
        if not checkouts.repository_at(folder) and (problem := submodules.initialise(self._git, path)):
            self._warn(f"The submodule {path} cannot be fetched, so its folder is empty: {problem}")

    def _fetch(self, submodule: Git, commit: str) -> None:
        if not submodules.fetch(submodule, commit):
            name = submodule.root.relative_to(self._git.root)
            raise RalphError(
                f"The submodule {name} lacks the commit {commit[:12]}, and cannot fetch it. "
                f"Fetch it in {submodule.root}, and run again."
            )


def _is_plain(folder: Path) -> bool:
    """Whether it holds files, and is no repository."""
    return folder.is_dir() and not (folder / ".git").exists() and any(folder.iterdir())


def _is_one(change: Change) -> bool:
    return any(entry and entry.mode == GITLINK for entry in (change.old, change.new))


def _carried(submodule: Git, state: State, commit: str) -> State:
    """The same uncommitted changes, on another commit."""
    changes = {path: new for path, _, new in submodule.changes(state.commit, state.tree)}
    tree = submodule.edited(submodule.tree_of(commit), changes)
    return state.model_copy(update={"commit": commit, "tree": tree})


def _is_edited(submodule: Git, before: State, now: State) -> bool:
    """An agent that runs the checks writes their output again. That is put back too, but is no offence."""
    untracked = {path for path, old, _ in submodule.changes(before.commit, before.tree) if old is None}
    changed = submodule.changed_paths(before.tree, now.tree)
    return any(path not in untracked or file_kinds.is_source(path) for path in changed)
