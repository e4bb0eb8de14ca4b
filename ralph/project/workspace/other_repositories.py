"""Repositories and worktrees that lie inside a working tree, and are no submodules."""

import os
from pathlib import Path
from typing import NamedTuple

from ralph.project import file_kinds
from ralph.system.git import Git, GitError, checkouts, conversions


class Other(NamedTuple):
    is_worktree: bool
    """Of this repository or of another, which keeps its commits."""
    is_clone: bool
    holds_work: bool
    """Changes or commits that exist nowhere else."""


def is_repository(folder: Path) -> bool:
    """Bare or not, and whether or not git can still open it."""
    is_bare = all(os.path.lexists(folder / name) for name in ("HEAD", "objects", "refs"))
    return is_bare or os.path.lexists(folder / ".git")


def examine(folder: Path) -> Other:
    """Only reads. One that git cannot read counts as holding work."""
    try:
        git = checkouts.repository_at(folder)
        if git is None:
            return Other(is_worktree=False, is_clone=False, holds_work=True)
        is_worktree, is_clone = git.git_dir != git.common_dir, checkouts.has_remote(git)
        is_original = not (is_worktree or is_clone)
        return Other(is_worktree, is_clone, is_original or has_changes(git) or checkouts.has_own_commits(git))
    except GitError:
        return Other(is_worktree=False, is_clone=False, holds_work=True)


def has_changes(git: Git) -> bool:
    status = git.status()
    edited = set(status.changed) - conversions.unedited(git, status.modified)
    new = [name for name in status.untracked if not file_kinds.is_never_committed(name)]
    return bool(status.staged or edited or new)
