"""Which branch a feature's work goes on, and what a remote already has of it."""

from ralph.model.text import listed, numbered, slug
from ralph.project.locations import Project
from ralph.project.prd import merge
from ralph.project.prd.features import same_feature
from ralph.project.prd.file import Prd
from ralph.system.git import Git, branches, history


def branch_for(project: Project, prd: Prd | None, words: str) -> str:
    """The PRD's branch; else the ralph/ branch that is checked out or holds this feature; else a new one."""
    git = project.git
    if prd and prd.branch_name:
        return prd.branch_name
    current = git.branch()
    if current and current.startswith("ralph/"):
        return current
    names = numbered(f"ralph/{slug(words) or 'stories'}")
    return next(name for name in names if not is_known(git, name) or _holds(project, name, prd))


def is_known(git: Git, branch: str) -> bool:
    """Whether this repository or a remote has the branch."""
    return git.resolve(branches.ref_of(git, branch)) is not None


def _holds(project: Project, branch: str, prd: Prd | None) -> bool:
    """Whether earlier runs of this PRD worked on the branch."""
    if prd is None:
        return False
    if theirs := merge.prd_at(project, branches.ref_of(project.git, branch)):
        return same_feature(theirs, prd)
    last_run = project.journal.state(project.feature(None)).started  # git ignores the PRD
    return last_run is not None and last_run.branch == branch


def remote_to_go_on_from(project: Project, branch: str) -> str | None:
    """The remote's ref, if only a remote has the branch, and its work is not in this checkout yet."""
    git = project.git
    if branches.exists(git, branch):
        return None
    ref = branches.on_a_remote(git, branch)
    if ref is None or git.is_ancestor(ref, "HEAD") or merge.is_squashed(project, branch):
        return None
    return ref


def with_work_on_the_branch(project: Project, prd: Prd) -> tuple[Prd, str]:
    """The PRD as a run would take it, and the revision that has its stories' commits. Needs no journal."""
    git, branch = project.git, branch_for(project, prd, prd.project)
    is_local = branches.exists(git, branch) and merge.is_apart(git, branch)
    if is_local or remote_to_go_on_from(project, branch):
        return merge.joined(project, prd, branch), branches.ref_of(git, branch)
    return prd, "HEAD"


def remote_is_ahead(git: Git, branch: str) -> str | None:
    """What to say if stories have landed on a remote's copy of the branch that the local one lacks."""
    ref = branches.on_a_remote(git, branch)
    if ref is None or not branches.exists(git, branch):
        return None
    own = f"refs/heads/{branch}"
    theirs = {landed.story for landed in history.story_commits(git, f"{own}..{ref}")}
    rebased = {landed.story for landed in history.story_commits(git, f"{ref}..{own}")}
    if not theirs - rebased:
        return None
    name = ref.removeprefix("refs/remotes/")
    return (
        f"{name} has stories that your {branch} lacks: {listed(sorted(theirs - rebased))}. "
        f"To keep them from being done again, run `git merge {name}` on that branch first."
    )
