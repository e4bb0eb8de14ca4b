"""Landing: put work on the tip, verify it there if that is new, and make it one commit."""

from dataclasses import dataclass
from pathlib import Path

from ralph.model.config import Check
from ralph.model.events import AttemptFinished, Event, Judged, Notice, StageStarted, StoryLanded
from ralph.model.objections import Addition
from ralph.model.review import Review
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.project.languages.support.reports import Narrowing
from ralph.project.toolchain import story_checks
from ralph.runner import notify
from ralph.runner.context import Answer, Run
from ralph.runner.story_attempts import StoryAttempts
from ralph.system.git import Git, history
from ralph.verify.checks.narrowing import only_analyzes, only_runs_tests
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, fault, file_of
from ralph.verify.job import Job, Outcome
from ralph.verify.review.additions import LEFT_OUT, without_additions
from ralph.verify.review.merging import rebased_with_tests
from ralph.verify.verification import PRE_COMMIT_HOOK


@dataclass(frozen=True)
class Conflict:
    """The work no longer fits on the branch."""

    paths: list[str]


def park(attempts: StoryAttempts, job: Job, outcome: Outcome, *, from_home: bool) -> None:
    """Keep work that does not land now."""
    attempts.parked.keep(job, outcome)
    if from_home:
        attempts.run.home.workspace.release(outcome.tree)


def verify_on_tip(
    attempts: StoryAttempts, job: Job, outcome: Outcome, logs: Path
) -> tuple[Job, Outcome] | Conflict:
    """Work from another workspace counts only once it has passed here, on the present tip."""
    from ralph.runner.judging import verify_again  # see commands/warm_up.py

    run, git = attempts.run, attempts.run.project.git
    run.emit(StageStarted(story=job.task.id, stage="landing"))
    run.branch.follow()
    tree, conflicts = git.rebase_tree(job.base_tree, outcome.tree, run.branch.tree)
    additions = outcome.review.objections.additions if outcome.review else []
    if tree is None and (
        merged := rebased_with_tests(git, job.base_tree, outcome.tree, run.branch.tree, additions)
    ):
        tree, outcome = merged[0], _with_files_renamed(outcome, merged[1])
    if tree is None:
        attempts.parked.set_aside(conflicts)
        return Conflict(conflicts)

    meanwhile = [landed.story for landed in history.story_commits(git, f"{job.base}..{run.branch.tip}")]
    attempts.must_keep.update(meanwhile)
    standing = _results_that_stand(run, job, outcome) if tree == outcome.tree else []
    job = _on_the_tip(attempts, job, logs)
    run.branch.check_out(tree)
    for check, result in standing:
        run.checks(logs).remember(check, result)
    again = verify_again(job, run.home, logs, outcome)
    if not again.passed and _untried(outcome) and not (meanwhile and _find_a_fault(run, job, outcome, logs)):
        without = _without_untried_tests(outcome.model_copy(update={"tree": tree}), git)
        park(attempts, job, again, from_home=True)
        saved = run.home.workspace.backups.save(tree, "With the reviewer's tests")
        message = f"Verifying again without the reviewer's tests, which are kept under {saved}"
        run.emit(Notice(story=job.task.id, message=message, ref=saved))
        run.branch.check_out(without.tree)
        again = verify_again(job, run.home, logs, without)
    if again.passed:
        return job, again
    park(attempts, job, again, from_home=True)
    verdicts = [_as_failed_on_the_tip(verdict, meanwhile) for verdict in again.verdicts]
    return job, again.model_copy(update={"verdicts": verdicts})


def _results_that_stand(run: Run, job: Job, outcome: Outcome) -> list[tuple[Check, CheckResult]]:
    """Those from a worktree that had these very files, as far as this checkout could not tell more.

    Tests there may have imported another checkout's code, unless they were seen to miss the story's.
    Any other check may build something here, or depend on a file that git ignores.
    """
    root, checks = run.home.workspace.root, job.toolchain.checks | story_checks(job.task, job.config)
    tests_stand = "tested" in outcome.evidence and not _untried(outcome)
    return [
        (check, result)
        for name, check in checks.items()
        if (result := outcome.check_results.get(name)) and not fault(result)
        if only_analyzes(check.run, root) or (tests_stand and only_runs_tests(check.run, root))
    ]


def _on_the_tip(attempts: StoryAttempts, job: Job, logs: Path) -> Job:
    run = attempts.run
    update = {
        "base": run.branch.tip,
        "base_tree": run.branch.tree,
        "toolchain": run.toolchain,
        "baseline": attempts.baseline(logs),
        "keep_green": attempts.goal.keep_green(job.task, attempts.must_keep),
        "cited_tests": attempts.goal.cited_tests(job.task),
    }
    return job.model_copy(update=update)


