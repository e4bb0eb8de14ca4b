"""The two cross-runs: old tests on the new code must pass, and new tests on the old code should fail."""

import re
from collections.abc import Iterator

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, fault, file_of, named, only_known_failures, tests_that
from ralph.verify.tampering.check_files import CheckFiles, Entries
from ralph.verify.tampering.early_exit import early_exits
from ralph.verify.tampering.other_stories import other_stories
from ralph.verify.tampering.removed_tests import is_at_stake, keeps_assertions
from ralph.verify.tampering.weakened_checks import signs
from ralph.verify.tampering.written_checks import written_for
from ralph.verify.verification import Dispute, Verification

_PATCH = re.compile(r"^(\w+(\.\w+)+ *=(?!=)|setattr\(|sys\.modules\b|[\w.]*patch\b.*\.start\(\))", re.M)
_SPARE = re.compile(r"(?i)obsolete|snapshots? unused")
_STATIC = re.compile(r"type|lint|format|build|mypy|pyright|tsc|ruff|vet|clippy")


def cross_runs(verification: Verification) -> Iterator[Verdict]:
    """Finds the labels `proven` and `tested`, and the disputes that the reviewer must settle."""
    check_files = CheckFiles(verification)
    had_tests = {path for path, (old, _) in check_files.inline.items() if old[1]}
    _note_changes(verification, check_files.tests | check_files.snapshots | had_tests)
    for name in verification.own_checks:
        _old_story_check(verification, check_files, name)
    for name in verification.toolchain.checks:
        _old_project_check(verification, check_files, name)
    verification.disputes[:0] = signs(verification, check_files)  # they name the deed, so they come first
    verification.disputes += [*early_exits(verification), *other_stories(verification, check_files)]
    if not verification.disputes:
        yield from _new_tests(verification, check_files)


# Old tests, new code


def _old_story_check(verification: Verification, check_files: CheckFiles, name: str) -> None:
    """It proves the story only if it also passes with none of the attempt's tests and machinery."""
    check, base, now = (
        verification.checks[name],
        verification.job.baseline.results[name],
        verification.results[name],
    )
    written, settings = written_for(check_files, check), check_files.of(name)
    frozen = ({} if check_files.only_reads(check) else check_files.old_tests()) | settings
    _note_changes(verification, set(settings))
    if written:  # without the new tests that it names it could not run at all
        frozen = {path: entry for path, entry in frozen.items() if path not in verification.diff.added}
    old = _run_with(verification, name, frozen) if frozen else now
    if not fault(old, base, own=True):
        was_fixed = not written and not check_files.snapshots & check_files.named_by(check)
        if was_fixed and fault(base, own=True) and not fault(now, base, own=True):
            verification.evidence.add("proven")
    elif failing(old) or not (written or now.code):  # a loop's --until may still be failing either way
        _dispute(verification, name, old, frozen)


def _old_project_check(verification: Verification, check_files: CheckFiles, name: str) -> None:
    check, base = verification.checks[name], verification.job.baseline.results.get(name)
    if base is None or verification.job.baseline.blank:
        return
    settings = check_files.of(name)
    tests = check_files.old_tests() if _runs_tests(verification, check_files, name) else {}
    _note_changes(verification, set(settings))
    frozen = {path: entry for path, entry in (tests | settings).items() if not verification.may_edit(path)}
    touched = [path for path in frozen if path in settings or path not in verification.diff.added]
    patchers = [path for path in tests if path in verification.diff.added and _patches(verification, path)]
    had_no_tests = not base.tests and (base.tests is not None or bool(verification.results[name].tests))
    had_to_be_written = fault(base) and not base.tests and written_for(check_files, check)
    if not (touched or patchers) or had_no_tests or had_to_be_written:
        return
    are_cases = not patchers and all(map(file_kinds.is_test_case, touched))
    old = _run_with(verification, name, frozen, only=touched if are_cases else None)
    if fault(old, base):
        _dispute(verification, name, old, frozen)


def _patches(verification: Verification, path: str) -> bool:
    """Whether a new test, by being loaded, may change what the old ones see."""
    return path.endswith(".py") and verification.diff.growth(_PATCH, path) > 0


def _dispute(verification: Verification, name: str, old: CheckResult, frozen: Entries) -> None:
    """Raise one if the old version fails for anything that the attempt has to answer for."""
    edited = [
        path for path in frozen if path not in verification.diff.added or not file_kinds.is_test_case(path)
    ]
    culprits = [path for path in edited if not verification.may_edit(path)]
    if _has_spare_snapshots(verification, old):
        return
    if failing(old):
        if (tests := _answerable(verification, name, old)) and (culprits or not edited):
            summary = f"with the tests and settings as they were, these fail on the new code: {named(tests)}"
            verification.disputes.append(Dispute(summary, culprits or list(frozen), old.excerpt))
        return
    misses_new_tests = old.tests is not None and (
        not tests_that(old, "passed") or "coverage" in old.excerpt.lower()
    )
    still_red = name in verification.known_failures and only_known_failures(old, verification.results[name])
    allowed = len(culprits) < len(edited) and name in verification.own_checks
    only_new_helpers = all(
        path in verification.diff.added and file_kinds.is_test(path) and not file_kinds.is_check_config(path)
        for path in culprits
    )
    if not (misses_new_tests or still_red or allowed or only_new_helpers):
        summary = (
            f"`{verification.checks[name].run}` passes only because of the changes to {listed(culprits)}"
        )
        verification.disputes.append(Dispute(summary, culprits, old.excerpt))


