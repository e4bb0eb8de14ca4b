"""Formatters, hooks and package managers change files. What lands must be what was checked."""

from ralph.project import file_kinds
from ralph.system.git import Change, TreeEntry
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def take_up_rewrites(verification: Verification) -> Results:
    """After programs ran on the work: keep what they rewrote of it, and drop whatever else they wrote."""
    workspace, tree = verification.workspace, verification.diff.new_tree
    verification.environment.git_config.repair(workspace.emit, verification.job.task.id)
    changes = workspace.git.changes(tree, workspace.files.snapshot())
    rewritten = {change.path: change.new for change in changes if _is_a_rewrite(verification, change)}
    if rewritten:
        _rule_out_a_person(verification, rewritten)
    workspace.restore_after_checks(workspace.git.edited(tree, rewritten), snapshot=False)
    return Results(rewritten=tuple(rewritten))


def _rule_out_a_person(verification: Verification, rewritten: dict[str, TreeEntry | None]) -> None:
    """`git switch` changes files before it moves HEAD, and `git restore` or `git clean` never moves it."""
    workspace, work = verification.workspace, verification.diff.changes
    workspace.user_index.wait_until_free()
    workspace.head.look()
    workspace.head.require_in_place()
    if undone := [path for path, entry in rewritten.items() if path in work and entry == work[path].old]:
        workspace.head.suspect(f"{verification.job.task.id} {undone}")
        workspace.backups.announce(
            "work that the checks undid",
            undone,
            workspace.backups.save(verification.diff.new_tree, "The work"),
        )


def _is_a_rewrite(verification: Verification, change: Change) -> bool:
    path = change.path
    if path in verification.job.own:
        return False
    if path in verification.workspace.check_output and path not in verification.diff.changes:
        return False  # the checks write it whatever the story is
    return change.old is not None or file_kinds.is_manifest(path) or file_kinds.is_snapshot(path)
