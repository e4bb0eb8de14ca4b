"""Watching files that must not change: by their bytes, as git may be ignoring them."""

import contextlib
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.model.events import Emit
from ralph.project.workspace.working_tree import Workspace
from ralph.system import files
from ralph.system.git import Git


class Watched:
    """Some files as they are now. A name that ends with a slash stands for all the files in a folder."""

    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self._root, self._names = root, list(names)
        self.since, self.before = time.time(), self._read()

    def changed(self) -> dict[str, bytes | None]:
        now = self._read()
        return {name: now.get(name) for name in now | self.before if now.get(name) != self.before.get(name)}

    def restore(self, names: Iterable[str]) -> None:
        for name in names:
            if (self._root / name).is_dir():
                files.remove(self._root / name)
            files.write(self._root / name, self.before.get(name))

    def put_back(self, workspace: Workspace, changed: dict[str, bytes | None], why: str) -> None:
        if changed:
            kept = {name: data for name, data in changed.items() if data is not None}
            workspace.announce(f"Put back {why}", changed, workspace.save(workspace.tree, why, kept))
            self.restore(changed)

    def _read(self) -> dict[str, bytes | None]:
        names = [name for name in self._names if not name.endswith("/")]
        for folder in (name for name in self._names if name.endswith("/")):
            names += [folder + path.name for path in (self._root / folder).glob("*")]
        return {name: files.read(self._root / name) for name in names}


@dataclass
class Tampering:
    changed: bool = False


@contextlib.contextmanager
def unchanged(workspace: Workspace, who: str, also: Iterable[str] = ()) -> Iterator[Tampering]:
    """Undo what is done to the workspace within the block, and tell afterwards whether anything was."""
    tree, watched, tampering = workspace.tree, Watched(workspace.root, also), Tampering()
    why = f"what the {who} changed, though it may only read"
    try:
        yield tampering
    finally:
        watched.put_back(workspace, changed := watched.changed(), why)
        workspace.snapshot()
        tampering.changed = bool(changed) or workspace.tree != tree or workspace.head_moved
        if workspace.head_moved:
            if workspace.status.head:
                workspace.save_commit(workspace.status.head)
            workspace.reclaim_head()
        workspace.clear_edits(tree, why)


@contextlib.contextmanager
def read_only(git: Git, emit: Emit, also: Iterable[str] = ()) -> Iterator[Tampering]:
    """The same for a checkout outside a run. The user's uncommitted and staged work stays as it is."""
    index = Watched(git.git_dir, ["index"])
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        workspace = Workspace(git, emit, Path(folder))
        workspace.snapshot()
        try:
            with unchanged(workspace, "agent", also) as tampering:
                yield tampering
        finally:
            if tampering.changed:
                index.restore(index.changed())
