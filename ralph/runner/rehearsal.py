"""The verification of an attempt, rehearsed on a replica of its workspace, for `ralph check`."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from ralph.model.browser_steps import Step
from ralph.model.errors import RalphError, did_you_mean
from ralph.model.events import Emit, Event, Notice
from ralph.model.sizes import size
from ralph.model.text import listed
from ralph.model.verdict import Evidence, Verdict
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.toolchain import Toolchain
from ralph.project.workspace import virtual_envs
from ralph.project.workspace.backups import Backups
from ralph.project.workspace.hooks import Hooks
from ralph.project.workspace.ignored import is_within
from ralph.project.workspace.replica import LARGEST_IGNORED, Replica
from ralph.project.workspace.uncommitted import uncommitted
from ralph.project.workspace.watched import WatchedFiles
from ralph.runner.start import is_blank
from ralph.system import files
from ralph.system.git import Git
from ralph.system.process import Cancel, environment
from ralph.verify.baseline import baseline
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks.runtime import cache_folder
from ralph.verify.environment import Environment, Environments
from ralph.verify.guards.agent_cleanup import builds_on, clean_up, left_the_base
from ralph.verify.job import Job
from ralph.verify.pipeline import judge, judge_failed, judge_only
from ralph.verify.running_attempt import RunningAttempt
from ralph.verify.stage_results import Results
from ralph.verify.stages.browser import NO_SERVER
from ralph.verify.verification import Verification

BROWSER = "browser"


@dataclass(frozen=True)
class Forecast:
    """What the runner would make of the work."""

    results: Results
    evidence: Sequence[Evidence] = ()
    awaits_review: bool = False
    put_back: dict[str, list[str]] = field(default_factory=dict)
    """Paths, by what they are, such as "protected files"."""
    warnings: Sequence[str] = ()

    @property
    def passes(self) -> bool:
        return not self.results.has_failed


@dataclass(frozen=True)
class Rehearsal:
    """With no `attempt`, the work is what is uncommitted, and the job still lacks its base and baseline."""

    project: Project
    job: Job
    attempt: RunningAttempt | None
    steps: list[Step] | None
    only: str | None
    logs: Path

    def run(self, emit: Emit, cancel: Cancel) -> Forecast:
        def without_refs(event: Event) -> None:  # those of the replica go with it
            if not (isinstance(event, Notice) and event.ref):
                emit(event)

        with _folder_for(self.project.git) as folder:
            replica = self._replica(folder)
            if replica.too_large:
                lacking = f"{listed(replica.too_large)}: ignored, and over {size(LARGEST_IGNORED)}"
                emit(Notice(level="warning", message=f"Unlike the runner's, these checks lack {lacking}"))
            opened = self._open(replica.git, without_refs, cancel)
            job = self.job if self.attempt else self._with_baseline(opened)
            return self._judge(replica, opened, job)

    def _replica(self, folder: Path) -> Replica:
        source, job, attempt = self.project.git, self.job, self.attempt
        root, waiting_room = folder / "replica" / (source.root.name or "root"), folder / "work"
        if attempt:
            known = set(attempt.not_work)
            replica = Replica(
                source, root, waiting_room, job.base, lambda name: is_within(name, known), attempt.overlooked
            )
            if job.own.prompt and not Path(job.own.prompt).is_absolute():
                replica.take_now(job.own.prompt)
            return replica

        status = source.status()
        known = {*status.ignored, *virtual_envs.among(source, status.untracked + status.ignored)}

        def was_there(name: str) -> bool:
            return name.endswith("/") or is_within(name, known) or file_kinds.is_never_committed(name)

        replica = Replica(source, root, waiting_room, status.head, was_there)
        # A run commits these before its first story.
        if plan := [name for name in uncommitted(source) if job.own.is_committed_at_start(name)]:
            git = replica.git
            for name in plan:
                replica.take_now(name)
            git.set_ref("HEAD", git.draft(git.stage(plan), git.resolve("HEAD"), "The plan"))
        return replica

    def _open(self, git: Git, emit: Emit, cancel: Cancel) -> Environment:
        config, attempt, variables = self.job.config, self.attempt, environment()
        if attempt and variables.get("RALPH_ROLE"):  # an agent is in the sandbox already
            config = config.model_copy(
                update={"sandbox": config.sandbox.model_copy(update={"enabled": False})}
            )
        environments = Environments(git, config, self.job.own, self.project.secrets, emit, cancel)
        hooks = Hooks(self.project.git)
        opened = environments.open(git, fresh=False, own_port="RALPH_PORT" in variables, hooks=hooks)
        workspace = opened.workspace
        if attempt:
            workspace.files.ignored.count_as_the_users(attempt.not_work)
            workspace.check_output = frozenset(attempt.check_output)
            opened.installed.tree = attempt.installed
        if self.job.own.prompt:
            workspace.files.leave_to_user(self.job.own.prompt)
        return opened

    def _with_baseline(self, opened: Environment) -> Job:
        job, workspace = self.job, opened.workspace
        tree = workspace.tree
        toolchain = Toolchain.of(job.config, workspace.root)
        known = {"base": workspace.head.commit, "base_tree": tree, "start": tree, "toolchain": toolchain}
        if self.only:  # one check is to be quick
            return job.model_copy(update=known)
        runner = CheckRunner(opened, job.config, toolchain, self.logs)
        blank = is_blank(workspace.git.files(tree), job.own)
        return job.model_copy(update=known | {"baseline": baseline(runner, job.task, blank=blank)})

    def _judge(self, replica: Replica, opened: Environment, job: Job) -> Forecast:
        workspace = opened.workspace
        backups = workspace.backups = _Noted(workspace.git, workspace.head, workspace.claim, workspace.emit)
        workspace.files.before_agent()
        watched = WatchedFiles(workspace.root, opened.watched_names)
        replica.bring_in_work()
        offences = self._offences(opened, job, watched)
        verification = Verification.of(job, opened, self.logs, self.steps, "attempt")
        if self.only:
            return Forecast(judge_only(_for_one(verification, self.only), self.only))
        own_files = set(itertools.chain(*backups.put_back.values()))
        judgement = judge_failed(verification, offences) if offences else judge(verification, None)
        work = own_files | verification.diff.changes.keys()  # the rest is the output of the checks
        put_back = {what: sorted(names & work) for what, names in backups.put_back.items() if names & work}
        return Forecast(
            judgement.results,
            judgement.decision.evidence,
            judgement.awaits_review,
            put_back,
            judgement.findings.warnings,
        )

    def _offences(self, opened: Environment, job: Job, watched: WatchedFiles) -> list[Verdict]:
        source, offences = self.project.git, clean_up(opened, job, watched).offences
        if self.attempt and not builds_on(source, job.base, source.resolve("HEAD")):
            offences.append(left_the_base())
        return offences


def _for_one(verification: Verification, name: str) -> Verification:
    """Raises RalphError if there is nothing of that name to run."""
    job, names = verification.job, [*verification.checks, BROWSER]
    if name not in names:
        raise RalphError(
            f'There is no check "{name}".{did_you_mean(name, names)} Choose from: {", ".join(names)}.'
        )
    if name in verification.checks:
        policy = job.policy.model_copy(update={"own_checks_must_pass": True})
        return replace(verification, job=job.model_copy(update={"policy": policy}))
    if not verification.toolchain.has_server:
        raise RalphError(NO_SERVER)
    if not (job.task.browser or verification.offered_steps):
        raise RalphError("The story has no browser steps. Give some with --steps FILE.")
    return verification


@dataclass(frozen=True)
class _Noted(Backups):
    """Notes what is put back, and tells nobody how to undo that."""

    put_back: dict[str, set[str]] = field(default_factory=dict)

    def announce(self, what: str, names: Iterable[str], ref: str) -> None:
        self.put_back.setdefault(what, set()).update(names)


@contextlib.contextmanager
def _folder_for(git: Git) -> Iterator[Path]:
    """An empty one. It has the same path from check to check, so that tools can keep their caches."""
    home = cache_folder() / ".replicas"
    home.mkdir(mode=0o700, exist_ok=True)
    for left_behind in (path for path in home.iterdir() if path.is_dir()):  # by a check that was killed
        with contextlib.suppress(Timeout), FileLock(left_behind.with_suffix(".lock"), blocking=False):
            files.remove(left_behind)
    key = hashlib.sha256(bytes(git.root)).hexdigest()[:12]
    for number in itertools.count(1):
        folder = home / f"{key}-{number}"
        try:
            held = FileLock(folder.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            files.remove(folder)
            try:
                yield folder
            finally:
                files.remove(folder)
        return
