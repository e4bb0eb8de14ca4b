"""A run from beginning to end: lock, recover, start, loop, clean up, and say why it ended."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice, RunFinished
from ralph.model.state import RunState
from ralph.model.text import listed
from ralph.project import status
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.workspace import worktrees
from ralph.project.workspace.workspace import Workspace
from ralph.runner import checkpoint, cluster, github, notify, parking, preflight, start, untried_tests
from ralph.runner.context import Person, Run
from ralph.runner.goals import Goal, goal_of
from ralph.runner.loop import ENDING, Loop
from ralph.runner.options import Options
from ralph.runner.recovery import recover
from ralph.runner.slots import HomeSlot, Slot, WorktreeSlot
from ralph.runner.watchdog import Watchdog, ending_for
from ralph.system import disk
from ralph.system.git import GitError
from ralph.system.journal import Recorder
from ralph.system.process import Cancel

LIMITS = ("iterations", "time", "cost", "tokens")


def execute(
    project: Project,
    options: Options,
    state: RunState,
    listeners: Iterable[Emit],
    cancel: Cancel,
    person: Person | None = None,
) -> Ending:
    """Fills `state` as it goes. Raises RalphError if the run does not start."""
    emit = Recorder(project.journal, state, listeners, project.secrets)
    with contextlib.ExitStack() as stack:
        stack.enter_context(CheckoutLock(project.state_dir).held(options.command))
        watchdog = stack.enter_context(Watchdog(project, options, emit, cancel).watching())
        try:
            recover(project, emit)
            stack.callback(_remove_worktrees, project)
            # Recovery may have put back ralph.toml and .gitignore.
            run = start.open_run(project.read_again(), options, state, emit, Cancel(watchdog.cancel), person)
            watchdog.follow(run)
            goal = goal_of(run)
            warnings = preflight.check_run(run, goal)
            slots = stack.enter_context(_slots(run))
        except Halt as halt:  # the run has not started, so the journal has nothing to end
            raise RalphError(halt.ending.detail, halt.ending.exit_code) from None
        except (RalphError, OSError) as error:
            if _is_a_full_disk(error):
                raise RalphError(ending_for(error, project).detail) from None
            raise
        start.announce(run, goal, len(slots))
        for warning in warnings:
            emit(Notice(level="warning", message=warning))

        with run.environments.sharing_apps():
            ending = _work(run, goal, slots)
            if ending.reason in LIMITS:
                ending = _beyond_the_budget(run, goal, ending)
            run.cancel.set(ENDING)
        ending = _clean_up(run, ending)
        ending = _blocked_outranks_a_limit(run, ending)
        if options.pr:
            with watchdog.overtime():
                ending = _publish(run, ending)
        emit(_as_event(ending))
    if ending.reason == "refused":
        raise RalphError(ending.detail)
    notify.send(run, "finished")
    return ending


def _slots(run: Run) -> contextlib.AbstractContextManager[list[Slot]]:
    options = run.options
    if options.scheduler:
        return cluster.connect(run, options.scheduler, options.jobs)
    if options.jobs in (None, 1):
        return contextlib.nullcontext([HomeSlot(run)])
    return contextlib.nullcontext([WorktreeSlot(run, str(number + 1)) for number in range(options.jobs or 1)])


def _work(run: Run, goal: Goal, slots: list[Slot]) -> Ending:
    has_begun = False
    try:
        run.branch.checkpoint()
        if refusal := run.undisturbed(lambda: preflight.check_base(run, goal)):
            return refusal
        start.enter(run, goal)
        has_begun = True
        run.undisturbed(lambda: untried_tests.leave_out(run, goal))
        return Loop(run, goal, slots).work()
    except Halt as halt:
        return halt.ending
    except (RalphError, OSError) as error:
        if has_begun or isinstance(error, OSError) or _is_a_full_disk(error):
            return ending_for(error, run.project)
        return Ending("refused", str(error))


def _beyond_the_budget(run: Run, goal: Goal, ending: Ending) -> Ending:
    try:
        return run.undisturbed(lambda: goal.beyond_the_budget(ending))
    except Halt as halt:
        return halt.ending
    except (RalphError, OSError) as error:
        return ending_for(error, run.project)


def _is_a_full_disk(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in disk.NO_ROOM
    return isinstance(error, GitError) and error.disk_is_full


def _clean_up(run: Run, ending: Ending) -> Ending:
    """Save first. If anything fails, the files and the checkpoint stay, and the next run cleans up."""
    try:
        run.home.git_config.repair(run.emit)
        _park_what_is_left(run)
        for workspace in run.environments.workspaces:
            if workspace is not run.home.workspace:
                workspace.save_hidden_files()
        run.undisturbed(run.branch.leave)
        run.home.other_branches.look(run.emit, last=True)
        checkpoint.remove(run.project.state_dir)
        return ending
    except Halt as halt:
        if ending.reason != halt.ending.reason or _still_claimed(run):  # it says what kept git waiting
            ending = halt.ending
    except (RalphError, OSError) as error:
        ending = ending_for(error, run.project)
    checkpoint.leave_behind(run.project.state_dir)
    if unsaved := [workspace.claim.story or "" for workspace in _still_claimed(run)]:
        where = f"The work on {listed(unsaved)} could not be saved, so its files stay for the next run."
        ending = replace(ending, message=f"{ending.message} {where}")
    return ending


def _still_claimed(run: Run) -> list[Workspace]:
    return [workspace for workspace in run.environments.workspaces if workspace.claim.current]


def _park_what_is_left(run: Run) -> None:
    """The work of attempts that an error cut short."""
    for workspace in _still_claimed(run):
        if not workspace.claim.work:
            workspace.files.snapshot()
        parked = parking.park_claimed(
            workspace, run.spec.feature, None, lambda path: path not in run.spec.own
        )
        if parked:
            run.emit(parked)
        workspace.claim.set(None)


def _blocked_outranks_a_limit(run: Run, ending: Ending) -> Ending:
    asked_for = run.options.stories or run.state.stories
    blocked = [
        id
        for id in asked_for
        if run.state.stories[id].state == "blocked" and not run.state.stories[id].info.is_fix
    ]
    if blocked and ending.exit_code == 1:
        return Ending("blocked", f"Given up, and in need of a person: {listed(blocked)}. {ending.detail}")
    return ending


def _publish(run: Run, ending: Ending) -> Ending:
    """--pr, unless the run never began or a signal ended it."""
    if ending.exit_code not in (0, 1, 3):
        return ending
    overview = status.load(run.project)
    overview.state.apply(_as_event(ending))
    try:
        url = github.publish(run.project, overview, run.branch.name)
    except Halt as halt:
        failure = f"But the pull request was not made: {halt.ending.message}"
        return replace(halt.ending, message=f"{ending.brief or ending.message} {failure}")
    except RalphError as error:
        failure = f"But the pull request could not be made: {error}"
        return Ending(
            "error", f"{ending.detail} {failure}", brief=f"{ending.brief or ending.detail} {failure}"
        )
    run.emit(Notice(message=f"The pull request: {url}"))
    return ending


def _as_event(ending: Ending) -> RunFinished:
    return RunFinished(
        reason=ending.reason,
        detail=ending.detail,
        exit_code=ending.exit_code,
        brief=ending.brief,
        unreported=ending.unreported,
        commit=ending.commit,
    )


def _remove_worktrees(project: Project) -> None:
    if not checkpoint.read(project.state_dir):  # otherwise they may hold work that is not parked yet
        with contextlib.suppress(Halt, GitError, OSError):  # the next run removes them
            worktrees.remove_all(project.git)
