"""The two cross-runs: old tests on the new code must pass, and new tests on the old code should fail."""

from dataclasses import replace

from ralph.verify.edited_tests.comparison import comparisons
from ralph.verify.edited_tests.removed import removed_tests
from ralph.verify.noticing.new_tests import judge_new_tests
from ralph.verify.stage_results import Results
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.early_exit import early_exits
from ralph.verify.tampering.old_tests import changed_tests, old_project_check, old_story_check
from ralph.verify.tampering.other_stories import other_stories
from ralph.verify.tampering.weakened_checks import find_weakening
from ralph.verify.verification import Verification


def cross_runs(verification: Verification, earlier: Results, *, review_follows: bool) -> Results:
    work = CheckedWork.of(verification, earlier)
    results = changed_tests(work)
    for name in verification.own_checks:
        found = old_story_check(work, name)
        results += found
        if found.own_checks_failed_before:
            results += Results(proving_checks=(name,))
    if earlier.own_checks_failed_before:  # so far, only the story's browser steps can have found that
        results += Results(proving_checks=("browser",))

    # A proven story need not answer for tests that failed on the base, so the rest has to know.
    work = replace(work, is_proven=work.is_proven or results.own_checks_failed_before)
    for name in verification.toolchain.checks:
        results += old_project_check(work, name)
    deeds = Results(disputes=tuple(find_weakening(work))) + removed_tests(work, results.old_test_results)
    results = deeds + results  # their disputes say best what was done, so they come first
    results += Results(disputes=tuple(early_exits(work)))
    results += other_stories(work)

    if verification.job.policy.review != "never":
        results += comparisons(work, results)

    is_disputed = bool(earlier.disputes or results.disputes)
    if not is_disputed or verification.job.policy.review != "never":  # only a reviewer can settle a dispute
        may_wait = review_follows and not is_disputed and not verification.job.objections.contested
        results += judge_new_tests(
            work, steps_failed_before=earlier.new_tests_failed_before, may_wait=may_wait
        )
    return results
