"""A checkout or worktree that ralph works in, and the one way to take files out of it: `restore`."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ralph.model.config import DEFAULT_FILE_SIZE
from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice
from ralph.model.text import listed
from ralph.project.workspace.backups import Backups
from ralph.project.workspace.claim import ClaimFile
from ralph.project.workspace.head import HeadGuard
from ralph.project.workspace.user_index import UserIndex
from ralph.project.workspace.working_tree import WorkingTree
from ralph.system.git import Git

_MOST_SWITCHES = 10


class Workspace:
    """`git` uses ralph's own index, and `user_git` the usual one. ralph's files are kept in `folder`."""

    def __init__(
        self,
        git: Git,
        emit: Emit,
        folder: Path | None = None,
        *,
        crashed: bool = False,
        size_limit: int = DEFAULT_FILE_SIZE,
    ) -> None:
        folder = folder or git.git_dir / "ralph"
        folder.mkdir(parents=True, exist_ok=True)
        self.claim = ClaimFile(folder)

        def warn(message: str) -> None:
            emit(Notice(story=self.claim.story, level="warning", message=message, in_summary=True))

        self.files = WorkingTree(git, folder, crashed=crashed, warn=warn, size_limit=size_limit)
        self.root, self.git, self.user_git, self.emit = git.root, self.files.git, git, emit
        self.head = HeadGuard(self.files)
        self.user_index = UserIndex(git, self.files.index)
        self.backups = Backups(self.git, self.head, self.claim, emit)
        self.check_output: frozenset[str] = frozenset()
        """Paths that the checks have been seen to write by themselves."""
        self.mutated: str | None = None
        """The file that holds a mutant, or that held one when a run on it was cut short."""
        self._released: str | None = None

    @property
    def tree(self) -> str:
        """The files as of the last snapshot."""
        return self.files.tree

    def restore(
        self, tree: str, what: str, *, safe: Sequence[str | None] = (), expected: Collection[str] = ()
    ) -> list[str]:
        """Go from the last snapshot to `tree`, after saving it and telling the person `what` is put back.

        A file needs no saving if it is the same in one of `safe`, which are committed or parked. Paths that
        are `expected` to differ are saved, but not mentioned. Returns the paths that were saved.
        """
        unsaved = self._unsaved([*safe, tree])
        if unsaved:
            ref = self.backups.save(self.tree, f"Before putting back {what}")
            if news := [path for path in unsaved if path not in expected]:
                self.backups.announce(what, news, ref)
        self.files.switch(tree)
        return unsaved

    def _unsaved(self, safe: Sequence[str | None]) -> list[str]:
        """The paths in which the last snapshot differs from all of these trees."""
        if self.tree in safe:
            return []
        differences = [set(self.git.changed_paths(tree, self.tree)) for tree in set(safe) if tree]
        return sorted(set.intersection(*differences))

    def restore_after_checks(self, tree: str, *, snapshot: bool = True) -> None:
        """Drop what the checks wrote. It is saved all the same, as a person may have been typing.

        Raises Disturbed, and changes nothing, if HEAD has moved: the files are then not the checks' doing.
        """
        if snapshot:
            self.files.snapshot()
        self.head.require_in_place()
        written = self.restore(tree, "what changed while the checks ran", expected=self.check_output)
        self.check_output = self.check_output.union(written)
        self.files.ignored.count_the_rest_as_built()

    @contextlib.contextmanager
    def swapped(self, tree: str) -> Iterator[None]:
        """Have other files in place, to run checks on them. The claim names the work meanwhile."""
        work = self.tree
        self.files.switch(tree)
        try:
            yield
        finally:
            self.restore_after_checks(tree)
            self.files.switch(work)

    @contextlib.contextmanager
    def with_mutant(self, name: str, contents: bytes) -> Iterator[None]:
        """As `swapped`, for a version of one file that must not be found anywhere afterwards."""
        work, self.mutated = self.tree, name
        try:
            with self.files.stand_in.replacing(name, contents):
                yield
        finally:
            self.restore_after_checks(work)
        self.mutated = None

    def release(self, work: str) -> None:
        """This tree has been committed or parked, so the workspace need not hold it any longer."""
        self._released = work
        self.claim.set(None)

    def check_out(self, tree: str, what: str, *, hidden: bool = True, safe: str | None = None) -> None:
        """Go to `tree`, which is committed or parked, like `safe`. All is saved that no such tree holds.

        With `hidden`, ignored files that an agent made are taken out too.
        """
        # A switch may uncover files that only the old .gitignore hid, so look again after each.
        for _ in range(_MOST_SWITCHES):
            if self._snapshot_thoroughly(hidden) == tree:
                self._released = tree
                return
            known = [self._released, safe, self.head.commit, self.head.found_commit]
            restless = self.git.changed_paths(self.tree, tree)
            self.restore(tree, what, safe=known, expected=self.check_output)
        raise RalphError(
            f"These files change again each time that ralph puts them back: {listed(restless)}. "
            "Stop the program that writes them, or have git ignore them."
        )

    def save_hidden_files(self) -> None:
        """Before a worktree is removed: the ignored files that an agent made are in no parked work."""
        self.check_out(self.tree, "ignored files that an attempt left in its worktree", safe=self.tree)

    def _snapshot_thoroughly(self, hidden: bool) -> str:
        files = self.files
        files.snapshot()
        if files.ignored.forget_uncovered():
            files.snapshot()
        if hidden and (names := files.ignored.hidden()):
            files.take_in(names)
        return files.tree

    def move_head(self, commit: str) -> None:
        """Advance HEAD to a commit of the present tree."""
        self.head.advance(commit)
        self.user_index.sync()
