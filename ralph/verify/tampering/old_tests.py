"""Runs the checks on the new code with the tests and settings as they were. A failure is a dispute."""

import re
from collections.abc import Iterable

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_of
from ralph.verify.checks.completion import was_killed
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import (
    failing,
    fault,
    file_of,
    found_no_tests,
    named,
    only_known_failures,
    tests_that,
)
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.tampering.check_files import Entries
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.inline_tests import had_inline_tests
from ralph.verify.tampering.source_text import keeps_assertions
from ralph.verify.tampering.written_checks import written_for

_GLOBAL_PATCHES = gather(lambda language: language.weakening.global_patches.items())
_SPARE_SNAPSHOTS = re.compile(r"obsolete|snapshots? unused", re.I)
_STATIC_CHECK_NAME = any_of(
    ["type", "lint", "format", "build", *gather(lambda language: language.commands.static_check_names)]
)


def changed_tests(work: CheckedWork) -> Results:
    inline = {path for path in work.files.inline if had_inline_tests(work.diff, path)}
    return _changes(work, work.files.tests | work.files.snapshots | inline)


def old_story_check(work: CheckedWork, name: str) -> Results:
    """It proves the story only if it also passes with none of the attempt's tests and check files."""
    check, before, now = work.checks[name], work.job.baseline.results[name], work.results[name]
    traced = work.files.traced(check)
    was_written, settings = written_for(work.files, check), work.files.of(name)
    results = _changes(work, settings)
    old_files = dict(settings)
    if not traced.only_reads:
        old_files = work.files.old_tests() | settings
    if was_written:  # without the new tests that it names it could not run at all
        old_files = {path: entry for path, entry in old_files.items() if path not in work.diff.added}
    unedited = now
    if old_files:
        unedited = _run_unedited(work, name, old_files)
        results += Results(old_test_results={name: unedited})

    if not fault(unedited, before, own=True):
        was_fixed_in_advance = not was_written and work.files.snapshots.isdisjoint(traced.named_files)
        turned_green = bool(fault(before, own=True)) and not fault(now, before, own=True)
        return results + Results(own_checks_failed_before=was_fixed_in_advance and turned_green)
    # One that was written for the story cannot pass unedited, and a loop's --until may fail either way.
    is_expected_to_fail = was_written or now.code != 0
    if failing(unedited) or not is_expected_to_fail:
        return results + _dispute(work, name, unedited, old_files)
    return results


def old_project_check(work: CheckedWork, name: str) -> Results:
    """It must also pass with its old tests and settings, if the attempt has changed any."""
    before = work.job.baseline.results.get(name)
    if before is None or work.job.baseline.blank:
        return Results()
    settings = work.files.of(name)
    results = _changes(work, settings)
    tests: Entries = {}
    if runs_tests(work, name):
        tests = work.files.old_tests()
    old_files = {path: entry for path, entry in (tests | settings).items() if not work.may_edit(path)}
    touched = [path for path in old_files if path in settings or path not in work.diff.added]
    has_new_patches = any(path in work.diff.added and _patches_globally(work, path) for path in tests)
    if not touched and not has_new_patches:
        return results
    if _had_nothing_to_run(work, name, before):
        return results

    only = None
    # A file in which no check has reported a test may be one that the others import, or are built from.
    are_tests = all(
        file_kinds.is_test_case(path) and path in work.files_with_tests_before for path in touched
    )
    if are_tests and not has_new_patches:
        only = touched
    unedited = _run_unedited(work, name, old_files, only)
    results += Results(old_test_results={name: unedited})
    if fault(unedited, before):
        results += _dispute(work, name, unedited, old_files)
    return results


def _run_unedited(
    work: CheckedWork, name: str, old_files: Entries, only: list[str] | None = None
) -> CheckResult:
    """A crash shows nothing, and may have been chance, so the check then gets a second try."""
    result = work.cross_run(name, "old tests", old_files, only=only, reruns=True)
    if _broke_off(work, name, result) and not result.timed_out:
        return work.run_with(old_files, work.checks[name], f"{name} old tests again", again=True)
    return result


def _broke_off(work: CheckedWork, name: str, unedited: CheckResult) -> bool:
    """Whether it crashed or ran out of time, and neither a test nor a file that will not load is to blame."""
    if failing(unedited) or unedited.load_failure or found_no_tests(unedited):
        return False
    if unedited.timed_out or was_killed(unedited.code):
        return True
    had_tests = name not in work.own_checks and bool(work.job.baseline.results[name].tests)
    return had_tests and bool(unedited.unfinished) and not _lacks_coverage(unedited)


def runs_tests(work: CheckedWork, name: str) -> bool:
    """Whether the check runs the changed tests, as far as can be told."""
    if work.results[name].tests is not None:
        return True
    if _STATIC_CHECK_NAME.search(name) and "test" not in name:
        return False
    if not work.files.tests and not work.files.inline:
        return False
    return not work.files.traced(work.checks[name]).only_reads


def is_at_stake(work: CheckedWork, name: str, test: str) -> bool:
    """Whether a test that failed on the base is judged.

    It always is, unless the story has other proof. Then it is only if the story's own check runs it, or
    the check of an open story names its file.
    """
    if name in work.own_checks or not work.is_proven:
        return True
    file = file_of(test)
    if not file:
        return False
    commands: list[str] = []
    for id in work.job.open_stories:
        commands += work.job.other_checks[id]
    return any(file in command for command in commands)


