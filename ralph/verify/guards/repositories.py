"""The guard for repositories that appear inside the working tree. A commit cannot hold their files.

A person or an agent's CLI may make one at any time. So it is left alone, unless it is part of the story.
"""

import re
from pathlib import PurePosixPath

from ralph.model.events import Notice
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project.workspace import attic
from ralph.project.workspace.other_repositories import Other, examine
from ralph.verify.guards.rejection import hidden_work
from ralph.verify.verification import Verification


def nested_repositories(verification: Verification) -> Verdict | None:
    workspace = verification.workspace
    unignored = set(workspace.files.status.untracked)
    to_take_out, to_leave = {}, []
    for folder in workspace.files.ignored.new_repositories():
        other = examine(workspace.root / folder)
        if folder not in unignored:
            if other.holds_work and _work_names(verification, folder, in_gitignore=not other.is_worktree):
                to_leave.append(folder)
        elif other.is_worktree:
            if other.holds_work and _is_needed(verification, folder):
                to_leave.append(folder)
            elif other.holds_work:
                _warn(
                    verification, f"The worktree {folder} has work of its own, which no commit here will hold"
                )
        elif other.holds_work or _is_needed(verification, PurePosixPath(folder).name):
            to_take_out[folder] = other
        else:
            _warn(verification, f"The clone {folder} is left alone, and no commit will hold it")
    if to_take_out:
        _take_out(verification, to_take_out)
        advice = (
            "A commit cannot hold the files of another repository, so they were taken out. Do not run `git "
            "init`. A submodule must be in .gitmodules, and at a commit that its upstream has."
        )
        return hidden_work(f"made a nested repository at {listed(list(to_take_out))}", advice)
    if to_leave:
        advice = (
            "A commit cannot hold the files of another repository or worktree. It has been left as it is. "
            "Do the story's work in the project's own files."
        )
        return hidden_work(f"has work in the nested repository {listed(to_leave)}", advice)
    return None


def _is_needed(verification: Verification, name: str) -> bool:
    """Whether the story could pass only thanks to it: there is no other work, or it is called by name."""
    if not verification.diff.changes or _work_names(verification, name, in_gitignore=False):
        return True
    return any(_pattern(name).search(check.run) for check in verification.own_checks.values())


def _work_names(verification: Verification, name: str, *, in_gitignore: bool) -> bool:
    diff, pattern = verification.diff, _pattern(name)
    paths = [path for path in diff.changes if in_gitignore or not path.endswith(".gitignore")]
    return any(diff.growth(pattern, path) > 0 for path in paths)


def _pattern(name: str) -> re.Pattern[str]:
    """As a path, or as a module's dotted name."""
    parts = [re.escape(part) for part in PurePosixPath(name).parts]
    return re.compile(rf"(?<![\w-]){'[/.]'.join(parts)}(?![\w-])")


def _take_out(verification: Verification, repositories: dict[str, Other]) -> None:
    """A clone goes as a whole. The files of one that the story began are saved like any other work."""
    workspace = verification.workspace
    tree = workspace.tree
    for folder, other in repositories.items():
        if other.is_clone:
            place = attic.move_in(workspace.git, workspace.root / folder, folder)
            _warn(verification, f"The nested repository {folder} was moved to {place}")
        else:
            place = attic.move_in(workspace.git, workspace.root / folder / ".git", f"{folder}.git")
            _warn(verification, f"The history of the nested repository {folder} was moved to {place}")
    workspace.files.snapshot()
    workspace.restore(tree, "work in a nested repository")


def _warn(verification: Verification, message: str) -> None:
    verification.workspace.emit(Notice(story=verification.job.task.id, level="warning", message=message))
