"""`ralph run` and `ralph loop` in a terminal: the view, the questions, the signals and the summary."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator

from ralph.commands.report import leave_report
from ralph.commands.warm_up import warm_up
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.state import RunState
from ralph.project import status
from ralph.project.locations import Project
from ralph.runner.context import Person
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.system.signals import Signals
from ralph.views.listeners import JsonView, PlainView, View
from ralph.views.output import Output, has_keyboard, spooled


def run_in_terminal(project: Project, options: Options, *, json: bool) -> int:
    """Carry out the run, show it as it goes, and return its exit code."""
    state = RunState()
    signals = Signals()
    warm_up()
    with signals.handled() as cancel, spooled(lambda: _has_to_end(state)):
        with open_view(state, json=json) as view:
            ending = execute(project, options, state, [view], cancel, _person(view, signals))
        report = leave_report(project)
        if not json:
            from ralph.views.summary import print_summary  # see warm_up.py

            add_stories_passed_elsewhere(project, state)
            print_summary(state, report)
    return ending.exit_code


def add_stories_passed_elsewhere(project: Project, state: RunState) -> None:
    """So that the summary gives their evidence. If git fails now, the run's result stands."""
    if state.started and not state.is_loop:
        with contextlib.suppress(RalphError, OSError, Halt):
            status.find_missing_commits(project.git, state, f"refs/heads/{state.started.branch}")


def _has_to_end(state: RunState) -> bool:
    """Whether the run was stopped or its time is up, so that a slow reader gets only a moment more."""
    if state.finished and state.finished.reason in ("stopped", "time"):
        return True
    started = state.started
    return started is not None and time.time() > started.time + (started.limits.seconds or math.inf)


@contextlib.contextmanager
def open_view(state: RunState, *, json: bool) -> Iterator[View]:
    """The view that suits the output. However the block ends, the terminal is left as it was found."""
    if json:
        yield JsonView()
    elif Output().can_redraw:
        from ralph.views.live import LiveView

        view = LiveView(state)
        with view.shown():
            yield view
    else:
        yield PlainView(state)


def _person(view: View, signals: Signals) -> Person | None:
    """None unless somebody could both see a question and answer it."""
    if not (has_keyboard() and (sys.stdout.isatty() or sys.stderr.isatty())):
        return None
    from ralph.commands.person import PersonAtTerminal

    return PersonAtTerminal(view, signals)
