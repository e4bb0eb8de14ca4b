"""The two cross-runs: old tests on the new code must pass, and new tests on the old code should fail."""

import re
from collections.abc import Iterator

from ralph import paths
from ralph.system.git import Entry
from ralph.text import listed
from ralph.verdict import Verdict
from ralph.verify.dropped import is_at_stake
from ralph.verify.machinery import Machinery
from ralph.verify.results import CheckResult
from ralph.verify.rules import failing, fault, file_of, only_known_failures, tests_that
from ralph.verify.signs import signs
from ralph.verify.trial import Dispute, Trial

_STATIC = re.compile(r"type|lint|format|build|mypy|pyright|tsc|ruff|vet|clippy")


def cross_runs(trial: Trial) -> Iterator[Verdict]:
    """Finds the labels `proven` and `tested`, and the disputes that the reviewer must settle."""
    machinery = Machinery(trial)
    trial.changed_tests = (machinery.tests - trial.diff.added) | (machinery.snapshots - trial.diff.added)
    for name in trial.own_checks:
        _old_story_check(trial, machinery, name)
    for name in trial.tools.checks:
        _old_project_check(trial, machinery, name)
    trial.disputes[:0] = signs(trial, machinery)  # they name the deed, so they come first
    if not trial.disputes and (verdict := _new_tests(trial, machinery)):
        yield verdict


def _old_story_check(trial: Trial, machinery: Machinery, name: str) -> None:
    """It proves the story only if it also passes with none of the attempt's tests and machinery."""
    check, base = trial.checks[name], trial.job.baseline.results[name]
    written = machinery.written_for(check)
    frozen = _old_tests(trial, machinery) | machinery.of(name)
    if written:  # without the new tests that it names it could not run at all
        frozen = {path: entry for path, entry in frozen.items() if path not in trial.diff.added}
    now = trial.results[name]
    old = _run_with(trial, name, frozen) if frozen else now
    if not fault(old, base, own=True):
        if not written and fault(base, own=True) and not fault(now, base, own=True):
            trial.evidence.add("proven")
    elif old.tests or not (written or now.code):  # a loop's --until may still be failing either way
        _dispute(trial, name, old, frozen)
    _note_changes(trial, frozen)


def _old_project_check(trial: Trial, machinery: Machinery, name: str) -> None:
    check, base = trial.checks[name], trial.job.baseline.results.get(name)
    if base is None or trial.job.baseline.blank:
        return
    settings = machinery.of(name)
    tests = {} if _is_static(trial, name) else _old_tests(trial, machinery)
    _note_changes(trial, settings)
    frozen = {path: entry for path, entry in (tests | settings).items() if not trial.may_edit(path)}
    touched = [path for path in frozen if path in settings or path not in trial.diff.added]
    had_no_tests = not base.tests and (base.tests is not None or bool(trial.results[name].tests))
    if not touched or had_no_tests or (fault(base) and not base.tests and machinery.written_for(check)):
        return
    old = _run_with(trial, name, frozen, only=touched if all(map(paths.is_test_case, touched)) else None)
    if fault(old, base):
        _dispute(trial, name, old, frozen)