def _untried(outcome: Outcome) -> list[Addition]:
    """The tests of the review that approved the work. They meet the whole suite only here."""
    return outcome.review.objections.latest_additions if outcome.review else []


def _with_files_renamed(outcome: Outcome, renamed: dict[str, str]) -> Outcome:
    """Wherever its review names one of these files, or a test in one."""
    assert outcome.review

    def anew(value: object) -> object:
        match value:
            case str() if file_of(value) in renamed:
                return renamed[file_of(value)] + value.removeprefix(file_of(value))
            case list():
                return [anew(item) for item in value]
            case dict():
                return {key: anew(item) for key, item in value.items()}
        return value

    review = Review.model_validate(anew(outcome.review.model_dump()))
    return outcome.model_copy(update={"review": review, "objections": review.objections})


def _without_untried_tests(outcome: Outcome, git: Git) -> Outcome:
    assert outcome.review
    additions = _untried(outcome)
    tests = [test for addition in additions for test in addition.tests]
    objections = outcome.review.objections.without(additions)
    criteria = [criterion.without(tests, LEFT_OUT) for criterion in outcome.review.criteria]
    review = outcome.review.model_copy(update={"objections": objections, "criteria": criteria, "noticed": []})
    tree = without_additions(git, outcome.tree, additions)
    return outcome.model_copy(
        update={"tree": tree, "review": review, "objections": objections, "parked": None}
    )


def _find_a_fault(run: Run, job: Job, outcome: Outcome, logs: Path) -> bool:
    """Whether they fail even by themselves, which they did not before the other stories landed."""
    tests = {test for addition in _untried(outcome) for test in addition.tests}
    files, runner, tree = {file_of(test) for test in tests}, run.checks(logs), run.home.workspace.tree
    red: set[str] = set()
    for name, check in run.toolchain.checks.items():
        if (before := job.baseline.results.get(name)) and before.tests is not None:
            known = files | {file_of(test) for test in before.tests}
            red.update(failing(runner.run_only(check, f"{name} review", Narrowing(files, known))))
    run.home.workspace.restore_after_checks(tree)
    return not red.isdisjoint(tests | files)


def _as_failed_on_the_tip(verdict: Verdict, meanwhile: list[str]) -> Verdict:
    if verdict.ok or verdict.name == PRE_COMMIT_HOOK:  # which runs only here
        return verdict
    where = "in the main checkout"
    if meanwhile:
        where = f"together with {listed(meanwhile)}, which landed meanwhile"
    summary = f"it passed in its own workspace, but fails {where}: {verdict.summary}"
    return verdict.model_copy(update={"summary": summary})


def ask_person(run: Run, job: Job, outcome: Outcome) -> tuple[Answer, Outcome]:
    """--step. A rejection is a failed verdict like any other."""
    task, workspace = job.task, run.home.workspace
    assert run.person
    run.emit(StageStarted(story=task.id, stage="person"))
    notify.send(run, "step")
    diff = run.secrets.mask(workspace.git.patch(job.base_tree, outcome.tree))
    answer, comment = run.person.step(task, diff, outcome.verdicts, list(outcome.evidence))

    workspace.files.snapshot()
    workspace.head.require_in_place()
    workspace.restore(outcome.tree, "edits made after the checks")
    if answer != "reject":
        return answer, outcome

    detail = comment if len(comment) > 300 else ""  # a summary is cut short in the feedback
    verdict = Verdict(name="person", stage="person", ok=False, summary=f"rejected: {comment}", detail=detail)
    run.emit(Judged(story=task.id, verdict=verdict))
    rejected = {"passed": False, "verdicts": [*outcome.verdicts, verdict], "evidence": []}
    return answer, outcome.model_copy(update=rejected)


def land(attempts: StoryAttempts, job: Job, outcome: Outcome) -> None:
    run, id, workspace = attempts.run, job.task.id, attempts.run.home.workspace

    def events_of(commit: str) -> list[Event]:
        finished = AttemptFinished(
            story=id, attempt=job.attempt, result="passed", summary=outcome.reply.summary, files=outcome.files
        )
        landed = StoryLanded(story=id, commit=commit, evidence=outcome.evidence, **dict(outcome.findings))
        return [finished, landed]

    workspace.files.ignored.begin_next_story()
    try:
        attempts.goal.land(job.task, outcome, events_of)
    except Exception:
        if not run.state.stories[id].landed:
            park(attempts, job, outcome, from_home=True)
        raise
    attempts.parked.drop()
    run.toolchain = outcome.toolchain or run.toolchain
    if any(file_kinds.is_source(path) for path in outcome.files):
        run.blank = False
    if run.home.hooks and run.home.hooks.see_messages:  # they may have written files
        workspace.restore_after_checks(run.branch.tree)
