"""A run with the terminal attached: its views, its questions, its signals and its closing summary."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ralph.model.errors import RalphError
from ralph.model.state import RunState
from ralph.model.story import Story
from ralph.model.verdict import Verdict
from ralph.project import status
from ralph.project.locations import Project
from ralph.runner.context import Decision
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.system.signals import Signals
from ralph.views import run_questions
from ralph.views.console import Output
from ralph.views.listeners import JsonView, PlainView, View
from ralph.views.report.page import write_report
from ralph.views.summary import print_summary


@dataclass
class AtTerminal:
    view: View
    signals: Signals

    def step(
        self, story: Story, diff: str, verdicts: list[Verdict], evidence: list[str]
    ) -> tuple[Decision, str]:
        with self.view.paused(), self.signals.asking():
            return run_questions.ask_step(story, diff, verdicts, evidence)

    def red_base(self, text: str) -> Literal["allow", "fix", "quit"]:
        with self.view.paused(), self.signals.asking():
            return run_questions.ask_red_base(text)


def run_in_terminal(project: Project, options: Options, *, json: bool) -> int:
    state, signals = RunState(), Signals()
    can_ask = sys.stdin is not None and sys.stdin.isatty() and (sys.stdout.isatty() or sys.stderr.isatty())
    with signals.handled() as cancel:
        with watching(state, json=json) as view:
            finished = execute(
                project, options, state, [view], cancel, AtTerminal(view, signals) if can_ask else None
            )
        report = leave_report(project)
        if not json:
            print_summary(state, report)
    return finished.exit_code


def leave_report(project: Project) -> Path | None:
    """A run's result does not depend on its report: the disk may be full."""
    with contextlib.suppress(RalphError, OSError):
        return write_report(status.load(project), project.secrets)
    return None


@contextlib.contextmanager
def watching(state: RunState, *, json: bool) -> Iterator[View]:
    if json:
        yield JsonView()
    elif not Output().can_redraw:
        yield PlainView(state)
    else:
        from ralph.views.live import LiveView

        view = LiveView(state)
        with view.shown():
            yield view
