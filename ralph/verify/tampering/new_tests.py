"""Runs the attempt's new tests on the old code. They show something only if they fail there."""

from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, fault, file_of, tests_that
from ralph.verify.stage_results import Results
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.old_tests import runs_tests
from ralph.verify.tampering.written_checks import written_for


def new_tests_on_old_code(work: CheckedWork, *, steps_failed_before: bool) -> Results:
    files = [path for path in work.files.tests if work.diff.changes[path].new] + list(work.files.inline)
    own = [name for name, check in work.own_checks.items() if written_for(work.files, check)]
    projects = [name for name in work.verification.toolchain.checks if files and runs_tests(work, name)]
    if not own and not projects:
        return Results()

    failed_before = any(_fails_on_old_code(work, name, files) for name in own + projects)
    if failed_before or steps_failed_before:
        summary = "the new tests fail on the old code"
    else:
        summary = "the new tests prove nothing: the old code passes them"
    verdict = Verdict(name="cross-run", stage="cross-run", ok=True, summary=summary)
    return Results(new_tests_failed_before=failed_before) + work.verification.report(verdict)


def _fails_on_old_code(work: CheckedWork, name: str, files: list[str]) -> bool:
    old_code = work.files.old_code(name)
    if not old_code:
        return False
    only = None
    if name not in work.own_checks and all(file_kinds.is_test_case(path) for path in files):
        only = files
    result = work.cross_run(name, "old code", old_code, only=only)
    return _a_new_test_failed(work, name, result, files)


def _a_new_test_failed(work: CheckedWork, name: str, on_old_code: CheckResult, files: list[str]) -> bool:
    """Whether a test that the attempt wrote, and that passes now, failed on the old code."""
    before, now = work.job.baseline.results.get(name), work.results[name]
    if now.tests is None:  # it does not report single tests, so go by the whole check
        was_red_anyway = name not in work.own_checks and before is not None and fault(before)
        return not fault(now) and bool(fault(on_old_code)) and not was_red_anyway

    failed, failed_on_the_base = set(failing(on_old_code)), set(failing(before))
    could_not_start = not on_old_code.tests and on_old_code.code != 0
    new_files = {"", *files}
    for test in tests_that(now, "passed"):
        is_new = test not in failed_on_the_base and file_of(test) in new_files
        if is_new and (test in failed or file_of(test) in failed or could_not_start):
            return True
    return False
