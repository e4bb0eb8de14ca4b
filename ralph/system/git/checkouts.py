"""Whole working trees: worktrees, submodules, and plain copies of a commit."""

import os
from pathlib import Path

from ralph.system.git import submodules
from ralph.system.git.command import split_fields
from ralph.system.git.repository import GITLINK, Git


def add_worktree(git: Git, path: Path, branch: str) -> None:
    git.run("worktree", "add", "-q", str(path), branch)


def add_detached_worktree(git: Git, path: Path, commit: str) -> None:
    """Also where git still remembers a worktree at that path."""
    git.run("worktree", "add", "-q", "--force", "--force", "--detach", str(path), commit)


def forget_worktree(git: Git, path: Path) -> None:
    git.try_run("worktree", "remove", "--force", "--force", str(path))


def worktrees_within(git: Git, folder: Path) -> list[Path]:
    """The repository's worktrees that lie below the folder."""
    notes = git.common_dir.glob("worktrees/*/gitdir")
    paths = [
        (note.parent / os.fsdecode(note.read_bytes()).removesuffix("\n")).resolve().parent for note in notes
    ]
    return [path for path in paths if folder.resolve() in path.parents]


def repair_worktree(git: Git, path: Path) -> None:
    """Tell git that one has moved here."""
    git.try_run("worktree", "repair", str(path))


def check_out_detached(git: Git, commit: str) -> None:
    """Overwrites whatever is in the working tree."""
    git.run("checkout", "-qf", "--detach", commit)


def init_submodules(git: Git) -> dict[str, str]:
    """Returns git's complaint for each that cannot be fetched."""
    paths = [path for path in submodules.declared(git) if submodules.pinned(git, path)]
    return {path: problem for path in paths if (problem := submodules.initialise(git, path))}


def repository_at(folder: Path) -> Git | None:
    """The repository or worktree whose top this very folder is."""
    git = Git.find(folder) if (folder / ".git").exists() else None
    return git if git and git.root.samefile(folder) else None


def has_remote(git: Git) -> bool:
    return bool(git.run("remote"))


def has_own_commits(git: Git) -> bool:
    """Whether HEAD has commits that no ref has but its own branch."""
    own = f"--exclude=refs/heads/{git.branch()}"
    return bool(git.try_run("rev-list", "-1", "HEAD", "--not", own, "--glob=refs/*"))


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
