"""A run from beginning to end: lock, recover, start, loop, clean up, and say why it ended."""

import contextlib
import errno
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ralph.model.budget import limit_reached
from ralph.model.ending import RUN_AGAIN, Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice, RunFinished
from ralph.model.state import RunState
from ralph.model.text import duration, listed
from ralph.project import status
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.workspace import worktrees
from ralph.runner import checkpoint, notify, preflight, start
from ralph.runner.context import Person, Run
from ralph.runner.goal import Goal
from ralph.runner.loop import STOPPED, Loop
from ralph.runner.options import Options
from ralph.runner.recovery import recover
from ralph.runner.slots import HomeSlot, Slot, WorktreeSlot
from ralph.system.git import GitError
from ralph.system.journal import Recorder
from ralph.system.process import Cancel

_TICK = 0.1
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
        stack.enter_context(CheckoutLock(project.state_dir).held("loop" if options.task else "run"))
        recover(project, emit)
        stack.callback(_remove_worktrees, project)
        # A copy of the project has forgotten the settings that it read before they were put back.
        run, goal = start.open_run(replace(project), options, state, emit, cancel, person)
        warnings = preflight.check_run(run, goal)
        slots = stack.enter_context(_slots(run))
        start.announce(run, goal, len(slots))
        for warning in warnings:
            emit(Notice(level="warning", message=warning))
        ending = _or_blocked(run, _cleaned_up(run, _work(run, goal, slots)))
        if options.pr:
            ending = _published(run, ending)
        emit(_as_event(ending))
    if ending.reason == "refused":
        raise RalphError(ending.detail)
    notify.send(run, "finished")
    return ending


def _work(run: Run, goal: Goal, slots: list[Slot]) -> Ending:
    entered = False
    try:
        with _watching_the_clock(run):
            run.branch.hold()
            preflight.check_base(run, goal)
            start.enter(run, goal)
            entered = True
            Loop(run, goal, slots).work()
    except Halt as halt:
        return halt.ending
    except RalphError as error:
        return _broken(error) if entered else Ending("refused", str(error))
    except OSError as error:
        return _broken(error)


def _cleaned_up(run: Run, ending: Ending) -> Ending:
    try:
        run.home.git_config.repair(run.emit)
        run.branch.leave()
        checkpoint.release(run.project.state_dir)
    except (RalphError, OSError) as error:  # the hold stays, so the next run cleans up
        return _broken(error)
    return ending


def _or_blocked(run: Run, ending: Ending) -> Ending:
    """A story that needs a person outranks a limit."""
    asked_for = run.options.stories or run.state.stories
    blocked = [id for id in asked_for if run.state.stories[id].state == "blocked"]
    if blocked and ending.exit_code == 1:
        return Ending("blocked", f"Given up, and in need of a person: {listed(blocked)}. {ending.detail}")
    return ending


def _as_event(ending: Ending) -> RunFinished:
    return RunFinished(
        reason=ending.reason,
        detail=ending.detail,
        exit_code=ending.exit_code,
        brief=ending.brief,
        unreported=ending.unreported,
    )


def _broken(error: Exception) -> Ending:
    no_room = isinstance(error, OSError) and error.errno in _NO_ROOM
    if no_room or (isinstance(error, GitError) and error.disk_is_full):
        return Ending("error", f"The disk is full: {error}. Free some space, then run again to go on.")
    return Ending("error", f"{str(error).rstrip('.')}. Mend that, then run again to go on.")


def _slots(run: Run) -> contextlib.AbstractContextManager[list[Slot]]:
    options = run.options
    if options.scheduler:
        from ralph.runner.cluster import connect

        return connect(run, options.scheduler, options.jobs)
    if (options.jobs or 1) == 1:
        return contextlib.nullcontext([HomeSlot(run)])
    return contextlib.nullcontext([WorktreeSlot(run, str(n + 1)) for n in range(options.jobs or 1)])


def _remove_worktrees(project: Project) -> None:
    if not checkpoint.read(project.state_dir):  # otherwise they may hold work that is not parked yet
        worktrees.remove_all(project.git)


@contextlib.contextmanager
def _watching_the_clock(run: Run) -> Iterator[None]:
    """Cancels whatever runs when time is up, when `ralph stop` asks, or when the journal fails."""
    over = threading.Event()

    def watch() -> None:
        told = False
        while not over.wait(_TICK):
            if run.budget.seconds_left() <= 0:
                run.cancel.set(limit_reached("time", duration(run.config.limits.time)))
            elif run.inbox.pending("stop-now"):
                run.cancel.set(Ending("stopped", "Stopped by `ralph stop --now`.", RUN_AGAIN))
            elif run.emit.failure:
                run.cancel.set(_broken(run.emit.failure))
            elif run.inbox.pending("stop"):
                if _is_only_waiting(run.state):
                    run.cancel.set(STOPPED)
                elif not told:
                    told = True
                    run.emit(Notice(message="Asked to stop, so no further attempt starts."))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _is_only_waiting(state: RunState) -> bool:
    """An outage may last for hours, and no agent is at work meanwhile."""
    in_hand = [
        record for record in list(state.stories.values()) if record.waiting or record.state == "running"
    ]
    return bool(in_hand) and all(record.waiting for record in in_hand)


def _published(run: Run, ending: Ending) -> Ending:
    """--pr, unless the run never began or a signal ended it."""
    from ralph.runner import github

    if ending.exit_code not in (0, 1, 3):
        return ending
    view = status.load(run.project)
    view.state.apply(_as_event(ending))
    try:
        run.emit(Notice(message=f"The pull request: {github.publish(run.project, view, run.branch.name)}"))
    except RalphError as error:
        failure = f"But the pull request could not be made: {error}"
        brief = f"{ending.brief or ending.detail} {failure}"
        return Ending("error", f"{ending.detail} {failure}", brief=brief)
    return ending
