"""`ralph verify`: the checks on the current commit, with no agent."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from json import dumps
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.events import Emit, Event, Judged, Notice
from ralph.model.story import in_force
from ralph.model.text import listed
from ralph.project import runner_files, status
from ralph.project.evidence import StoredEvidence, parse_evidence
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.prd import merge
from ralph.project.prd.file import load_prd
from ralph.project.toolchain import Toolchain
from ralph.project.workspace import worktrees
from ralph.project.workspace.uncommitted import uncommitted
from ralph.runner import final_checks, watchdog
from ralph.runner.evidence_check import CheckedCriterion, check_evidence
from ralph.runner.options import Options
from ralph.system import files
from ralph.system.git import Git
from ralph.system.process import Cancel
from ralph.system.signals import Signals
from ralph.verify.check_runner import CheckRunner
from ralph.verify.environment import Environments
from ralph.views import checked_evidence
from ralph.views.output import spooled
from ralph.views.verify import print_conclusion, print_event


@dataclass(frozen=True)
class Verified:
    checks_pass: bool
    criteria: list[CheckedCriterion]
    without_evidence: list[str]
    """The ids of the stories that are marked as passed, and have none."""

    @property
    def ok(self) -> bool:
        return self.checks_pass and all(each.status != "failed" for each in self.criteria)


def verify_in_terminal(
    project: Project, ids: list[str], *, clean: bool, sandbox: bool, junit: Path | None, json: bool
) -> int:
    """Returns the exit code."""
    if junit and junit.is_dir():
        raise RalphError(f"--junit needs the name of a file, and {junit} is a folder.")
    events: list[Event] = []
    with_evidence, emit = json or junit is not None, events.append if json else print_event
    with Signals().handled() as cancel, spooled():
        result = verify(
            project, ids, emit, cancel, clean=clean, sandbox=sandbox, with_evidence=with_evidence, junit=junit
        )
    if junit:
        files.write(junit.absolute(), checked_evidence.as_junit(result.criteria))
    if json:
        print(dumps(project.secrets.mask_all(_as_json(result, events)), indent=2))
        return 0 if result.ok else 1
    if with_evidence:
        checked_evidence.print_evidence(result.criteria, result.without_evidence)
    print_conclusion(checks_pass=result.checks_pass, evidence_stands=result.ok)
    return 0 if result.ok else 1


def _as_json(result: Verified, events: list[Event]) -> dict[str, object]:
    verdicts = [event.verdict for event in events if isinstance(event, Judged)]
    return {
        "version": 1,
        "ok": result.ok,
        "checks": [verdict.model_dump(include={"name", "ok", "summary", "command"}) for verdict in verdicts],
        "criteria": [checked_evidence.as_json(each) for each in result.criteria],
        "withoutEvidence": result.without_evidence,
        "warnings": [event.message for event in events if isinstance(event, Notice)],
    }


def verify(
    project: Project,
    ids: list[str],
    emit: Emit,
    cancel: Cancel,
    *,
    clean: bool,
    sandbox: bool,
    with_evidence: bool,
    junit: Path | None,
) -> Verified:
    """The project's checks on the current commit, and those of these or of all passed stories."""
    git, config = project.git, Options(sandbox=sandbox).over(project.config)
    prd, stories, passed, evidence = None, [], [], StoredEvidence()
    if ids or with_evidence or project.named_prd or project.prd_path.exists():
        prd = load_prd(project.prd_path)
        state = status.state_of(project, prd)
        evidence = parse_evidence(files.read(project.evidence_path), project.name(project.evidence_path))
        stories = final_checks.stories_to_recheck(prd, state, files.read(project.steps_path), evidence, ids)
        if with_evidence:
            passed = (
                [story for story in map(prd.story, ids) if story.passes] if ids else in_force(prd.stories)
            )
    own = runner_files.for_prd(project, prd)
    if prd and prd.branch_name and merge.is_apart(git, prd.branch_name):
        emit(Notice(level="warning", message=f"This commit lacks the work that is on {prd.branch_name}"))
    if not clean and git.resolve("HEAD") and (why := _why_not_here(project, own, junit)):
        emit(Notice(level="warning", message=f"Verifying the commit in a fresh worktree, as {why}"))
        clean = True
    with contextlib.ExitStack() as stack:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
        if clean:
            git = stack.enter_context(_fresh_worktree(git, logs / "checkout"))
            worktrees.copy_files(project.git, git.root, config.workspace.copies)
        else:
            stack.enter_context(CheckoutLock(project.state_dir).held("verify"))
            stack.enter_context(watchdog.stoppable(project, cancel))
        environments = Environments(git, config, own, project.secrets, emit, cancel)
        stack.enter_context(environments.sharing_apps())
        environment = environments.open(git, fresh=clean, folder=logs / "index")
        environment.workspace.files.snapshot()
        toolchain = Toolchain.of(config, git.root)
        if not toolchain.checks and not stories and not passed:
            raise RalphError(
                "There is nothing to verify: no check is configured or detected. Add [checks] to ralph.toml."
            )
        runner = CheckRunner(environment, config, toolchain, logs)
        failures = final_checks.verify(runner, stories, {})
        criteria = check_evidence(runner, passed, evidence, stories, environments.secrets) if passed else []
    with_some = {each.story.id for each in criteria if each.status != "no-evidence"}
    without_evidence = [story.id for story in passed if story.id not in with_some]
    return Verified(not failures.of_project and not failures.of_stories, criteria, without_evidence)


def _why_not_here(project: Project, own: runner_files.RunnerFiles, junit: Path | None) -> str | None:
    if who := CheckoutLock(project.state_dir).owner():
        return f"this checkout is in use by {who}"
    names = [name for name in uncommitted(project.git) if not own.is_committed_at_start(name)]
    if junit:  # as an earlier call has left it
        names = [name for name in names if project.root / name != junit.resolve()]
    return f"there are uncommitted changes to {listed(names)}" if names else None


@contextlib.contextmanager
def _fresh_worktree(git: Git, path: Path) -> Iterator[Git]:
    if not git.resolve("HEAD"):
        raise RalphError("There is no commit to verify yet.")
    try:
        yield worktrees.add_at(git, path, "HEAD")
    finally:
        worktrees.remove(git, path)
