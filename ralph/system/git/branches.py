"""Making branches, moving HEAD between them, and pushing them."""

from ralph.system.git.repository import Git

UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
}
"""The files by which git remembers that a command has stopped half-way, each with that command."""


def exists(git: Git, branch: str) -> bool:
    return git.resolve(f"refs/heads/{branch}") is not None


def is_in_a_worktree(git: Git, branch: str) -> bool:
    """Whether any worktree has it checked out, this one included."""
    return f"branch refs/heads/{branch}" in git.run("worktree", "list", "--porcelain").splitlines()


def set_to_head(git: Git, branch: str) -> None:
    """Make or move the branch. git refuses if it is checked out anywhere."""
    git.run("branch", "--force", "--no-track", branch, "HEAD")


def switch(git: Git, branch: str) -> None:
    git.run("switch", "-q", "--no-guess", "--no-overwrite-ignore", branch)


def switch_to_new(git: Git, branch: str) -> None:
    git.run("switch", "-q", "--no-track", "-c", branch)


def attach_head(git: Git, branch: str) -> None:
    """Point HEAD at the branch, and leave the files and the index as they are."""
    git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")


def detach_head(git: Git, commit: str) -> None:
    """Point HEAD at the commit, and leave the files and the index as they are."""
    git.run("update-ref", "--no-deref", "HEAD", commit)


def remotes(git: Git) -> list[str]:
    return git.run("remote").split()


def push(git: Git, remote: str, branch: str) -> tuple[bool, str]:
    """Whether it worked, and what git and the user's hooks said. It is never forced."""
    ref = f"refs/heads/{branch}"
    code, out, err = git.call("push", "--set-upstream", "--", remote, f"{ref}:{ref}", as_user=True)
    return code == 0, f"{out.decode(errors='replace')}\n{err}".strip()
