"""Slots run Jobs: in the home workspace, in a worktree, or (cluster/) on another machine."""

import threading
from pathlib import Path
from typing import Protocol

from ralph.model.ending import Halt
from ralph.project.toolchain import story_checks
from ralph.project.workspace import worktrees
from ralph.runner import parking
from ralph.runner.attempt import attempt
from ralph.runner.context import Run
from ralph.verify.baseline import install
from ralph.verify.check_runner import CheckRunner
from ralph.verify.environment import Environment
from ralph.verify.job import Job, Outcome

_opening = threading.Lock()
"""One worktree at a time: so the first agent starts sooner, and stories do not all come to land at once."""


class SlotLost(Exception):
    """The machine went away with the attempt. That costs the story nothing."""


class Slot(Protocol):
    is_home: bool
    """Whether the work is verified in the very workspace that it lands from."""

    def run(self, job: Job, logs: Path) -> Outcome: ...


class HomeSlot:
    is_home = True

    def __init__(self, run: Run) -> None:
        self._run = run

    def run(self, job: Job, logs: Path) -> Outcome:
        if self._run.home.workspace.tree != job.start:
            self._run.branch.check_out(job.start)
        return attempt(job, self._run.home, logs)


class WorktreeSlot:
    """Its worktree is made when it is first needed, and then reused."""

    is_home = False

    def __init__(self, run: Run, name: str) -> None:
        self._run, self._name = run, name
        self._environment: Environment | None = None

    def run(self, job: Job, logs: Path) -> Outcome:
        if self._environment is None:
            with _opening:
                self._environment = self._open(job)
        outcome = attempt_detached(job, self._environment, logs)
        if outcome.tree != job.base_tree:  # it may wait a while for its turn to land
            git, feature = self._run.project.git, self._run.spec.feature
            _, commit = parking.park(git, feature, job.task.id, outcome.tree, job.base)
            outcome = outcome.model_copy(update={"parked": commit})
        if outcome.passed:
            runner = CheckRunner(self._environment, job.config, job.toolchain, logs)
            checks = job.toolchain.checks | story_checks(job.task, job.config)
            results = {name: result for name, check in checks.items() if (result := runner.recall(check))}
            outcome = outcome.model_copy(update={"check_results": results})
        self._environment.workspace.release(outcome.tree)
        return outcome

    def _open(self, job: Job) -> Environment:
        run = self._run
        git = worktrees.add(run.project.git, self._name, job.base)
        copies = worktrees.copy_files(run.project.git, git.root, run.config.workspace.copies)
        return run.environments.open(git, fresh=True, copies=copies, own_port=True)


def attempt_detached(job: Job, environment: Environment, logs: Path) -> Outcome:
    """An attempt in a workspace that has no branch, and may still hold another story's work."""
    workspace = environment.workspace
    logs.mkdir(parents=True, exist_ok=True)
    workspace.release(workspace.tree)
    workspace.check_out(job.base_tree, "what an earlier attempt left in its worktree")
    workspace.move_head(job.base)
    try:
        install(CheckRunner(environment, job.config, job.toolchain, logs))
    except Halt as halt:
        return Outcome(tree=job.start, halt=halt.ending)
    workspace.files.ignored.begin_next_story()
    workspace.files.switch(job.start)
    try:
        return attempt(job, environment, logs)
    finally:
        environment.apps.stop()  # the next story here has another base
