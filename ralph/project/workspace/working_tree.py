"""The files of a workspace, seen through an index of ralph's own, which no agent's git command can fool."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ralph.model.base import Model
from ralph.model.config import DEFAULT_FILE_SIZE
from ralph.project import file_kinds
from ralph.project.workspace import attic
from ralph.project.workspace.ignored import IgnoredFiles, bring_back
from ralph.project.workspace.large_files import LargeFiles
from ralph.project.workspace.set_aside import SetAside
from ralph.project.workspace.spelling import Spelling
from ralph.project.workspace.stand_in import StandIn
from ralph.project.workspace.submodules import Review, State, Submodules
from ralph.system import files
from ralph.system.git import GITLINK, Git, TreeEntry, conversions, submodules


class _Notes(Model):
    """What cannot be told from the files after a crash. It is stored: add fields with defaults."""

    size_limit: int = DEFAULT_FILE_SIZE
    spellings: dict[str, str] = {}
    submodules: dict[str, State] | None = None
    """While an agent is at work: those that were dirty before it began."""
    intact: dict[str, bool] = {}
    """See `Submodules.intact`."""


class WorkingTree:
    """`tree` and `status` are those of the last snapshot. ralph's index is kept in `folder`.

    `warn` tells the person of what is moved aside. If `crashed`, the size limit is that of the crashed run.
    """

    def __init__(
        self,
        user_git: Git,
        folder: Path,
        *,
        crashed: bool,
        warn: Callable[[str], None] = lambda _: None,
        size_limit: int = DEFAULT_FILE_SIZE,
    ) -> None:
        self.root, self.index, self._notes_file = user_git.root, folder / "index", folder / "tree.json"
        self.git, self._user_git, self._warn = replace(user_git, index=self.index), user_git, warn
        files.remove(folder / "index.lock")
        if not (crashed and self.index.exists()):
            files.remove(self.index)
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(user_git.git_dir / "index", self.index)
        bring_back(folder / "aside", self.root)
        self.stand_in = StandIn(self.git, folder / "stand-in", warn)
        self.stand_in.recover()
        self.set_aside = SetAside(self.git, folder / "own-files", warn)
        self.set_aside.bring_back()
        self.status = self.git.status()
        self.tree = self._first_tree = self._before_agent = self.git.write_tree()
        self.ignored = IgnoredFiles(self.git, folder / "aside", self.status)
        self.overlooked = frozenset(self.git.indexed()[1])
        """Files that the user told git to overlook, with skip-worktree or assume-unchanged."""
        self.unedited: set[str] = set()
        """Files of the last snapshot that git calls modified, though they are as a checkout writes them."""
        self._user_editable: set[str] = set()
        self._index_holds_tree = True
        """False while the index is being changed, and so after a full disk has cut that short."""

        self._notes = _read_notes(self._notes_file) if crashed else _Notes(size_limit=size_limit)
        self.large = LargeFiles(self.root, self._notes.size_limit, warn)
        self.submodules = Submodules(self.git, folder / "submodules", self.large, warn)
        self._spelling = Spelling(self.git, user_git)
        if crashed:
            self._spelling.accepted = dict(self._notes.spellings)
            if self._notes.submodules is not None:
                self.after_agent()
        else:
            self._spelling.accept(self.status)
            self._user_editable.update(self._too_large(self.status.changed + self._new_files()))
            self._note(None, {})

    def snapshot(self) -> str:
        """The tree of the files as they are now. One that is too large for git is moved aside."""
        status = self.status = self.git.status()
        self.ignored.update(status)
        entries: dict[str, TreeEntry | None] = dict.fromkeys(self._spelling.correct(status))
        unedited = self.unedited = conversions.unedited(self.git, status.modified)
        entries |= self._back_at_head(status.modified.keys() - unedited - entries.keys())
        status.changed = [path for path in status.changed if path not in unedited and path not in entries]
        if entries:
            self._index_holds_tree = False
            self.git.set_entries(entries, len(self.tree))
        names = [path for path in status.changed + self._new_files() if path not in self._user_editable]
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
        self.submodules.take_out(changes)
        gone = [path for path, old, new in changes if new is None and old and old.mode != GITLINK]
        written = [path for path, _, new in changes if new and new.mode != GITLINK]
        self._spelling.remove(gone, [path for path, old, _ in changes if old is None])
        self._clear_the_way(written)
        self.git.set_entries({path: new for path, _, new in changes}, len(tree))
        self.git.check_out(written)
        self.tree, self._index_holds_tree = tree, True
        self._spelling.accept()
        self.submodules.follow(changes)

    def take_in(self, names: Iterable[str]) -> None:
        """Count these files as part of the tree, even if they are ignored, unless they are too large."""
        names = list(names)
        large = self._too_large(names)
        self._index_holds_tree = False
        self.tree = self.git.stage(name for name in names if name not in large)
        self._index_holds_tree = True
        if large:
            for name in sorted(large):
                self.large.move_aside(self.git, self.root / name)
            self.git.check_out(large & self.git.indexed()[0])

    def leave_out(self, names: list[str]) -> None:
        """Count these new files as built: they stay where they are, and are never committed."""
        self.git.set_entries(dict.fromkeys(names), len(self.tree))
        self.ignored.count_as_built(names)
        self.take_in([])

    def leave_to_user(self, name: str) -> None:
        """A person may edit this file at any time, so no snapshot takes it in."""
        self._user_editable.add(name)

    def snapshot_and_touch(self, since: float) -> None:
        """Touch the files that were written with an old time, or Make and Cargo would not rebuild from them.

        That includes one that is back from a backup: the latest build may be of what stood there meanwhile.
        """
        written = self.git.written_files()
        self.snapshot()
        for name in {*written, *self.status.changed, *self._new_files()}:
            path = self.root / name
            with contextlib.suppress(OSError):
                stat = path.lstat()
                if stat.st_ctime > since and stat.st_mtime < stat.st_ctime - 1:
                    os.utime(path, follow_symlinks=False)

    def before_agent(self) -> None:
        """Note what is not the agent's doing, for `after_agent`."""
        self._before_agent = self.tree
        self.large.moved.clear()
        has_submodules = self.status.submodules or submodules.declared(self.git)
        dirty = self.git.status().submodules if has_submodules else []
        self._note(self.submodules.states(self.git, dirty), self.submodules.intact())

    def after_agent(self) -> Review:
        """Complete the last snapshot with what only an agent may change, and put submodules back."""
        self._take_in_conversions()
        vendored, filled = self.submodules.turned_plain(self._notes.intact)
        for path in filled:
            self.submodules.clear(path, check_out=self._notes.intact[path])
        if vendored:
            self._index_holds_tree = False
            self.git.set_entries(dict.fromkeys(vendored), len(self.tree))
            self.snapshot()
        added = self.submodules.added(name for name in self.status.untracked if name.endswith("/"))
        if added:
            self.take_in(added)
        review = self.submodules.review([*self.status.submodules, *added], self._notes.submodules or {})
        review.edited += filled
        if review.moved:
            self.take_in(review.moved)
        self._note(None, {})
        if added:
            review.moved += added
            self.ignored.update(self.git.status())
        return review

    def _new_files(self) -> list[str]:
        """`git status` lists every untracked file by itself, but another repository as a folder."""
        return [
            path for path in self.status.untracked if not path.endswith("/") and self.ignored.is_work(path)
        ]

    def _too_large(self, names: Iterable[str]) -> set[str]:
        """What HEAD has is no measure, as the agent may have made that commit."""
        return set(self.large.among(self.git, names, [self._first_tree, self.tree]))

    def _back_at_head(self, modified: Iterable[str]) -> dict[str, TreeEntry | None]:
        """Files whose edit was undone. Taken in again, they would be converted, and differ in every line."""
        at_head = {path: self.status.at_head[path] for path in modified if path in self.status.at_head}
        return {
            path: TreeEntry(*at_head[path])
            for path in conversions.attributes(self.git, at_head).keys() - self._too_large(at_head)
            if conversions.is_verbatim(self.root / path, at_head[path][1])
        }

    def _take_in_conversions(self) -> None:
        """Honour `git add --renormalize` for the files whose attributes the agent has changed."""
        if not any(path.endswith(".gitattributes") for path in self.status.changed + self.status.untracked):
            return
        staged = self._user_git.modified_in_index(self.tree)
        with self.git.scratch_index(self._before_agent) as before:
            old = conversions.attributes(before, staged, of_index=True)
        new = conversions.attributes(self.git, staged, of_index=True)
        if names := [path for path in staged if old.get(path) != new.get(path)]:
            self.git.forget_times(names)
            self.take_in(names)

    def _clear_the_way(self, names: list[str]) -> None:
        """git would delete a folder that stands where a file belongs, with all that no snapshot holds."""
        for name in names:
            folder = self.root / name
            if folder.is_dir() and not folder.is_symlink():
                inside = (str(path.relative_to(self.root)) for path in folder.rglob("*") if not path.is_dir())
                if not all(file_kinds.is_never_committed(path) for path in inside):
                    place = attic.move_in(self.git, folder, name)
                    self._warn(f"The folder {name} stood where a file belongs, and was moved to {place}")

    def _note(self, submodules: dict[str, State] | None, intact: dict[str, bool]) -> None:
        self._notes = _Notes(
            size_limit=self.large.limit,
            spellings=self._spelling.accepted,
            submodules=submodules,
            intact=intact,
        )
        files.write(self._notes_file, json.dumps(self._notes.model_dump()).encode())


def _read_notes(file: Path) -> _Notes:
    with contextlib.suppress(ValueError):
        return _Notes.model_validate(json.loads(files.read(file) or b""))
    return _Notes()
