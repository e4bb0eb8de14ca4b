"""What every stage is given: the job, the work, and the means to run things on it. It is frozen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ralph.model.browser_steps import Step
from ralph.model.config import Check
from ralph.model.events import Judged, Phase, StageStarted
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.project.detection import affects_detection
from ralph.project.toolchain import Toolchain, story_checks
from ralph.project.workspace.disturbance import watched
from ralph.project.workspace.hooks import Hooks
from ralph.project.workspace.workspace import Workspace
from ralph.system.process import Finished
from ralph.verify.check_runner import CheckRunner, log_path
from ralph.verify.diff import Diff
from ralph.verify.environment import Environment
from ralph.verify.job import Job
from ralph.verify.stage_results import Results

PRE_COMMIT_HOOK = "pre-commit hook"


@dataclass(frozen=True)
class Verification:
    job: Job
    environment: Environment
    logs: Path
    diff: Diff
    """From the base to the work."""
    offered_steps: Sequence[Step] | None
    """The browser steps in the agent's reply. None if it has yet to reply."""
    phase: Phase
    hidden: tuple[str, ...] = ()
    """Ignored files that are set aside while the checks run, as the commit would lack them."""

    @staticmethod
    def of(
        job: Job, environment: Environment, logs: Path, steps: Sequence[Step] | None, phase: Phase
    ) -> "Verification":
        """For the workspace's last snapshot."""
        workspace = environment.workspace
        return Verification(
            job, environment, logs, Diff(workspace.git, job.base_tree, workspace.tree), steps, phase
        )

    def of_the_files_now(self) -> "Verification":
        return replace(self, diff=Diff(self.workspace.git, self.job.base_tree, self.workspace.tree))

    @property
    def workspace(self) -> Workspace:
        return self.environment.workspace

    @cached_property
    def toolchain(self) -> Toolchain:
        """The job's, and any checks that the work itself has brought into the project."""
        if any(affects_detection(path) for path in self.diff.changes):
            return self.job.toolchain.detected_again(self.job.config, self.workspace.root)
        return self.job.toolchain

    @cached_property
    def runner(self) -> CheckRunner:
        return CheckRunner(self.environment, self.job.config, self.toolchain, self.logs)

    @cached_property
    def own_checks(self) -> dict[str, Check]:
        return story_checks(self.job.task, self.job.config)

    @property
    def checks(self) -> dict[str, Check]:
        """The project's, and then the story's own."""
        return self.toolchain.checks | self.own_checks

    @cached_property
    def may_edit(self) -> Callable[[str], bool]:
        """Whether the story's `mayEdit` covers a path."""
        return file_kinds.matcher(self.job.task.may_edit)

    def begin(self, stage: str, name: str = "") -> None:
        self.workspace.emit(StageStarted(story=self.job.task.id or None, stage=stage, name=name))

    def report(self, *verdicts: Verdict) -> Results:
        """Announce verdicts as soon as they are known, and return them for the stage's results."""
        completed = tuple(self._with_context(verdict) for verdict in verdicts)
        for verdict in completed:
            self.workspace.emit(Judged(story=self.job.task.id, phase=self.phase, verdict=verdict))
        return Results(verdicts=completed)

    def _with_context(self, verdict: Verdict) -> Verdict:
        if not verdict.ok and self.hidden and verdict.stage in ("check", "browser"):
            hint = f"Ignored files are not committed, so this ran without {listed(list(self.hidden))}."
            detail = verdict.detail.removeprefix(f"{hint}\n")  # a failure that stands is reported again
            verdict = verdict.model_copy(update={"detail": f"{hint}\n{detail}"})
        log = log_path(self.logs, verdict.name)
        if log.exists():
            verdict = verdict.model_copy(update={"files": [*verdict.files, log.name]})
        return verdict

    def run_hook(self, hooks: Hooks, name: str) -> Finished:
        """The user's pre-commit hook. `name` is that of the log."""
        shell, git, log = self.environment.hook_shell, self.workspace.git, log_path(self.logs, name)

        def run() -> Finished:
            own_faults = self.environment.own_faults
            return own_faults.left_out_of(PRE_COMMIT_HOOK, log, lambda: hooks.pre_commit(shell, git, log))

        return watched(self.workspace, PRE_COMMIT_HOOK, run)

    def with_old(self, names: Iterable[str]) -> str:
        """The workspace's tree, with these changed files as they are on the base."""
        old = {name: self.diff.changes[name].old for name in names}
        return self.workspace.git.edited(self.workspace.tree, old)

    def put_back(self, names: Iterable[str], what: str) -> None:
        self.workspace.restore(self.with_old(names), what)
