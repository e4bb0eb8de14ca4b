"""Making branches, moving HEAD between them, and pushing them."""

from ralph.system.git import lfs, settings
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


def ref_of(git: Git, branch: str) -> str:
    """The branch's ref. Where only a remote has the branch, as in a new clone, that is the remote's."""
    local = f"refs/heads/{branch}"
    if git.resolve(local):
        return local
    return on_a_remote(git, branch) or local


def on_a_remote(git: Git, branch: str) -> str | None:
    """The ref of a remote's copy of the branch, as last fetched. Of several, the one that is furthest on.

    If they have diverged, it is that of the remote which `git switch` prefers, or else origin's.
    """
    names = remotes(git)
    if len(names) > 1:
        preferred = settings.get(git, "checkout.defaultRemote")
        names.sort(key=lambda name: (name != preferred, name != "origin"))
    best = None
    for name in names:
        ref = f"refs/remotes/{name}/{branch}"
        commit = git.resolve(ref)
        if commit and (best is None or (commit != git.resolve(best) and git.is_ancestor(best, ref))):
            best = ref
    return best


def make_from_remote(git: Git, branch: str, remote_ref: str) -> None:
    """As `git switch` would make it, with the upstream that the user's settings give it."""
    git.run("branch", branch, remote_ref)


def is_in_a_worktree(git: Git, branch: str) -> bool:
    """Whether any worktree has it checked out, this one included."""
    return f"branch refs/heads/{branch}" in git.run("worktree", "list", "--porcelain").split("\n")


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
    return [name for name in git.run("remote").split("\n") if name]


def push(git: Git, remote: str, branch: str) -> tuple[bool, str]:
    """Whether it worked, and what git and the user's hooks said. It is never forced."""
    ref = f"refs/heads/{branch}"
    target = ("--", remote, f"{ref}:{ref}")
    commands: list[tuple[str, ...]] = [("push", "--set-upstream", *target)]
    if lfs.holds_files(git) and not lfs.is_hooked_up(git):
        # The user's hook has its say before anything leaves, and a server may refuse pointers without files.
        commands = [
            ("push", "--dry-run", *target),
            ("lfs", "push", remote, ref),
            ("push", "--no-verify", "--set-upstream", *target),
        ]
    for command in commands:
        code, out, err = git.call(*command, as_user=True)
        if code:
            break
    return code == 0, f"{out.decode(errors='replace')}\n{err}".strip()
