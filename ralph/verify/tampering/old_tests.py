"""Runs the checks on the new code with the tests and settings as they were. A failure is a dispute."""

import re
from collections.abc import Iterable

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, fault, file_of, named, only_known_failures, tests_that
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.tampering.check_files import Entries
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.removed_tests import is_at_stake, keeps_assertions
from ralph.verify.tampering.written_checks import written_for

_PATCH = re.compile(r"^(\w+(\.\w+)+ *=(?!=)|setattr\(|sys\.modules\b|[\w.]*patch\b.*\.start\(\))", re.M)
_SPARE = re.compile(r"(?i)obsolete|snapshots? unused")
_STATIC = re.compile(r"type|lint|format|build|mypy|pyright|tsc|ruff|vet|clippy")


def changed_tests(work: CheckedWork) -> Results:
    had_tests = {path for path, (old, _) in work.files.inline.items() if old[1]}
    return _changes(work, work.files.tests | work.files.snapshots | had_tests)


def old_story_check(work: CheckedWork, name: str) -> Results:
    """It proves the story only if it also passes with none of the attempt's tests and check files."""
    check, before, now = work.checks[name], work.job.baseline.results[name], work.results[name]
    was_written, settings = written_for(work.files, check), work.files.of(name)
    results = _changes(work, settings)
    old_files = dict(settings)
    if not work.files.only_reads(check):
        old_files = work.files.old_tests() | settings
    if was_written:  # without the new tests that it names it could not run at all
        old_files = {path: entry for path, entry in old_files.items() if path not in work.diff.added}
    unedited = work.cross_run(name, "old tests", old_files) if old_files else now

    if not fault(unedited, before, own=True):
        was_fixed_in_advance = not was_written and not work.files.snapshots & work.files.named_by(check)
        turned_green = bool(fault(before, own=True)) and not fault(now, before, own=True)
        return results + Results(own_checks_failed_before=was_fixed_in_advance and turned_green)
    if failing(unedited) or not (was_written or now.code):  # a loop's --until may be failing either way
        return results + _dispute(work, name, unedited, old_files)
    return results


def old_project_check(work: CheckedWork, name: str) -> Results:
    check, before = work.checks[name], work.job.baseline.results.get(name)
    if before is None or work.job.baseline.blank:
        return Results()
    settings = work.files.of(name)
    results = _changes(work, settings)
    tests = work.files.old_tests() if runs_tests(work, name) else {}
    old_files = {path: entry for path, entry in (tests | settings).items() if not work.may_edit(path)}
    touched = [path for path in old_files if path in settings or path not in work.diff.added]
    patchers = [path for path in tests if path in work.diff.added and _patches(work, path)]
    had_no_tests = not before.tests and (before.tests is not None or bool(work.results[name].tests))
    had_to_be_written = fault(before) and not before.tests and written_for(work.files, check)
    if not (touched or patchers) or had_no_tests or had_to_be_written:
        return results

    can_be_narrowed = not patchers and all(file_kinds.is_test_case(path) for path in touched)
    unedited = work.cross_run(name, "old tests", old_files, only=touched if can_be_narrowed else None)
    if fault(unedited, before):
        results += _dispute(work, name, unedited, old_files)
    return results


def runs_tests(work: CheckedWork, name: str) -> bool:
    """Whether the check runs the changed tests, as far as can be told."""
    if work.results[name].tests is not None:
        return True
    if _STATIC.search(name) and "test" not in name:
        return False
    return bool(work.files.tests or work.files.inline) and not work.files.only_reads(work.checks[name])


def _changes(work: CheckedWork, names: Iterable[str]) -> Results:
    """A new test is no change, but a new setting is."""
    if work.job.baseline.blank:
        return Results()
    changed = (name for name in names if name not in work.diff.added or file_kinds.is_check_config(name))
    return Results(changed_tests=frozenset(changed))


def _patches(work: CheckedWork, path: str) -> bool:
    """Whether a new test, by being loaded, may change what the old ones see."""
    return path.endswith(".py") and work.diff.growth(_PATCH, path) > 0


def _dispute(work: CheckedWork, name: str, unedited: CheckResult, old_files: Entries) -> Results:
    """There is one if the unedited check fails for anything that the attempt has to answer for."""
    added = work.diff.added
    edited = [path for path in old_files if path not in added or not file_kinds.is_test_case(path)]
    culprits = [path for path in edited if not work.may_edit(path)]
    if _has_spare_snapshots(work, unedited):
        return Results()

    if failing(unedited):
        tests = _answerable(work, name, unedited)
        if not tests or (edited and not culprits):
            return Results()
        summary = f"with the tests and settings as they were, these fail on the new code: {named(tests)}"
        return Results(disputes=(Dispute(summary, culprits or list(old_files), unedited.excerpt),))

    misses_new_tests = unedited.tests is not None and (
        not tests_that(unedited, "passed") or "coverage" in unedited.excerpt.lower()
    )
    still_red = name in work.known_failures and only_known_failures(unedited, work.results[name])
    allowed = len(culprits) < len(edited) and name in work.own_checks
    only_new_helpers = all(
        path in added and file_kinds.is_test(path) and not file_kinds.is_check_config(path)
        for path in culprits
    )
    if misses_new_tests or still_red or allowed or only_new_helpers:
        return Results()
    summary = f"`{work.checks[name].run}` passes only because of the changes to {listed(culprits)}"
    return Results(disputes=(Dispute(summary, culprits, unedited.excerpt),))


def _has_spare_snapshots(work: CheckedWork, unedited: CheckResult) -> bool:
    """Its only complaint is the snapshots of the tests that the attempt added."""
    is_touched = any(file_kinds.is_snapshot(path) for path in work.diff.changes)
    return is_touched and not tests_that(unedited, "failed") and bool(_SPARE.search(unedited.excerpt))


def _answerable(work: CheckedWork, name: str, unedited: CheckResult) -> list[str]:
    """The old tests that fail only as they were, and that the attempt was not free to change."""
    passed = set(tests_that(work.job.baseline.results[name], "passed"))
    passed |= {file_of(test) for test in passed}
    failing_anyway = set(failing(work.results[name]))
    return [
        test
        for test in failing(unedited)
        if test not in failing_anyway
        and not _is_due(work, name, test)
        and not work.may_edit(file_of(test))
        and file_of(test) not in work.diff.added
        and (test in passed or is_at_stake(work, name, test))
    ]


def _is_due(work: CheckedWork, name: str, test: str) -> bool:
    """A test that was expected to fail fails by passing, until its mark is taken off."""
    before, now = work.job.baseline.results[name].tests or {}, work.results[name].tests or {}
    file = [file_of(test)]
    return before.get(test) == "skipped" and now.get(test) == "passed" and keeps_assertions(work, file, file)
