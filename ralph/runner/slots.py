"""Slots run Jobs: in the home workspace, in a worktree, or (cluster/) on another machine."""

from pathlib import Path
from typing import Protocol

from ralph.model.ending import Halt
from ralph.project.workspace import worktrees
from ralph.project.workspace.workspace import Workspace
from ralph.runner import parking
from ralph.runner.attempt import attempt
from ralph.runner.context import Run
from ralph.system.ports import free_port
from ralph.system.process import Shell
from ralph.verify.baseline import install
from ralph.verify.environment import Environment
from ralph.verify.job import Job, Outcome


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
        self._environment = self._environment or self._open(job)
        outcome = attempt_detached(job, self._environment, logs)
        if outcome.tree != job.base_tree:  # it may wait a while for its turn to land
            _, commit = parking.park(
                self._run.project.git, self._run.feature, job.story.id, outcome.tree, job.base
            )
            outcome = outcome.model_copy(update={"parked": commit})
        self._environment.workspace.claim.set(None)
        return outcome

    def _open(self, job: Job) -> Environment:
        run, home = self._run, self._run.home
        git = worktrees.add(run.project.git, self._name, job.base)
        copies = worktrees.copy_files(run.project.git, git.root, run.config.workspace.copies)
        workspace = Workspace(git, run.emit)
        workspace.files.ignored.count_as_the_users(copies)
        shell = Shell(git.root, home.shell.env, run.cancel, home.shell.secrets).with_env(own_port())
        environment = Environment(workspace, shell, home.git_config, installed=None, outages=home.outages)
        if run.config.sandbox.enabled:
            environment.confine(run.config, run.own)
        return environment


def attempt_detached(job: Job, environment: Environment, logs: Path) -> Outcome:
    """An attempt in a workspace that has no branch, and may still hold another story's work."""
    workspace = environment.workspace
    logs.mkdir(parents=True, exist_ok=True)
    workspace.claim.set(None)
    workspace.check_out(job.base_tree, "what an earlier attempt left in its worktree")
    workspace.move_head(job.base)
    try:
        install(environment, job.toolchain, job.config, logs)
    except Halt as halt:
        return Outcome(tree=job.start, halt=halt.ending)
    workspace.files.ignored.begin_next_story()
    workspace.files.switch(job.start)
    return attempt(job, environment, logs)


def own_port() -> dict[str, str]:
    return dict.fromkeys(("PORT", "RALPH_PORT"), str(free_port()))
