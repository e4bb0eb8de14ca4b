"""Which run the user means, and whether it is still going."""

from typing import NamedTuple

from ralph.model import feature_key
from ralph.model.events import RunStarted
from ralph.model.state import RunState
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock, Owner
from ralph.system.git import Git


class LatestRun(NamedTuple):
    state: RunState
    """Empty if there has been no run."""
    running: bool


def find_latest_run(project: Project) -> LatestRun:
    # The locks are asked before and after, as the run may end or begin while its journal is being read.
    owners = _lock_owners(project.git)
    state = _latest_state(project)
    if state.started is None or state.finished:
        return LatestRun(state, running=False)
    owners += _lock_owners(project.git)
    # An owner whose record cannot be read has no pid, and may well be this run.
    running = any(owner.pid in (state.started.pid, None) for owner in owners)
    return LatestRun(state, running)


def _lock_owners(git: Git) -> list[Owner]:
    """The commands that are at work in any of the repository's checkouts, which all share one journal."""
    owners = []
    for git_dir in (git.common_dir, *git.common_dir.glob("worktrees/*")):
        if owner := CheckoutLock(git_dir / "ralph").owner():
            owners.append(owner)
    return owners


def _latest_state(project: Project) -> RunState:
    """The state of the newest run, or else of the newest run of the project's PRD."""
    journal = project.journal
    runs = journal.runs()
    if not runs:
        return RunState()
    if not project.named_prd:
        newest = journal.state(runs[-1].feature)
        if _is_what_the_user_means(project, runs[-1], newest):
            return newest
    for run in reversed(runs):
        if _is_of_the_prd(project, run):
            return journal.state(run.feature)
    return RunState()


def _is_what_the_user_means(project: Project, newest: RunStarted, state: RunState) -> bool:
    """Without --prd, the newest run is meant, unless it is over and was of a PRD other than the usual one."""
    if not state.finished or newest.mode == "loop":
        return True
    return not project.prd_path.exists() or _is_of_the_prd(project, newest)


def _is_of_the_prd(project: Project, run: RunStarted) -> bool:
    prd_name = project.name(project.prd_path)
    return run.mode == "run" and feature_key.prd_file(run.feature) == prd_name
