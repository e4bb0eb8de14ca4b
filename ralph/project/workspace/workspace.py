"""A checkout or worktree that ralph works in, and the one way to take files out of it: `restore`."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

from ralph.model.events import Emit, Notice
from ralph.project.workspace.backups import Backups
from ralph.project.workspace.claim import ClaimFile
from ralph.project.workspace.head import HeadGuard
from ralph.project.workspace.user_index import UserIndex
from ralph.project.workspace.working_tree import WorkingTree
from ralph.system.git import Git


class Workspace:
    """`git` uses ralph's own index, and `user_git` the usual one. ralph's files are kept in `folder`."""

    def __init__(self, git: Git, emit: Emit, folder: Path | None = None, *, crashed: bool = False) -> None:
        folder = folder or git.git_dir / "ralph"
        folder.mkdir(parents=True, exist_ok=True)
        self.files = WorkingTree(git, folder, crashed=crashed)
        self.root, self.git, self.user_git, self.emit = git.root, self.files.git, git, emit
        self.head = HeadGuard(self.files)
        self.user_index = UserIndex(git, self.files.index)
        self.claim = ClaimFile(folder)
        self.backups = Backups(self.git, self.head, self.claim, emit)
        self.check_output: frozenset[str] = frozenset()
        """Paths that the checks have been seen to write by themselves."""

    @property
    def tree(self) -> str:
        """The files as of the last snapshot."""
        return self.files.tree

    def restore(
        self, tree: str, what: str, *, safe: str | None = None, expected: Collection[str] = ()
    ) -> list[str]:
        """Go from the last snapshot to `tree`, after saving it and telling the person `what` is put back.

        What the snapshot shares with `safe`, a tree that is committed or parked, needs no saving. Paths that
        are `expected` to differ are saved, but not mentioned. Returns the paths that were saved.
        """
        unsaved = self.git.changed_paths(safe or tree, self.tree)
        if unsaved:
            ref = self.backups.save(self.tree, f"Before putting back {what}")
            if news := [path for path in unsaved if path not in expected]:
                self.backups.announce(what, news, ref)
        self.files.switch(tree)
        return unsaved

    def restore_after_checks(self, tree: str, *, snapshot: bool = True) -> None:
        """Drop what the checks wrote. It is saved all the same, as a person may have been typing."""
        if snapshot:
            self.files.snapshot()
        written = self.restore(tree, "what changed while the checks ran", expected=self.check_output)
        self.check_output = self.check_output.union(written)
        self.files.ignored.count_the_rest_as_built()

    @contextlib.contextmanager
    def swapped(self, tree: str) -> Iterator[None]:
        """Have other files in place, to run checks on them. The claim keeps the work safe meanwhile."""
        work, claim = self.tree, self.claim.current
        if claim and not claim.work:
            self.claim.set(claim.model_copy(update={"work": work}))
        self.files.switch(tree)
        try:
            yield
        finally:
            self.restore_after_checks(tree)
            self.files.switch(work)
            self.claim.set(claim)

    def check_out(self, tree: str, what: str, *, hidden: bool = True) -> None:
        """Leave the last snapshot, which is committed or parked, for `tree`. Anything newer is saved.

        With `hidden`, ignored files that an agent made are taken out too.
        """
        safe = self.tree
        # A switch may uncover files that only the old .gitignore hid, so look again after each.
        while self._snapshot_thoroughly(hidden) != tree:
            self.restore(tree, what, safe=safe)
            safe = tree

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

    def fold_commits(self) -> str | None:
        """Take back commits made during an attempt. Their changes stay, and the returned ref keeps them."""
        found, ref = self.files.status.head, None
        if found and found != self.head.commit:
            ref = self.backups.save_commit(found)
        self.head.put_back()
        if ref:
            message = f"Commits made during the attempt count as part of its work. They are kept under {ref}"
            self.emit(Notice(story=self.claim.story, message=message, ref=ref))
        return ref
