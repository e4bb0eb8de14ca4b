"""A working tree, seen through an index of ralph's own, which nothing that an agent does to git can fool."""

import contextlib
import os
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ralph.model.base import Model
from ralph.model.events import Emit, Notice
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.system import files
from ralph.system.git import Git, Status, TreeEntry, branches

SAVED = "refs/ralph/saved"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
_GITLINK = "160000"


class Claim(Model):
    """Whose work a workspace holds, for whoever finds it after a crash."""

    story: str
    base: str
    work: str | None = None
    """The work's tree while other files are swapped in. None while the files themselves are the work."""


class Workspace:
    """`tree` is what the files were at the last snapshot. `head` and `branch` are where HEAD belongs."""

    def __init__(self, git: Git, emit: Emit, folder: Path | None = None, *, crashed: bool = False) -> None:
        self.root, self.user_git, self.emit = git.root, git, emit
        self._folder = folder or git.git_dir / "ralph"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._index, self._user_index = self._folder / "index", git.git_dir / "index"
        self.git = replace(git, index=self._index)
        files.remove(self._folder / "index.lock")
        if not (crashed and self._index.exists()):
            files.remove(self._index)
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self._user_index, self._index)
        self._aside: list[str] = []
        self._bring_back()
        self.status: Status = self.git.status()
        self.head, self.branch = self.status.head, self.status.branch
        self.tree, self._tree_is_current = self.git.write_tree(), True
        self.flagged = set(self.git.indexed()[1])
        """Files that the user told git to overlook, with skip-worktree or assume-unchanged."""
        self.ignored_before = set(self.status.ignored)
        """What was ignored before the story began. It is never committed, and never deleted."""
        self.user_editable: set[str] = set()
        """Files that are the person's to edit at any time, and so are never part of a snapshot."""
        self._built: set[str] = set()
        self.check_output: set[str] = set()
        """Paths that the checks write by themselves, whoever runs them."""
        self.claim: Claim | None = None
        self._published = self._user_index_stamp()

    # Looking

    def snapshot(self) -> str:
        """The tree of the files as they are now."""
        self.status = self.git.status()
        new = [path for path in self.status.untracked if self._is_work(path) and not path.endswith("/")]
        if names := [path for path in self.status.changed + new if path not in self.user_editable]:
            self.take_in(names)
        elif not self._tree_is_current:
            self.take_in([])
        return self.tree

    def nested_repositories(self) -> list[str]:
        return [path for path in self.status.untracked if path.endswith("/") and self._is_work(path)]

    def hidden(self) -> list[str]:
        """Ignored files that have appeared since the story began, other than what is usually built."""
        found = []
        for path in self.status.ignored:
            if self._is_work(path) and not file_kinds.is_built(path):
                inside = (self.root / path).rglob("*") if path.endswith("/") else [self.root / path]
                names = (str(file.relative_to(self.root)) for file in inside if not file.is_dir())
                found += [name for name in names if self._is_work(name) and not file_kinds.is_built(name)]
        return [name for name in found if "/.git/" not in name and os.path.lexists(self.root / name)]

    def accept_ignored(self) -> None:
        """Take what is ignored now for the checks' own doing, and no longer for hidden work."""
        aside = self._aside
        self._built.update(p for p in self.status.ignored if not any(name.startswith(p) for name in aside))

    def accept_hidden(self) -> None:
        """The story has passed without its hidden files, so they may stay."""
        self.ignored_before.update(self._aside, self._built)

    def _is_work(self, path: str) -> bool:
        names = [path, *(path[: end + 1] for end, char in enumerate(path) if char == "/")]
        return (
            self.ignored_before.isdisjoint(names)
            and self._built.isdisjoint(names)
            and not file_kinds.is_never_committed(path)
        )

    # Changing files

    def switch(self, tree: str) -> None:
        """Make the files those of `tree`. Only what differs from the last snapshot is touched."""
        changes = self.git.changes(self.tree, tree)
        gone = [change for change in changes if change.new is None]
        written = [change for change in changes if change.new and change.new.mode != _GITLINK]
        self._tree_is_current = False
        for change in gone:
            if change.old and change.old.mode != _GITLINK:
                self._delete(change.path)
        if changes:
            self.git.set_entries({change.path: change.new for change in changes}, len(tree))
            self.git.check_out(change.path for change in written)
        self.tree, self._tree_is_current = tree, True

    @contextlib.contextmanager
    def swapped(self, tree: str) -> Iterator[None]:
        """Have other files in place for a while. What is done to them meanwhile is dropped."""
        work, claim = self.tree, self.claim
        self.set_claim(claim and claim.model_copy(update={"work": claim.work or work}))
        self.switch(tree)
        try:
            yield
        finally:
            self.tidy(tree)
            self.switch(work)
            self.set_claim(claim)

    @contextlib.contextmanager
    def without_hidden(self) -> Iterator[list[str]]:
        """Have the hidden files out of the way for a while. If ralph dies, the next run returns them."""
        names = self._aside = self.hidden()
        self.accept_ignored()
        try:
            for name in names:
                _move(self.root / name, self._folder / "aside" / name)
                self._delete(name)
            yield names
        finally:
            if names:
                self._bring_back()

    def set_claim(self, claim: Claim | None) -> None:
        if claim != self.claim:
            files.write(self._folder / "claim.json", claim.model_dump_json().encode() if claim else None)
            self.claim = claim

    def left_claim(self) -> Claim | None:
        """The claim that a crashed run left here."""
        with contextlib.suppress(ValueError):
            self.claim = Claim.model_validate_json(files.read(self._folder / "claim.json") or b"")
        return self.claim

    def _delete(self, name: str) -> None:
        files.remove(self.root / name)
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self.root / folder).rmdir()

    def _bring_back(self) -> None:
        aside = self._folder / "aside"
        for path in [path for path in aside.rglob("*") if path.is_symlink() or not path.is_dir()]:
            _move(path, self.root / path.relative_to(aside))
        files.remove(aside)

    # Losing nothing

    def save(self, tree: str, why: str, extra: Mapping[str, bytes] = {}) -> str:
        """Keep a tree, with `extra` files laid over it, under a new ref."""
        entries = {name.lstrip("/"): self.git.store(data) for name, data in extra.items()}
        return self.save_commit(self.git.draft(self.git.edited(tree, entries), self.head, why))

    def save_commit(self, commit: str) -> str:
        ref = f"{SAVED}/{time.strftime('%Y%m%d-%H%M%S')}-{commit[:7]}"
        self.git.set_ref(ref, commit)
        return ref

    def tidy(self, tree: str) -> None:
        """Go back to `tree` after checks ran on it. A person may have been typing too, so save first."""
        self.snapshot()
        self.drop_check_output(tree)

    def drop_check_output(self, tree: str) -> None:
        if written := {change.path for change in self.git.changes(tree, self.tree)}:
            ref = self.save(self.tree, "What changed while the checks ran")
            if written - self.check_output:
                self.announce("Put back what changed while the checks ran", written - self.check_output, ref)
            self.check_output |= written
            self.switch(tree)
        self.accept_ignored()

    def announce(self, what: str, names: Iterable[str], ref: str) -> None:
        names = sorted(names)
        can_be_named = len(names) <= 8 and all(name.isprintable() for name in names)
        wanted = [name.lstrip("/") for name in names] if can_be_named else ["."]
        undo = shlex.join(["git", "restore", "--source", ref, "--", *wanted])
        message = f"{what}: {listed(names)}. To undo that: {undo}"
        self.emit(
            Notice(
                story=self.claim and self.claim.story, level="warning", message=message, ref=ref, command=undo
            )
        )

    def put_back(self, entries: Mapping[str, TreeEntry | None], why: str) -> None:
        """Give these paths their old contents again, after saving and announcing the present ones."""
        if entries:
            self.announce(f"Put back {why}", entries, self.save(self.tree, f"Before putting back {why}"))
            self.switch(self.git.edited(self.tree, entries))

    def clear_edits(self, tree: str, why: str) -> None:
        """Put back every path in which the last snapshot differs from `tree`."""
        self.put_back({change.path: change.old for change in self.git.changes(tree, self.tree)}, why)

    def take_in(self, names: Iterable[str]) -> None:
        """Count these files as part of the tree, even if they are ignored."""
        self._tree_is_current = False  # should the disk fill up half-way
        self.tree, self._tree_is_current = self.git.stage(names), True

    def leave_out(self, names: list[str]) -> None:
        """Count these new files as built: they stay where they are, and are never committed."""
        self.git.set_entries(dict.fromkeys(names), len(self.tree))
        self._built.update(names)
        self.take_in([])

    def freshen(self, since: float) -> None:
        """Touch the last snapshot's changes that kept an old time, or Make would not rebuild from them."""
        for path in (self.root / name for name in self.status.changed + self.status.untracked):
            with contextlib.suppress(OSError):
                if path.lstat().st_mtime < since - 1 and files.changed_since(path, since):
                    os.utime(path, follow_symlinks=False)

    def clear(self, tree: str, why: str, *, hidden: bool = True) -> None:
        """Go to `tree`, and save and announce whatever is not accounted for by the last snapshot."""
        known = self.tree
        while True:
            self.snapshot()
            if uncovered := self._built.difference(self.status.ignored):
                self._built -= uncovered
                self.snapshot()
            if hidden and (names := self.hidden()):
                self.take_in(names)
            if self.tree == tree:
                return
            if unknown := [change.path for change in self.git.changes(known, self.tree)]:
                self.announce(f"Put back {why}", unknown, self.save(self.tree, why))
            self.switch(known := tree)  # this may uncover files that only the work's .gitignore hid

    def dissolve(self, repository: str) -> Path:
        """Turn a nested repository into plain files. Its history moves to the returned folder."""
        target = self._folder / "nested" / f"{time.time_ns()}.git"
        _move(self.root / repository / ".git", target)
        return target

    # HEAD and the user's index

    def move_head(self, commit: str) -> None:
        """Advance HEAD to a commit of the present tree, unless someone else has moved it."""
        self.git.set_ref(f"refs/heads/{self.branch}" if self.branch else "HEAD", commit, self.head or "")
        self.head = commit
        self.sync_user_index()

    def reclaim_head(self) -> None:
        """Put HEAD and the branch back where they belong. The files stay as they are."""
        for name in _UNFINISHED:
            files.remove(self.user_git.git_dir / name)
        if self.branch:
            ref = f"refs/heads/{self.branch}"
            branches.attach_head(self.git, self.branch)
            self.git.set_ref(ref, self.head) if self.head else self.git.delete_ref(ref)
        elif self.head:
            branches.detach_head(self.git, self.head)
        self.status.head, self.status.branch = self.head, self.branch

    def fold_commits(self) -> str | None:
        """Take back commits made during an attempt. Their changes stay, and the returned ref keeps them."""
        head = self.status.head
        ref = self.save_commit(head) if head and head != self.head else None
        self.reclaim_head()
        if ref:
            message = f"Commits made during the attempt count as part of its work. They are kept under {ref}"
            self.emit(Notice(story=self.claim and self.claim.story, message=message, ref=ref))
        return ref

    @property
    def head_moved(self) -> bool:
        return (self.status.head, self.status.branch) != (self.head, self.branch)

    def read_user_index(self) -> tuple[set[str], list[str]] | None:
        """Its paths, and those newly flagged to be overlooked; None if nobody has touched it."""
        if self._user_index_stamp() == self._published:
            return None
        tracked, flagged = self.user_git.indexed()
        return tracked, [path for path in flagged if path not in self.flagged]

    def sync_user_index(self) -> None:
        """Make the user's index a copy of ours."""
        lock = self._user_index.with_name("index.lock")
        patience = time.monotonic() + 2  # an editor holds it for a moment; a killed agent leaves it for ever
        while lock.exists() and time.monotonic() < patience:
            time.sleep(0.02)
        try:
            shutil.copy2(self._index, lock)
            lock.replace(self._user_index)
        finally:
            lock.unlink(missing_ok=True)
        self._published = self._user_index_stamp()

    def _user_index_stamp(self) -> tuple[int, int] | None:
        with contextlib.suppress(FileNotFoundError):
            stat = self._user_index.stat()
            return stat.st_ino, stat.st_ctime_ns
        return None


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target):
        files.remove(target)
    shutil.move(source, target)
