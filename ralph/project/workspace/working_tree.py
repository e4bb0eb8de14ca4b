"""The files of a workspace, seen through an index of ralph's own, which no agent's git command can fool."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ralph.project.workspace.ignored import IgnoredFiles, bring_back
from ralph.system import files
from ralph.system.git import GITLINK, Git


class WorkingTree:
    """`tree` and `status` are those of the last snapshot. ralph's index is kept in `folder`."""

    def __init__(self, user_git: Git, folder: Path, *, crashed: bool) -> None:
        self.root, self.index, self._folder = user_git.root, folder / "index", folder
        self.git = replace(user_git, index=self.index)
        files.remove(folder / "index.lock")
        if not (crashed and self.index.exists()):
            files.remove(self.index)
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(user_git.git_dir / "index", self.index)
        bring_back(folder / "aside", self.root)
        self.status = self.git.status()
        self.tree = self.git.write_tree()
        self.ignored = IgnoredFiles(self.root, folder / "aside", self.status.ignored)
        self.overlooked = frozenset(self.git.indexed()[1])
        """Files that the user told git to overlook, with skip-worktree or assume-unchanged."""
        self._user_editable: set[str] = set()
        self._index_holds_tree = True
        """False while the index is being changed, and so after a full disk has cut that short."""

    def snapshot(self) -> str:
        """The tree of the files as they are now."""
        self.status = self.git.status()
        self.ignored.update(self.status.ignored)
        new = [path for path in self._untracked_work() if not path.endswith("/")]
        names = [path for path in self.status.changed + new if path not in self._user_editable]
        if names or not self._index_holds_tree:
            self.take_in(names)
        return self.tree

    def switch(self, tree: str) -> None:
        """Make the files those of `tree`. Only what differs from the last snapshot is touched.

        Nothing is saved here. Unless the last snapshot is safe already, use `Workspace.restore`.
        """
        changes = self.git.changes(self.tree, tree)
        if not changes:
            return
        self._index_holds_tree = False
        for path, old, new in changes:
            if new is None and old and old.mode != GITLINK:
                files.remove_with_empty_folders(self.root, path)
        self.git.set_entries({path: new for path, _, new in changes}, len(tree))
        self.git.check_out(path for path, _, new in changes if new and new.mode != GITLINK)
        self.tree, self._index_holds_tree = tree, True

    def take_in(self, names: Iterable[str]) -> None:
        """Count these files as part of the tree, even if they are ignored."""
        self._index_holds_tree = False
        self.tree = self.git.stage(names)
        self._index_holds_tree = True

    def leave_out(self, names: list[str]) -> None:
        """Count these new files as built: they stay where they are, and are never committed."""
        self.git.set_entries(dict.fromkeys(names), len(self.tree))
        self.ignored.count_as_built(names)
        self.take_in([])

    def leave_to_user(self, name: str) -> None:
        """A person may edit this file at any time, so no snapshot takes it in."""
        self._user_editable.add(name)

    def touch_changes(self, since: float) -> None:
        """Touch the last snapshot's changes that kept an old time, or Make would not rebuild from them."""
        for name in self.status.changed + self.status.untracked:
            path = self.root / name
            with contextlib.suppress(OSError):
                if path.lstat().st_mtime < since - 1 and files.changed_since(path, since):
                    os.utime(path, follow_symlinks=False)

    def nested_repositories(self) -> list[str]:
        """`git status` lists every untracked file by itself, but another repository as a folder."""
        return [path for path in self._untracked_work() if path.endswith("/")]

    def dissolve(self, repository: str) -> Path:
        """Turn a nested repository into plain files. Its history moves to the returned folder."""
        target = self._folder / "nested" / f"{time.time_ns()}.git"
        files.move(self.root / repository / ".git", target)
        return target

    def _untracked_work(self) -> list[str]:
        return [path for path in self.status.untracked if self.ignored.is_work(path)]
