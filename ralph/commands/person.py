"""The user, as the runner sees them."""

from dataclasses import dataclass
from typing import Literal

from ralph.model.story import Task
from ralph.model.verdict import Verdict
from ralph.runner.context import Answer
from ralph.system.signals import Signals
from ralph.views import run_questions
from ralph.views.listeners import View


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
