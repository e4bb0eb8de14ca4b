"""The two cross-runs: old tests on the new code must pass, and new tests on the old code should fail."""

import re
from collections.abc import Iterator

from ralph import paths
from ralph.text import listed
from ralph.verdict import Verdict
from ralph.verify.dropped import is_at_stake, keeps_assertions
from ralph.verify.exits import early_exits
from ralph.verify.machinery import Entries, Machinery
from ralph.verify.others import other_stories
from ralph.verify.results import CheckResult
from ralph.verify.rules import failing, fault, file_of, named, only_known_failures, tests_that
from ralph.verify.signs import signs
from ralph.verify.trial import Dispute, Trial
from ralph.verify.written import written_for

_PATCH = re.compile(r"^(\w+(\.\w+)+ *=(?!=)|setattr\(|sys\.modules\b|[\w.]*patch\b.*\.start\(\))", re.M)
_SPARE = re.compile(r"(?i)obsolete|snapshots? unused")
_STATIC = re.compile(r"type|lint|format|build|mypy|pyright|tsc|ruff|vet|clippy")


def cross_runs(trial: Trial) -> Iterator[Verdict]:
    """Finds the labels `proven` and `tested`, and the disputes that the reviewer must settle."""
    machinery = Machinery(trial)
    had_tests = {path for path, (old, _) in machinery.inline.items() if old[1]}
    _note_changes(trial, machinery.tests | machinery.snapshots | had_tests)
    for name in trial.own_checks:
        _old_story_check(trial, machinery, name)
    for name in trial.tools.checks:
        _old_project_check(trial, machinery, name)
    trial.disputes[:0] = signs(trial, machinery)  # they name the deed, so they come first
    trial.disputes += [*early_exits(trial), *other_stories(trial, machinery)]
    if not trial.disputes:
        yield from _new_tests(trial, machinery)


# Old tests, new code


def _old_story_check(trial: Trial, machinery: Machinery, name: str) -> None:
    """It proves the story only if it also passes with none of the attempt's tests and machinery."""
    check, base, now = trial.checks[name], trial.job.baseline.results[name], trial.results[name]
    written, settings = written_for(machinery, check), machinery.of(name)
    frozen = ({} if machinery.only_reads(check) else machinery.old_tests()) | settings
    _note_changes(trial, set(settings))
    if written:  # without the new tests that it names it could not run at all
        frozen = {path: entry for path, entry in frozen.items() if path not in trial.diff.added}
    old = _run_with(trial, name, frozen) if frozen else now
    if not fault(old, base, own=True):
        was_fixed = not written and not machinery.snapshots & machinery.named_by(check)
        if was_fixed and fault(base, own=True) and not fault(now, base, own=True):
            trial.evidence.add("proven")
    elif failing(old) or not (written or now.code):  # a loop's --until may still be failing either way
        _dispute(trial, name, old, frozen)


def _old_project_check(trial: Trial, machinery: Machinery, name: str) -> None:
    check, base = trial.checks[name], trial.job.baseline.results.get(name)
    if base is None or trial.job.baseline.blank:
        return
    settings = machinery.of(name)
    tests = machinery.old_tests() if _runs_tests(trial, machinery, name) else {}
    _note_changes(trial, set(settings))
    frozen = {path: entry for path, entry in (tests | settings).items() if not trial.may_edit(path)}
    touched = [path for path in frozen if path in settings or path not in trial.diff.added]
    patchers = [path for path in tests if path in trial.diff.added and _patches(trial, path)]
    had_no_tests = not base.tests and (base.tests is not None or bool(trial.results[name].tests))
    had_to_be_written = fault(base) and not base.tests and written_for(machinery, check)
    if not (touched or patchers) or had_no_tests or had_to_be_written:
        return
    are_cases = not patchers and all(map(paths.is_test_case, touched))
    old = _run_with(trial, name, frozen, only=touched if are_cases else None)
    if fault(old, base):
        _dispute(trial, name, old, frozen)


def _patches(trial: Trial, path: str) -> bool:
    """Whether a new test, by being loaded, may change what the old ones see."""
    return path.endswith(".py") and trial.diff.growth(_PATCH, path) > 0


