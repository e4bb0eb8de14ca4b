"""A run from beginning to end: lock, recover, start, loop, clean up, and say why it ended."""

import contextlib
import errno
import threading
import time
from collections.abc import Iterable, Iterator
from typing import NoReturn

from ralph import overview, schedule
from ralph.errors import EXIT_CODES, Halt, RalphError
from ralph.events import Emit, Notice, RunFinished
from ralph.inbox import Inbox
from ralph.project import Project
from ralph.runner import hold, notify, start
from ralph.runner.goal import Goal
from ralph.runner.loop import Loop
from ralph.runner.options import Options
from ralph.runner.recovery import recover
from ralph.runner.run import Person, Run
from ralph.runner.slots import HomeSlot, Slot, WorktreeSlot
from ralph.state import RunState
from ralph.system.journal import Recorder
from ralph.system.process import Cancel
from ralph.text import duration
from ralph.workspace import worktrees

_TICK = 0.1


def execute(
    project: Project,
    options: Options,
    state: RunState,
    listeners: Iterable[Emit],
    cancel: Cancel,
    person: Person | None = None,
) -> RunFinished:
    """Fills `state` as it goes. Raises RalphError if the run does not start."""
    emit = Recorder(project.journal, state, listeners)
    with (
        Inbox(project.state_dir).own("ralph loop" if options.task else "ralph run"),
        contextlib.ExitStack() as stack,
    ):
        recover(project, emit)
        project = Project(project.root, project.repository, project.named_prd)  # forget what was read before
        if options.pr:
            from ralph import github

            github.prepare(project)
        stack.callback(_remove_home_worktree, project)
        run, goal, branch = start.open_run(project, options, state, emit, cancel, person)
        warnings = start.refuse_what_cannot_work(run, goal)
        slots = stack.enter_context(_slots(run))
        start.announce(run, goal, branch, len(slots))
        for warning in warnings:
            emit(warning)
        halt = _work(run, goal, branch, slots)
        if options.pr and EXIT_CODES[halt.reason] in (0, 1, 3):
            halt = _publish(run, branch, halt)
        emit(RunFinished(reason=halt.reason, detail=halt.detail, exit_code=EXIT_CODES[halt.reason]))
        if halt.reason == "refused":
            raise RalphError(halt.detail)
    notify.send(run, "finished")
    assert state.finished
    return state.finished


def _work(run: Run, goal: Goal, branch: str, slots: list[Slot]) -> Halt:
    entered = False
    try:
        try:
            with _watching_the_clock(run):
                run.branch.hold()
                start.judge_the_base(run, goal)
                start.enter(run, goal, branch)
                entered = True
                _loop(run, goal, slots)
        except Halt as halt:
            ending = halt
        except RalphError as error:
            ending = _broken(error) if entered else Halt("refused", str(error))
        run.home.fence.repair(run.emit)
        run.branch.check_out()
        run.home.workspace.publish() if entered else None
        hold.release(run.project.state_dir)
    except (RalphError, OSError) as error:  # the hold stays, so the next run cleans up
        return _broken(error)
    blocked = [id for id, record in run.state.stories.items() if record.state == "blocked"]
    if blocked and EXIT_CODES[ending.reason] == 1:
        return Halt("blocked", f"Given up, and in need of a person: {', '.join(blocked)}. {ending.detail}")
    return ending


def _loop(run: Run, goal: Goal, slots: list[Slot]) -> NoReturn:
    try:
        Loop(run, goal, slots).work()
    except OSError as error:
        raise _broken(error) from None


def _broken(error: Exception) -> Halt:
    full = getattr(error, "errno", None) in (
        errno.ENOSPC,
        errno.EDQUOT,
        errno.EFBIG,
    ) or "No space left" in str(error)
    if full:
        return Halt("error", f"The disk is full: {error}. Free some space, then run again to go on.")
    return Halt("error", f"{str(error).rstrip('.')}. Mend that, then run again to go on.")


@contextlib.contextmanager
def _slots(run: Run) -> Iterator[list[Slot]]:
    options = run.options
    if options.scheduler:
        from ralph.cluster import connect

        with connect(run, options.scheduler, options.jobs) as remote:
            yield remote
        return
    jobs = options.jobs or 1
    slots: list[Slot] = [HomeSlot(run)] if jobs == 1 else [WorktreeSlot(run, str(n + 1)) for n in range(jobs)]
    try:
        yield slots
    finally:
        if not hold.read(run.project.state_dir):  # otherwise they may hold work that is not parked yet
            for slot in slots:
                slot.close()


def _remove_home_worktree(project: Project) -> None:
    path = worktrees.folder_of(project.git) / "home"
    if path.exists() and not hold.read(project.state_dir):
        worktrees.remove(project.git, path)


@contextlib.contextmanager
def _watching_the_clock(run: Run) -> Iterator[None]:
    """Cancels whatever runs when time is up, when `ralph stop --now` asks, or when the journal fails."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_TICK):
            if time.time() >= run.deadline:
                run.cancel.set(*schedule.reached("time", duration(run.config.limits.time)).args)
            elif run.inbox.pending("stop-now"):
                run.cancel.set("stopped", "Stopped by `ralph stop --now`. Run the command again to go on.")
            elif run.emit.failure:
                run.cancel.set(*_broken(run.emit.failure).args)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _publish(run: Run, branch: str, halt: Halt) -> Halt:
    from ralph import github

    view = overview.load(run.project)
    view.state.apply(RunFinished(reason=halt.reason, detail=halt.detail, exit_code=EXIT_CODES[halt.reason]))
    try:
        run.emit(Notice(message=f"The pull request: {github.publish(run.project, view, branch)}"))
    except RalphError as error:
        return Halt("error", f"{halt.detail} But the pull request could not be made: {error}")
    return halt
