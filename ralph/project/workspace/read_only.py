"""Blocks of code during which the files must not change. If they do, they are saved and put back."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.model.events import Emit
from ralph.project.workspace.disturbance import return_head
from ralph.project.workspace.head import Disturbed
from ralph.project.workspace.watched import WatchedFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system.git import Git


@dataclass
class Intrusion:
    """Once the block has ended, `happened` says whether anything had to be put back."""

    happened: bool = False


@contextlib.contextmanager
def unchanged(
    workspace: Workspace, who: str, also: Iterable[str] = (), *, in_a_run: bool = True
) -> Iterator[Intrusion]:
    """`also` names files to watch even if git ignores them. Raises Disturbed if a person moved HEAD."""
    tree, what = workspace.tree, f"what the {who} changed, though it may only read"
    with only_files_changed(workspace, what, also, in_a_run=in_a_run) as intrusion:
        yield intrusion
    intrusion.happened = intrusion.happened or workspace.tree != tree
    workspace.restore(tree, what)


@contextlib.contextmanager
def only_files_changed(
    workspace: Workspace, what: str, also: Iterable[str], *, in_a_run: bool = True
) -> Iterator[Intrusion]:
    """HEAD and the files of `also` are put back. The others stay as the block left them, unless it raised."""
    tree, watched, intrusion = workspace.tree, WatchedFiles(workspace.root, also), Intrusion()
    has_ended = False
    try:
        yield intrusion
        has_ended = True
    finally:
        head = workspace.head
        head.look()
        if in_a_run and head.has_moved and not head.was_moved_by_agent():
            raise Disturbed
        changed = watched.changed()
        watched.restore(workspace, changed, what)
        workspace.files.snapshot()
        intrusion.happened = bool(changed) or head.has_moved
        if head.has_moved:
            return_head(workspace, folded=False)
        if not has_ended:
            intrusion.happened = intrusion.happened or workspace.tree != tree
            workspace.restore(tree, what)


@contextlib.contextmanager
def read_only(git: Git, emit: Emit, also: Iterable[str] = ()) -> Iterator[Intrusion]:
    """The same for a checkout outside a run. The user's uncommitted and staged work stays as it is."""
    index = WatchedFiles(git.git_dir, ["index"])
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        workspace = Workspace(git, emit, Path(folder))
        workspace.files.snapshot()
        try:
            with unchanged(workspace, "agent", also, in_a_run=False) as intrusion:
                yield intrusion
        finally:
            if intrusion.happened:
                index.overwrite(index.changed())
