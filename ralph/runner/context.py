"""What the parts of one run share."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from ralph.model.budget import Budget
from ralph.model.config import Config
from ralph.model.events import Notice
from ralph.model.policy import Tolerance
from ralph.model.state import RunState
from ralph.model.story import Task
from ralph.model.text import safe_name
from ralph.model.verdict import Verdict
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.head import Disturbed
from ralph.runner.branch import Branch
from ralph.runner.goal_spec import GoalSpec
from ralph.runner.options import Options
from ralph.system.journal import Recorder
from ralph.system.process import Cancel
from ralph.system.secrets import Secrets
from ralph.verify.check_runner import CheckRunner
from ralph.verify.environment import Environment, Environments

Answer = Literal["accept", "reject", "skip", "quit"]
T = TypeVar("T")
_MOST_DISTURBANCES = 5


class Person(Protocol):
    """Someone at a terminal."""

    def step(self, task: Task, diff: str, verdicts: list[Verdict], evidence: list[str]) -> tuple[Answer, str]:
        """Whether a story that has passed may land, and the comment that goes with a rejection."""

    def red_base(self, text: str) -> Literal["allow", "fix", "quit"]:
        """What to do about checks that fail before any work."""


@dataclass
class Run:
    # Fixed when the run opens
    project: Project
    spec: GoalSpec
    options: Options
    config: Config
    templates: Templates
    budget: Budget
    person: Person | None
    emit: Recorder
    cancel: Cancel
    environments: Environments
    home: Environment
    """Where the branch is checked out: the user's checkout, or with --worktree one of ralph's."""
    branch: Branch

    # These change as it goes
    state: RunState
    toolchain: Toolchain
    tolerance: Tolerance
    blank: bool
    """The project has no source yet."""
    faulty_tests: dict[str, dict[str, bool]] = field(default_factory=dict)
    """By a story's commit and a check's name: whether its reviewer's tests were found to fail that check."""
    _attempt_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    _disturbances: Counter[int] = field(default_factory=Counter)
    """By the number of iterations that had been made."""

    @property
    def secrets(self) -> Secrets:
        return self.environments.secrets

    @property
    def inbox(self) -> Inbox:
        return Inbox(self.project.state_dir)

    @property
    def known_failures(self) -> dict[str, list[str]] | None:
        """What the project's checks may still fail for at the end. None is whatever they fail for now."""
        if self.tolerance == "always" and not self.state.iterations:
            return None
        return self.state.last_landed.known_failures if self.state.last_landed else {}

    def start_over(self, disturbed: Disturbed) -> None:
        """Get ready to repeat what a git command has disturbed outside an attempt, unless that never ends."""
        self._disturbances[self.state.iterations] += 1
        if self._disturbances[self.state.iterations] > _MOST_DISTURBANCES:
            raise disturbed
        self.emit(Notice(message="Checking again: a git command got in the way"))
        self.home.results.clear()
        self.branch.follow()
        self.branch.check_out()

    def undisturbed(self, action: Callable[[], T]) -> T:
        while True:
            try:
                return action()
            except Disturbed as disturbed:
                self.start_over(disturbed)

    def checks(self, logs: Path) -> CheckRunner:
        """For the home workspace."""
        return CheckRunner(self.home, self.config, self.toolchain, logs)

    def logs(self, name: str) -> Path:
        return self.project.journal.home / "runs" / self.emit.run / name

    def next_logs(self, task: Task) -> Path:
        return self.logs(f"{next(self._attempt_numbers):03}-{safe_name(task.id)}")
