"""Takes the work in a workspace through the stages, and then asks `decide` whether it passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ralph.model.events import Notice
from ralph.model.findings import Findings
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project.workspace import disturbance
from ralph.project.workspace.head import Disturbed
from ralph.verify import explain
from ralph.verify.decide import Decision, decide
from ralph.verify.findings import findings
from ralph.verify.guards.files import guards
from ralph.verify.guards.rejection import rejection
from ralph.verify.noticing.new_tests import judge_waiting_tests
from ralph.verify.review.reviewer import Reviewer
from ralph.verify.review.stage import review
from ralph.verify.review.subject import Subject
from ralph.verify.stage_results import Results
from ralph.verify.stages import objections
from ralph.verify.stages.browser import browser_steps
from ralph.verify.stages.checks import earlier_failure, earlier_stories, run_check, run_checks
from ralph.verify.stages.cross_runs import cross_runs
from ralph.verify.stages.preparation import pre_commit_hook, set_up
from ralph.verify.stages.rewrites import take_up_rewrites
from ralph.verify.stages.verifiers import verifiers
from ralph.verify.verification import Verification

_MOST_ROUNDS = 5


@dataclass(frozen=True)
class Judgement:
    """After a pass, the workspace holds exactly the work that `verification` describes."""

    verification: Verification
    results: Results
    decision: Decision
    findings: Findings = Findings()  # noqa: RUF009 (it is frozen)
    awaits_review: bool = False


def _stages(verification: Verification, review_follows: bool) -> Iterator[Results]:
    """In order, each with what it needs of the earlier ones. None runs after one has failed."""
    yield earlier_failure(verification)
    yield set_up(verification)
    hook = pre_commit_hook(verification)
    yield hook
    checks = run_checks(verification, hook.disputes)
    yield checks
    browser = browser_steps(verification)
    yield browser
    yield objections.objections_mended(verification, checks)
    yield cross_runs(verification, hook + checks + browser, review_follows=review_follows)
    stories = earlier_stories(verification)
    yield stories
    custom = verifiers(verification)
    yield custom
    if browser.verdicts or stories.verdicts or custom.verdicts:  # these may have changed files too
        yield take_up_rewrites(verification)


def judge(verification: Verification, reviewer: Reviewer | Results | None) -> Judgement:
    """On landing nobody is asked: `reviewer` is then what the work's earlier review found, if it had one.

    With None, the judgement stops short of the review. That is for `ralph check`, and lands nothing.
    """
    work, workspace = verification.diff.new_tree, verification.workspace
    for _ in range(_MOST_ROUNDS):
        try:
            return _judge_until_settled(verification, reviewer)
        except Disturbed:
            message = "Verifying again: a git command got in the way"
            workspace.emit(Notice(story=verification.job.task.id, message=message))
            verification.environment.results.clear()
            work = disturbance.resume(workspace, work)
            verification = verification.of_the_files_now()
    advice = "No check, test or hook may commit, or switch branches, in this repository."
    return judge_failed(
        verification, [rejection("branch", "moved HEAD each time that it was checked", advice)]
    )


def _judge_until_settled(verification: Verification, reviewer: Reviewer | Results | None) -> Judgement:
    for _ in range(_MOST_ROUNDS):
        judgement = _judge_once(verification, reviewer)
        if not judgement.results.rewritten:
            return judgement
        names = listed(list(judgement.results.rewritten))
        notice = Notice(story=verification.job.task.id, message=f"Verifying again: {names} changed")
        verification.workspace.emit(notice)
        verification = verification.of_the_files_now()
    advice = "A check or hook that rewrites files must come to rest. Have git ignore its output."
    unsettled = judgement.verification.report(
        rejection("rewrites", f"never settled: {names} kept changing", advice)
    )
    return _concluded(judgement.verification, judgement.results + unsettled)


def judge_only(verification: Verification, name: str) -> Results:
    """One of the checks, or the browser stage, after set-up. It meets no guard, and decides nothing."""
    with verification.workspace.files.ignored.without_hidden() as hidden:
        verification = replace(verification, hidden=tuple(hidden))
        results = set_up(verification)
        if results.has_failed:
            return results
        verification = verification.of_the_files_now()
        if name in verification.checks:
            return results + run_check(verification, name)
        return results + browser_steps(verification)


def judge_failed(verification: Verification, failures: Sequence[Verdict]) -> Judgement:
    """An attempt that has failed already still meets the guards, so that what they reject is put back."""
    assert failures
    return _concluded(verification, verification.report(*failures) + _guards(verification))


def _guards(verification: Verification) -> Results:
    return guards(verification) + objections.guard_objections(verification)


def _judge_once(verification: Verification, reviewer: Reviewer | Results | None) -> Judgement:
    job, workspace = verification.job, verification.workspace
    results = Results(
        has_changes=bool(verification.diff.changes),
        has_own_checks=job.task.has_proof,
        has_open_objections=bool(job.objections.open),
    )
    results += _guards(verification)
    if results.has_failed:
        return _concluded(verification, results)

    with workspace.files.ignored.without_hidden() as hidden:
        verification = replace(verification, hidden=tuple(hidden))
        with objections.without_contested_tests(verification) as checked:
            for found in _stages(checked, isinstance(reviewer, Reviewer) and job.policy.always_asks):
                results += found
                if results.rewritten or results.has_failed:
                    break
        if results.rewritten:
            return Judgement(verification, results, decide(results, job.policy))
        results = objections.apart_from_reviewers_tests(verification, results)
        if isinstance(reviewer, Results):
            return _concluded(verification, results + reviewer)

        decision = decide(results, job.policy)
        if decision.refusal == "unreviewed" or (decision.passes and job.policy.asks_even_if_proven):
            if reviewer is None:
                return _short_of_the_review(verification, results)
            results += review(
                Subject(verification, results, checked.diff.new_tree, decision.passes), reviewer
            )
        if results.review and workspace.tree != verification.diff.new_tree:
            verification = verification.of_the_files_now()
        if results.waiting_tests and decide(results, job.policy).passes:
            results += judge_waiting_tests(verification, results)
        return _concluded(verification, results)


def _short_of_the_review(verification: Verification, results: Results) -> Judgement:
    """What only a reviewer could excuse counts against the work."""
    decision = decide(results, verification.job.policy.model_copy(update={"review": "never"}))
    if decision.refusal == "unverifiable":  # the reviewer will look at it
        decision = Decision()
    results += verification.report(*explain.left_to_the_reviewer(decision, results))
    found = findings(verification, results, decision)
    return Judgement(verification, results, decision, found, awaits_review=True)


def _concluded(verification: Verification, results: Results) -> Judgement:
    job = verification.job
    decision = decide(results, job.policy)
    if results.disputes and decision.refusal in ("unreviewed", "disputed"):
        verification.put_back(explain.disputed_paths(results.disputes), "changes to what judges the work")
    closing = explain.closing_verdicts(decision, results, job.task, verification.checks, verification.phase)
    results += verification.report(*closing)
    assert decision.passes != results.has_failed, "a refusal comes with a failing verdict, and a pass without"
    return Judgement(verification, results, decision, findings(verification, results, decision))
