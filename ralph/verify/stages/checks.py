"""The stages that run checks on the work as it is."""

from collections.abc import Sequence
from functools import partial

from ralph.model.events import Notice
from ralph.model.verdict import Verdict
from ralph.verify import explain
from ralph.verify.checks import attachments, rules
from ralph.verify.checks.results import CheckResult
from ralph.verify.edited_tests.removed import removed_tests
from ralph.verify.flaky import Reruns
from ralph.verify.noticing.written_tests import edited_test_files, written_tests
from ralph.verify.recheck import recheck_story
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.stages.rewrites import take_up_rewrites
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.weakened_checks import find_weakening
from ralph.verify.verification import Verification


def earlier_failure(verification: Verification) -> Results:
    """Work that failed earlier in this run fails again if it is unchanged, even if its check now passes."""
    job, tree = verification.job, verification.diff.new_tree
    verdict = job.rejected.get(tree)
    if verdict is None or job.objections.contested:
        return Results()
    name = verdict.name
    if check := verification.checks.get(name):
        verification.begin("check", name)
        result = verification.runner.run(check, name, again=True)
        verification.workspace.restore_after_checks(tree)
        if not rules.fault(result, job.baseline.results.get(name), own=name in verification.own_checks):
            flaky = f"`{check.run}` is flaky: it failed, then passed on the same code. The failure stands."
            verification.workspace.emit(Notice(story=job.task.id, level="warning", message=flaky))
            verdict = verdict.model_copy(update={"summary": f"flaky; at first: {verdict.summary}"})
    return verification.report(verdict.model_copy(update={"files": []}))


def run_checks(verification: Verification, earlier_disputes: Sequence[Dispute]) -> Results:
    """The project's checks and the story's own. All of them run, so that the next agent hears of all."""
    results = Results()
    for name in verification.runner.in_turn(verification.checks, partial(verification.begin, "check")):
        results += run_check(verification, name)
    results += take_up_rewrites(verification)
    if results.has_failed and not results.rewritten:
        results += _put_back_weakened_checks(verification, results, earlier_disputes)
    return results


def earlier_stories(verification: Verification) -> Results:
    """The own checks of the passed stories that this one must not break."""
    results = Results()
    for passed in verification.job.keep_green:
        verification.begin("check", passed.story.id)
        for verdict in recheck_story(_reruns(verification), passed):
            results += verification.report(verdict)
    return results


def run_check(verification: Verification, name: str) -> Results:
    job, check, is_own = verification.job, verification.checks[name], name in verification.own_checks
    before = job.baseline.results.get(name)
    # Whether the story is proven is not known yet. If it could be, go on, and leave the rest to `decide`.
    may_be_tolerated = not is_own and job.policy.tolerates_known_failures(proven=job.task.has_proof)
    may_fail = is_own and not job.policy.own_checks_must_pass
    reruns = _reruns(verification, expected=rules.failing(before) if may_be_tolerated else ())
    result = (verification.runner if may_fail else reruns).run(check, name)
    found_no_tests = result.tests == {}
    results = Results(check_results={name: result}, project_checks_ran=not is_own and not found_no_tests)
    if may_fail:
        return results

    verdict = rules.check_verdict(name, check, result, rules.fault(result, before, own=is_own))
    if may_be_tolerated and rules.only_known_failures(result, before):
        results += Results(known_failures={name: rules.failures(result)})
        summary = f"no new failures; as on the base, {verdict.summary}"
        verdict = verdict.model_copy(update={"ok": True, "kind": "tolerated", "summary": summary})
    elif may_be_tolerated and rules.shows_no_new_failure(result, before):
        verdict = rules.why_not_tolerated(verdict, result)
    return results + verification.report(_with_what_tests_left(verification, verdict, result))


def _with_what_tests_left(verification: Verification, verdict: Verdict, result: CheckResult) -> Verdict:
    """The runner's warnings, and the screenshots and traces of the tests that bear on this story."""

    def bears_on_it(test: str) -> bool:
        is_to_blame = not verdict.ok and test in result.causes
        is_written = rules.file_of(test) in verification.diff.changes
        return is_to_blame or is_written or verdict.name in verification.own_checks

    files = attachments.of_tests([result], bears_on_it, verification.logs)
    return verdict.model_copy(update={"files": files, "warnings": [*verdict.warnings, *result.warnings]})


def _reruns(verification: Verification, expected: Sequence[str] = ()) -> Reruns:
    def own_tests(result: CheckResult) -> set[str]:
        """With the files that it has edited, as one that will not load is reported by its name."""
        work = CheckedWork.of(verification, Results(check_results={"": result}))
        return written_tests(work) | edited_test_files(work)

    return Reruns(verification.runner, expected=expected, own=own_tests)


def _put_back_weakened_checks(
    verification: Verification, checks: Results, earlier_disputes: Sequence[Dispute]
) -> Results:
    """The checks failed, so no review will come. But the next agent must not inherit a deleted test."""
    work = CheckedWork.of(verification, checks)
    found = [*find_weakening(work), *removed_tests(work, None).disputes]
    disputes = [*earlier_disputes, *(dispute for dispute in found if dispute.paths)]
    if not disputes:
        return Results()
    verification.put_back(explain.disputed_paths(disputes), "changes to what judges the work")
    review_may_follow = verification.job.policy.review != "never"
    return verification.report(explain.disputes_refused(disputes, review_may_follow=review_may_follow))