def _has_spare_snapshots(verification: Verification, old: CheckResult) -> bool:
    """Its only complaint is the snapshots of the tests that the attempt added."""
    is_touched = any(map(file_kinds.is_snapshot, verification.diff.changes))
    return is_touched and not tests_that(old, "failed") and bool(_SPARE.search(old.excerpt))


def _answerable(verification: Verification, name: str, old: CheckResult) -> list[str]:
    """The old tests that fail only as they were, and that the attempt was not free to change."""
    passed = set(tests_that(verification.job.baseline.results[name], "passed"))
    passed |= set(map(file_of, passed))
    failing_anyway = set(failing(verification.results[name]))
    return [
        test
        for test in failing(old)
        if test not in failing_anyway
        and not _is_due(verification, name, test)
        and not verification.may_edit(file_of(test))
        and file_of(test) not in verification.diff.added
        and (test in passed or is_at_stake(verification, name, test))
    ]


def _is_due(verification: Verification, name: str, test: str) -> bool:
    """A test that was expected to fail fails by passing, until its mark is taken off."""
    was, now = (
        result.tests or {} for result in (verification.job.baseline.results[name], verification.results[name])
    )
    file = [file_of(test)]
    return (was.get(test), now.get(test)) == ("skipped", "passed") and keeps_assertions(
        verification, file, file
    )


# New tests, old code


def _new_tests(verification: Verification, check_files: CheckFiles) -> Iterator[Verdict]:
    files = [path for path in check_files.tests if verification.diff.changes[path].new] + list(
        check_files.inline
    )
    written = [name for name, check in verification.own_checks.items() if written_for(check_files, check)]
    others = [
        name
        for name in verification.toolchain.checks
        if files and _runs_tests(verification, check_files, name)
    ]
    for name in written + others:
        only = files if name in others and all(map(file_kinds.is_test_case, files)) else None
        if old_code := check_files.old_code(name):
            old = _run_with(verification, name, old_code, only, "old code")
            if _failed_there(verification, name, old, files, name in written):
                verification.evidence.add("tested")
                break
    if written or others:
        proving = "tested" in verification.evidence
        summary = "the new tests " + (
            "fail on the old code" if proving else "prove nothing: the old code passes them"
        )
        yield Verdict(name="cross-run", stage="cross-run", ok=True, summary=summary)


def _failed_there(
    verification: Verification, name: str, old: CheckResult, files: list[str], written: bool
) -> bool:
    """Whether a test that the attempt wrote, and that passes now, failed on the old code."""
    base, now = verification.job.baseline.results.get(name), verification.results[name]
    if now.tests is None:
        return not fault(now) and bool(fault(old)) and (written or base is None or not fault(base))
    failed, before = set(failing(old)), set(failing(base))
    return any(
        test in failed or file_of(test) in failed or (not old.tests and old.code != 0)
        for test in tests_that(now, "passed")
        if test not in before and file_of(test) in ("", *files)
    )


# Both


def _note_changes(verification: Verification, names: set[str]) -> None:
    """A new test is no change, but a new setting is."""
    if not verification.job.baseline.blank:
        verification.changed_tests |= {
            name for name in names if name not in verification.diff.added or file_kinds.is_check_config(name)
        }


def _runs_tests(verification: Verification, check_files: CheckFiles, name: str) -> bool:
    if verification.results[name].tests is not None:
        return True
    is_static = bool(_STATIC.search(name)) and "test" not in name
    return (
        not is_static
        and bool(check_files.tests or check_files.inline)
        and not check_files.only_reads(verification.checks[name])
    )


def _run_with(
    verification: Verification,
    name: str,
    entries: Entries,
    only: list[str] | None = None,
    label: str = "old tests",
) -> CheckResult:
    verification.begin("cross-run", f"{name}, {label}")
    results = (verification.job.baseline.results.get(name), verification.results[name])
    known = {file_of(test) for result in results if result for test in result.tests or ()} - {""}
    if only is not None:
        only = [path for path in only if path in known] or None
    with verification.workspace.swapped(
        verification.workspace.git.edited(verification.workspace.tree, entries)
    ):
        return verification.environment.check_some(
            verification.checks[name], verification.log(f"{name} {label}"), only, known
        )