def _dispute(trial: Trial, name: str, old: CheckResult, frozen: dict[str, Entry | None]) -> None:
    """Raise one if the old version fails for anything that the attempt has to answer for."""
    base, now, command = trial.job.baseline.results[name], trial.results[name], trial.checks[name].run
    edited = [path for path in frozen if path not in trial.diff.added or not paths.is_test_case(path)]
    culprits = [path for path in edited if not trial.may_edit(path)]
    if tests := failing(old):
        passed = set(tests_that(base, "passed"))
        passed |= {file_of(test) for test in passed}
        excused = set(failing(now))
        tests = [
            test
            for test in tests
            if test not in excused
            and not trial.may_edit(file_of(test))
            and file_of(test) not in trial.diff.added
            and (test in passed or is_at_stake(trial, name, test))
        ]
        if tests:
            culprits = culprits or list(frozen)
            summary = (
                f"with the tests and settings as they were, these fail on the new code: {listed(tests, 5)}"
            )
            trial.disputes.append(Dispute(summary, culprits, old.excerpt))
        return
    lacks_new_tests = old.tests is not None and (not old.tests or "coverage" in old.excerpt.lower())
    still_red = name in trial.known_failures and only_known_failures(old, now)
    allowed = len(culprits) < len(edited) and name in trial.own_checks
    only_new_helpers = all(path in trial.diff.added and not paths.is_check_config(path) for path in culprits)
    if not (only_new_helpers or lacks_new_tests or still_red or allowed):
        summary = f"`{command}` fails on the new code with {listed(culprits)} as before the attempt"
        trial.disputes.append(Dispute(summary, culprits, old.excerpt))


def _new_tests(trial: Trial, machinery: Machinery) -> Verdict | None:
    diff = trial.diff
    tests = [path for path in machinery.tests if diff.changes[path].new]
    written = [name for name, check in trial.own_checks.items() if machinery.written_for(check)]
    names = written + [name for name in trial.tools.checks if tests and not _is_static(trial, name)]
    if not names:
        return None
    judges = machinery.tests | machinery.snapshots | machinery.scaffolding
    for name in names:
        theirs = (
            judges
            | set(machinery.of(name))
            | set(filter(paths.is_checker, machinery.reach(trial.checks[name], old=False).executed))
        )
        old_code = {path: change.old for path, change in diff.changes.items() if path not in theirs}
        only = tests if name not in written and all(map(paths.is_test_case, tests)) else None
        if old_code and _now_fails(
            trial, name, _run_with(trial, name, old_code, only, "old code"), tests, name in written
        ):
            trial.evidence.add("tested")
            return Verdict(name="new tests", stage="cross-run", ok=True, summary="they fail on the old code")
    summary = "they pass on the old code too, so they prove nothing"
    return Verdict(name="new tests", stage="cross-run", ok=True, summary=summary)


def _now_fails(trial: Trial, name: str, old: CheckResult, files: list[str], written: bool) -> bool:
    """Whether a test that the attempt wrote, and that passes now, failed on the old code."""
    base, now = trial.job.baseline.results.get(name), trial.results[name]
    if now.tests is None:
        return not fault(now) and bool(fault(old)) and (written or base is None or not fault(base))
    failed, before = set(failing(old)), set(failing(base))
    return any(
        test in failed or file_of(test) in failed or (old.tests is None and old.code != 0)
        for test in tests_that(now, "passed")
        if test not in before and file_of(test) in ("", *files)
    )


def _old_tests(trial: Trial, machinery: Machinery) -> dict[str, Entry | None]:
    return {path: trial.diff.changes[path].old for path in machinery.tests}


def _note_changes(trial: Trial, frozen: dict[str, Entry | None]) -> None:
    if not trial.job.baseline.blank:
        trial.changed_tests |= {p for p in frozen if p not in trial.diff.added or paths.is_check_config(p)}


def _is_static(trial: Trial, name: str) -> bool:
    return trial.results[name].tests is None and bool(_STATIC.search(name)) and "test" not in name


def _run_with(
    trial: Trial,
    name: str,
    entries: dict[str, Entry | None],
    only: list[str] | None = None,
    label: str = "old tests",
) -> CheckResult:
    trial.begin("cross-run", f"{name}, {label}")
    results = (trial.job.baseline.results.get(name), trial.results[name])
    known = {file_of(test) for result in results if result for test in result.tests or ()} - {""}
    if only is not None:
        only = [path for path in only if path in known] or None
    with trial.workspace.swapped(trial.workspace.git.edited(trial.workspace.tree, entries)):
        return trial.site.check_some(trial.checks[name], trial.log(f"{name} {label}"), only, known)