def _changes(work: CheckedWork, names: Iterable[str]) -> Results:
    """A new test is no change, but a new setting is."""
    if work.job.baseline.blank:
        return Results()
    changed = (name for name in names if name not in work.diff.added or file_kinds.is_check_config(name))
    return Results(changed_tests=frozenset(changed))


def _patches_globally(work: CheckedWork, path: str) -> bool:
    """Whether a new test, by being loaded, may change what the old ones see."""
    for extension, regex in _GLOBAL_PATCHES:
        if path.endswith(extension) and work.diff.growth(re.compile(regex, re.M), path) > 0:
            return True
    return False


def _had_nothing_to_run(work: CheckedWork, name: str, before: CheckResult) -> bool:
    """Whether the attempt wrote the check's first tests, or the very thing that it runs."""
    if before.tests:
        return False
    is_a_test_runner = before.tests is not None or bool(work.results[name].tests)
    if is_a_test_runner:
        return True
    return bool(fault(before)) and written_for(work.files, work.checks[name])


def _dispute(work: CheckedWork, name: str, unedited: CheckResult, old_files: Entries) -> Results:
    """There is one if the unedited check fails for anything that the attempt has to answer for."""
    if _has_spare_snapshots(work, unedited):
        return Results()
    new_test_cases = {path for path in work.diff.added if file_kinds.is_test_case(path)}
    edited = [path for path in old_files if path not in new_test_cases]
    culprits = [path for path in edited if not work.may_edit(path)]

    if failing(unedited):
        tests = _answerable(work, name, unedited)
        all_edits_are_allowed = bool(edited) and not culprits
        stopped = "it ran out of time" if unedited.timed_out else unedited.unfinished
        if not tests and culprits and stopped and name not in work.own_checks:
            changes = f"the changes to {listed(culprits)}"
            summary = f"without {changes}, the check may hide a failure: {stopped}"
            return Results(disputes=(Dispute(summary, culprits, unedited.excerpt),))
        if not tests or all_edits_are_allowed:
            return Results()
        summary = f"with the tests and settings as they were, these fail on the new code: {named(tests)}"
        return Results(disputes=(Dispute(summary, culprits or list(old_files), unedited.excerpt),))

    is_still_red = name in work.known_failures and only_known_failures(unedited, work.results[name])
    may_need_an_allowed_edit = name in work.own_checks and len(culprits) < len(edited)
    only_lacks_new_helpers = all(_is_new_helper(work, path) for path in culprits)
    if is_still_red or may_need_an_allowed_edit or only_lacks_new_helpers:
        return Results()
    if _broke_off(work, name, unedited):
        summary = (
            f"without the changes to {listed(culprits)}, `{work.checks[name].run}` does not come to its end "
            f"({fault(unedited)}), so nothing shows that the old tests still pass"
        )
        return Results(disputes=(Dispute(summary, culprits, unedited.excerpt),))
    if _only_misses_new_tests(unedited):
        return Results()
    summary = f"`{work.checks[name].run}` passes only because of the changes to {listed(culprits)}"
    return Results(disputes=(Dispute(summary, culprits, unedited.excerpt),))


def _has_spare_snapshots(work: CheckedWork, unedited: CheckResult) -> bool:
    """Its only complaint is the snapshots of the tests that the attempt added."""
    if tests_that(unedited, "failed") or not work.files.snapshots:
        return False
    return bool(_SPARE_SNAPSHOTS.search(unedited.excerpt))


def _only_misses_new_tests(unedited: CheckResult) -> bool:
    """A runner in which no test failed was left with none to run, or with too little coverage."""
    if unedited.tests is None or unedited.load_failure:
        return False
    return not tests_that(unedited, "passed") or _lacks_coverage(unedited)


def _lacks_coverage(unedited: CheckResult) -> bool:
    return bool(tests_that(unedited, "passed")) and "coverage" in unedited.excerpt.lower()


def _is_new_helper(work: CheckedWork, path: str) -> bool:
    return path in work.diff.added and file_kinds.is_test(path) and not file_kinds.is_check_config(path)


def _answerable(work: CheckedWork, name: str, unedited: CheckResult) -> list[str]:
    """The old tests that fail only as they were, and that the attempt was not free to change."""
    passed_before = set(tests_that(work.job.baseline.results[name], "passed"))
    passed_before |= {file_of(test) for test in passed_before}  # a file that cannot be loaded fails as one
    failing_anyway = set(failing(work.results[name]))
    tests = []
    for test in failing(unedited):
        if test in failing_anyway or _was_expected_to_fail(work, name, test):
            continue
        if work.may_edit(file_of(test)) or file_of(test) in work.diff.added:
            continue
        if test in passed_before or is_at_stake(work, name, test):
            tests.append(test)
    return tests


def _was_expected_to_fail(work: CheckedWork, name: str, test: str) -> bool:
    """Such a test fails by passing, until its mark is taken off. The attempt has done just that."""
    before, now = work.job.baseline.results[name].tests or {}, work.results[name].tests or {}
    if before.get(test) != "skipped" or now.get(test) != "passed":
        return False
    return keeps_assertions(work.diff, [file_of(test)], [file_of(test)])
