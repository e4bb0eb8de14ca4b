"""Somebody runs a git command in the workspace while ralph is using it: noticing that, and mending it."""

import shlex
from collections.abc import Callable
from typing import TypeVar

from ralph.model.events import Notice
from ralph.project.workspace.workspace import Workspace
from ralph.system.git import reflog

T = TypeVar("T")
_MOVES_COMPARED = 20


def watched(workspace: Workspace, name: str, command: Callable[[], T]) -> T:
    """Run a check or the like. Raises Disturbed if HEAD moved meanwhile, even if it came back."""
    before = reflog.moves(workspace.git, "HEAD", _MOVES_COMPARED)
    result = command()
    if workspace.user_index.was_touched:  # by every git command that changes files or makes a commit
        workspace.head.look()
        workspace.head.require_in_place()
        if reflog.moves(workspace.git, "HEAD", _MOVES_COMPARED) != before:
            workspace.head.suspect(name)
    return result


def resume(workspace: Workspace, work: str) -> str:
    """Get back to a story's work after a disturbance. Returns it, with what was committed on the branch."""
    git, head = workspace.git, workspace.head
    workspace.files.snapshot()
    found = head.found_commit
    if head.commit and (tip := head.branch_tip()) and git.is_ancestor(head.commit, tip):
        changes = git.changes(head.commit, tip)
        work = git.edited(work, {path: new for path, _, new in changes if path != workspace.mutated})
    workspace.mutated = None
    return_head(workspace, folded=True)
    workspace.restore(
        work, "what changed while the checks ran", safe=[found], expected=workspace.check_output
    )
    workspace.user_index.sync()
    return work


def return_head(workspace: Workspace, *, folded: bool) -> None:
    """Put HEAD and its branch back, keep the commits that this leaves behind, and say so. No file changes.

    With `folded`, the caller makes the changes of new commits part of the story's work.
    """
    head, notices = workspace.head, []
    by_agent, tip = head.was_moved_by_agent(), head.branch_tip()
    if tip != head.commit:
        notices.append(_take_back(workspace, tip, folded, by_agent))
    if head.branch != head.found_branch:
        notices.append(_switch_back(workspace, tip))
    head.put_back()
    for notice in notices:
        workspace.emit(notice.model_copy(update={"story": workspace.claim.story}))


def _take_back(workspace: Workspace, tip: str | None, folded: bool, by_agent: bool) -> Notice:
    head, name = workspace.head, workspace.head.branch or "HEAD"
    if tip is None:
        message = f"The branch {name} was deleted during the run. It is back."
        return Notice(level="warning", message=message, branch=head.branch)
    saved = workspace.backups.save_commit(tip)
    if folded and head.commit and workspace.git.is_ancestor(head.commit, tip):
        message = f"Commits made during the attempt count as part of its work. They are kept under {saved}"
        if by_agent or not head.branch:
            return Notice(message=message, ref=saved)
        return Notice(level="warning", message=f"Put back {name}. {message}", ref=saved, branch=head.branch)
    see = shlex.join(["git", "log", saved])
    message = f"Put back {name}, which was moved to {tip[:7]} during the run. To see what it held: {see}"
    return Notice(level="warning", message=message, ref=saved, command=see, branch=head.branch)


def _switch_back(workspace: Workspace, tip: str | None) -> Notice:
    head, saved = workspace.head, None
    message = (
        f"HEAD was moved to {head.found_branch or 'no branch'}. It is back on {head.branch or 'the base'}"
    )
    if head.found_commit not in (None, tip, head.commit) and head.found_branch is None:
        assert head.found_commit
        saved = workspace.backups.save_commit(head.found_commit)
        message += f", and the commit that it was at is kept under {saved}"
    return Notice(level="warning", message=message, ref=saved, branch=head.found_branch or head.branch)
