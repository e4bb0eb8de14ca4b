"""Whole working trees: worktrees, submodules, and plain copies of a commit."""

from pathlib import Path

from ralph.system.git.command import split_fields
from ralph.system.git.repository import GITLINK, Git


def add_worktree(git: Git, path: Path, branch: str) -> None:
    git.run("worktree", "add", "-q", str(path), branch)


def add_detached_worktree(git: Git, path: Path, commit: str) -> None:
    """Also where git still remembers a worktree at that path."""
    git.run("worktree", "add", "-q", "--force", "--force", "--detach", str(path), commit)


def forget_worktree(git: Git, path: Path) -> None:
    git.try_run("worktree", "remove", "--force", "--force", str(path))


def check_out_detached(git: Git, commit: str) -> None:
    """Overwrites whatever is in the working tree."""
    git.run("checkout", "-qf", "--detach", commit)


def init_submodules(git: Git) -> None:
    if (git.root / ".gitmodules").exists():
        git.try_run("submodule", "update", "--init", "--recursive")


def reset_submodule(git: Git, path: str) -> bool:
    """Stash its changes, and check out the commit that the index names. False if it is no repository."""
    submodule = Git.find(git.root / path)
    if submodule is None:
        return False
    submodule.try_run("stash", "push", "--include-untracked", "--message", "ralph")
    git.try_run("submodule", "update", "--no-fetch", "--", path)
    return True


def export(git: Git, commit: str, target: Path) -> None:
    """Write the commit's files to a folder, with those of the submodules that are checked out."""
    with git.scratch_index(commit) as scratch:
        scratch.run("checkout-index", "--all", f"--prefix={target}/")
        records = split_fields(scratch.run("ls-files", "--stage", "-z"))
    for record in records:
        entry, path = record.split("\t", 1)
        mode, pinned, _ = entry.split()
        is_checked_out = mode == GITLINK and (git.root / path / ".git").exists()
        if is_checked_out and (submodule := Git.find(git.root / path)):
            export(submodule, pinned, target / path)


def commit_everything(git: Git, message: str) -> None:
    """The first commit of a repository that ralph has made. Ignored files are part of it."""
    git.run("add", "--all", "--force")
    git.run("commit", "--quiet", "--message", message)
