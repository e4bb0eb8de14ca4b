"""`ralph run` and `ralph loop` in a terminal: the view, the questions, the signals and the summary."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ralph.commands import dry_run
from ralph.commands.report import leave_report
from ralph.commands.warm_up import warm_up
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.state import RunState
from ralph.model.story import Task
from ralph.model.verdict import Verdict
from ralph.project import status
from ralph.project.locations import Project
from ralph.runner.context import Answer
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.system.signals import Signals
from ralph.views import ask, run_questions
from ralph.views.console import Output, spooled
from ralph.views.dry_run import print_plan
from ralph.views.listeners import JsonView, PlainView, View
from ralph.views.live import LiveView
from ralph.views.summary import print_summary


@dataclass
class PersonAtTerminal:
    """Puts the runner's questions to the user. The view is paused meanwhile."""

    view: View
    signals: Signals

    def step(self, task: Task, diff: str, verdicts: list[Verdict], evidence: list[str]) -> tuple[Answer, str]:
        with self.view.paused(), self.signals.asking():
            return run_questions.ask_step(task, diff, verdicts, evidence)

    def red_base(self, text: str) -> Literal["allow", "fix", "quit"]:
        with self.view.paused(), self.signals.asking():
            return run_questions.ask_red_base(text)


def run_in_terminal(project: Project, options: Options, *, json: bool) -> int:
    """Carry out the run, show it as it goes, and return its exit code."""
    state = RunState()
    signals = Signals()
    warm_up()
    with signals.handled() as cancel, spooled(lambda: _has_to_end(state)):
        with open_view(state, json=json) as view:
            person = PersonAtTerminal(view, signals) if _can_ask() else None
            ending = execute(project, options, state, [view], cancel, person)
        report = leave_report(project)
        if not json:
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


def show_dry_run(project: Project, options: Options, *, json: bool) -> None:
    print_plan(dry_run.plan(project, options), json=json)


@contextlib.contextmanager
def open_view(state: RunState, *, json: bool) -> Iterator[View]:
    """The view that suits the output. However the block ends, the terminal is left as it was found."""
    if json:
        yield JsonView()
    elif Output().can_redraw:
        view = LiveView(state)
        with view.shown():
            yield view
    else:
        yield PlainView(state)


def _can_ask() -> bool:
    """Whether a person could both see a question and answer it."""
    return ask.has_keyboard() and (sys.stdout.isatty() or sys.stderr.isatty())
