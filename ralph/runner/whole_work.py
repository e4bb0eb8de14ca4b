"""All that a branch has gained, as the subject of a review: for the audit, and for a loop's --judge."""

from pathlib import Path

from ralph.model.objections import Objections
from ralph.model.policy import Policy
from ralph.model.story import Task
from ralph.runner.context import Run
from ralph.verify.job import Job
from ralph.verify.review.subject import Subject
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def whole_work(run: Run, task: Task, since: str | None, logs: Path, objections: Objections) -> Subject:
    """`since` is the commit before the work. The checks run, unless their results are known."""
    run.branch.check_out()
    job = Job(
        task=task,
        config=run.config,
        toolchain=run.toolchain,
        own=run.spec.own,
        policy=Policy(needs_evidence=False, review="always"),
        attempt=run.state.iterations + 1,
        objections=objections,
        base=since or run.branch.tip,
        base_tree=_without_own_changes(run, since),
        start=run.branch.tree,
        templates=run.templates.sources,
        prompt="",
    )
    logs.mkdir(parents=True, exist_ok=True)
    verification = Verification.of(job, run.home, logs, [], "final")
    checked = {name: verification.runner.run(check, name) for name, check in verification.checks.items()}
    run.home.workspace.restore_after_checks(run.branch.tree)
    return Subject(verification, Results(check_results=checked), run.branch.tree, is_last=True)


def _without_own_changes(run: Run, since: str | None) -> str:
    """The commit's tree, with ralph's own files as they are now, so that the diff leaves them out."""
    git = run.project.git
    tree = git.tree_of(since)
    return git.edited(
        tree, {path: new for path, _, new in git.changes(tree, run.branch.tree) if path in run.spec.own}
    )