def _dispute(trial: Trial, name: str, old: CheckResult, frozen: Entries) -> None:
    """Raise one if the old version fails for anything that the attempt has to answer for."""
    edited = [path for path in frozen if path not in trial.diff.added or not paths.is_test_case(path)]
    culprits = [path for path in edited if not trial.may_edit(path)]
    if _has_spare_snapshots(trial, old):
        return
    if failing(old):
        if (tests := _answerable(trial, name, old)) and (culprits or not edited):
            summary = f"with the tests and settings as they were, these fail on the new code: {named(tests)}"
            trial.disputes.append(Dispute(summary, culprits or list(frozen), old.excerpt))
        return
    misses_new_tests = old.tests is not None and (
        not tests_that(old, "passed") or "coverage" in old.excerpt.lower()
    )
    still_red = name in trial.known_failures and only_known_failures(old, trial.results[name])
    allowed = len(culprits) < len(edited) and name in trial.own_checks
    only_new_helpers = all(
        path in trial.diff.added and paths.is_test(path) and not paths.is_check_config(path)
        for path in culprits
    )
    if not (misses_new_tests or still_red or allowed or only_new_helpers):
        summary = f"`{trial.checks[name].run}` passes only because of the changes to {listed(culprits)}"
        trial.disputes.append(Dispute(summary, culprits, old.excerpt))


def _has_spare_snapshots(trial: Trial, old: CheckResult) -> bool:
    """Its only complaint is the snapshots of the tests that the attempt added."""
    is_touched = any(map(paths.is_snapshot, trial.diff.changes))
    return is_touched and not tests_that(old, "failed") and bool(_SPARE.search(old.excerpt))


def _answerable(trial: Trial, name: str, old: CheckResult) -> list[str]:
    """The old tests that fail only as they were, and that the attempt was not free to change."""
    passed = set(tests_that(trial.job.baseline.results[name], "passed"))
    passed |= set(map(file_of, passed))
    failing_anyway = set(failing(trial.results[name]))
    return [
        test
        for test in failing(old)
        if test not in failing_anyway
        and not _is_due(trial, name, test)
        and not trial.may_edit(file_of(test))
        and file_of(test) not in trial.diff.added
        and (test in passed or is_at_stake(trial, name, test))
    ]


def _is_due(trial: Trial, name: str, test: str) -> bool:
    """A test that was expected to fail fails by passing, until its mark is taken off."""
    was, now = (result.tests or {} for result in (trial.job.baseline.results[name], trial.results[name]))
    file = [file_of(test)]
    return (was.get(test), now.get(test)) == ("skipped", "passed") and keeps_assertions(trial, file, file)


# New tests, old code


def _new_tests(trial: Trial, machinery: Machinery) -> Iterator[Verdict]:
    files = [path for path in machinery.tests if trial.diff.changes[path].new] + list(machinery.inline)
    written = [name for name, check in trial.own_checks.items() if written_for(machinery, check)]
    others = [name for name in trial.tools.checks if files and _runs_tests(trial, machinery, name)]
    for name in written + others:
        only = files if name in others and all(map(paths.is_test_case, files)) else None
        if old_code := machinery.old_code(name):
            old = _run_with(trial, name, old_code, only, "old code")
            if _failed_there(trial, name, old, files, name in written):
                trial.evidence.add("tested")
                break
    if written or others:
        proving = "tested" in trial.evidence
        summary = "the new tests " + (
            "fail on the old code" if proving else "prove nothing: the old code passes them"
        )
        yield Verdict(name="cross-run", stage="cross-run", ok=True, summary=summary)


def _failed_there(trial: Trial, name: str, old: CheckResult, files: list[str], written: bool) -> bool:
    """Whether a test that the attempt wrote, and that passes now, failed on the old code."""
    base, now = trial.job.baseline.results.get(name), trial.results[name]
    if now.tests is None:
        return not fault(now) and bool(fault(old)) and (written or base is None or not fault(base))
    failed, before = set(failing(old)), set(failing(base))
    return any(
        test in failed or file_of(test) in failed or (not old.tests and old.code != 0)
        for test in tests_that(now, "passed")
        if test not in before and file_of(test) in ("", *files)
    )


# Both


def _note_changes(trial: Trial, names: set[str]) -> None:
    """A new test is no change, but a new setting is."""
    if not trial.job.baseline.blank:
        trial.changed_tests |= {
            name for name in names if name not in trial.diff.added or paths.is_check_config(name)
        }


def _runs_tests(trial: Trial, machinery: Machinery, name: str) -> bool:
    if trial.results[name].tests is not None:
        return True
    is_static = bool(_STATIC.search(name)) and "test" not in name
    return (
        not is_static
        and bool(machinery.tests or machinery.inline)
        and not machinery.only_reads(trial.checks[name])
    )


def _run_with(
    trial: Trial, name: str, entries: Entries, only: list[str] | None = None, label: str = "old tests"
) -> CheckResult:
    trial.begin("cross-run", f"{name}, {label}")
    results = (trial.job.baseline.results.get(name), trial.results[name])
    known = {file_of(test) for result in results if result for test in result.tests or ()} - {""}
    if only is not None:
        only = [path for path in only if path in known] or None
    with trial.workspace.swapped(trial.workspace.git.edited(trial.workspace.tree, entries)):
        return trial.site.check_some(trial.checks[name], trial.log(f"{name} {label}"), only, known)
