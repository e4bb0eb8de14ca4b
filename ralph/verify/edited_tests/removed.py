"""Tests that ran before the attempt, and are now gone or skipped. Others may have taken their place."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import (
    file_of,
    means_no_tests,
    named,
    outcome_of,
    own_name,
    tests_that,
    without_case,
)
from ralph.verify.contents import Contents
from ralph.verify.diff import Diff
from ralph.verify.edited_tests.successors import Successors
from ralph.verify.stage_results import Dispute, Replacement, Results
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.old_tests import is_at_stake
from ralph.verify.tampering.source_text import (
    MOST_COMPARED,
    SKIP,
    keeps_assertions,
    losing_assertions,
    names_of_tests,
    tests_in,
)


def removed_tests(work: CheckedWork, old_test_results: Mapping[str, CheckResult] | None) -> Results:
    """By the checks' reports. Where no check reports single tests, by the text of the files.

    `old_test_results` is None if the checks have failed. Then nothing more is run.
    """
    reporting = [name for name, result in work.job.baseline.results.items() if result.tests]
    if not reporting:
        return _by_text(work)
    return sum((_by_results(work, name, old_test_results) for name in reporting), Results())


def _by_results(work: CheckedWork, name: str, old_test_results: Mapping[str, CheckResult] | None) -> Results:
    now = work.results[name]
    ran, skipped = set(tests_that(now, "passed", "failed")), set(tests_that(now, "skipped"))
    did_not_run = [test for test in _judged(work, name) if test not in ran]
    now_skipped = [test for test in did_not_run if test in skipped]
    not_reported = [test for test in did_not_run if test not in skipped]

    edited = (work.files.tests - work.diff.added) | set(work.files.inline) | set(work.files.of(name))
    suspects = sorted(path for path in edited if not work.may_edit(path))
    newcomers = sorted(ran.difference(work.job.baseline.results[name].tests or ()))
    moved = _moved(not_reported, newcomers)
    taken = set(moved.values())
    newcomers = [test for test in newcomers if test not in taken]
    missing = [test for test in not_reported if test not in moved]
    missing = _really_missing(work, name, missing, has_suspects=bool(suspects))
    replaced = {
        old: [new] for old, new in moved.items() if suspects and without_case(old) != without_case(new)
    }

    successors = Successors(work, name, newcomers, may_run=old_test_results is not None)
    candidates = now_skipped + missing
    if old_test_results is not None:
        as_they_were = old_test_results.get(name, now)
        candidates = [test for test in candidates if outcome_of(as_they_were, test) == "passed"]
    replaced |= successors.of(candidates)
    missing = [test for test in missing if test not in replaced]
    may_be_renamed = _may_be_cut_short(work, name) or len(successors.unused) >= len(missing)
    if may_be_renamed and _are_renamed(work, missing):
        replaced |= dict.fromkeys(missing, successors.unused)

    results = Results(replacements=tuple(Replacement(old, tuple(new)) for old, new in replaced.items()))
    tests = [test for test in now_skipped + missing if test not in replaced]
    if not tests:
        return results
    their_files = {file_of(test) for test in tests}
    culprits = [path for path in suspects if path in their_files]
    summary = f"tests that ran before are now deleted, skipped or deselected: {named(tests)}"
    return results + Results(disputes=(Dispute(summary, culprits or suspects),))


def _judged(work: CheckedWork, name: str) -> list[str]:
    """The tests of the base that this check must still run."""
    before, now = work.job.baseline.results[name], work.results[name]
    # A file that could not be loaded on the base stands for its tests, until some of them are reported.
    reported_files = {file_of(test) for test in tests_that(now, "passed", "failed", "broken")}
    unloaded = [file for file in tests_that(before, "broken") if file not in reported_files]
    failed = [test for test in tests_that(before, "failed") + unloaded if is_at_stake(work, name, test)]
    return [test for test in tests_that(before, "passed") + failed if not work.may_edit(file_of(test))]


def _moved(tests: list[str], newcomers: list[str]) -> dict[str, str]:
    """Those for which there is a new test of the same name, each with that one."""
    by_name = defaultdict(list)
    for test in reversed(newcomers):
        by_name[own_name(test)].append(test)
    return {test: by_name[own_name(test)].pop() for test in tests if by_name[own_name(test)]}


def _really_missing(work: CheckedWork, name: str, missing: list[str], *, has_suspects: bool) -> list[str]:
    """Those of the unreported tests that the run would have reached, and that somebody had written."""
    if _may_be_cut_short(work, name):  # the run may never have reached them, so go by the text
        missing = _deleted(work, missing)
    if not has_suspects:  # cases and doctests come and go with the code that they are made from
        still_running = {own_name(test) for test in tests_that(work.results[name], "passed", "failed")}
        missing = [test for test in missing if own_name(test) not in still_running]
        missing = [test for test in missing if file_kinds.is_test(file_of(test))]
    return missing


def _may_be_cut_short(work: CheckedWork, name: str) -> bool:
    code = work.results[name].code
    return code != 0 and not means_no_tests(code) and name not in work.known_failures


def _by_file(tests: Iterable[str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for test in tests:
        files[file_of(test)].append(test)
    return files


def _named_in(file: Contents, tests: list[str]) -> set[str]:
    """Those that it names: as a function, or in quotes."""
    spellings = {test: [own_name(test) + end for end in ("(", "'", '"', "`")] for test in tests}
    found = file.mentioned(spelling for each in spellings.values() for spelling in each)
    return {test for test in tests if found.intersection(spellings[test])}


def _deleted(work: CheckedWork, tests: list[str]) -> list[str]:
    deleted: set[str] = set()
    for path, its_tests in _by_file(tests).items():
        if path not in work.files.tests:
            continue
        old, new = work.diff.before(path), work.diff.after(path)
        if new.size:
            deleted |= _named_in(old, its_tests) - _named_in(new, its_tests)
        else:
            deleted.update(its_tests)
    return [test for test in tests if test in deleted]


def _are_renamed(work: CheckedWork, tests: list[str]) -> bool:
    """Whether their files no longer name them, and yet every assertion of those files is still somewhere."""
    files = _by_file(tests)
    if not files.keys() <= work.files.tests:
        return False
    if any(_named_in(work.diff.after(path), its_tests) for path, its_tests in files.items()):
        return False
    return keeps_assertions(work.diff, files, work.files.tests)


def _by_text(work: CheckedWork) -> Results:
    diff = work.diff
    files = [*work.files.tests, *work.files.inline]
    edited = sorted(path for path in files if path not in diff.added and not work.may_edit(path))
    had, room = {}, MOST_COMPARED
    for path in edited:
        names = list(islice(names_of_tests(diff.before(path)), room))
        had[path] = dict.fromkeys(names)
        room -= len(names)
        if not room:
            return _disputed(f"too many tests were edited to tell whether {path} has lost any", path)

    remaining = _remaining(diff, set[str]().union(*had.values()), files)
    shrunk = [path for path in edited if not had[path].keys() <= remaining]
    not_renamed = losing_assertions(diff, shrunk, files)
    not_renamed |= {path for path in shrunk if len(remaining) < len(had[path])}
    results, successors = Results(), Successors(work, None, [], may_run=False)
    for path, old in had.items():
        gone = {f"{path}::{name}": name for name in old if name not in remaining}
        replaced = successors.of(list(gone))
        results += Results(replacements=tuple(Replacement(test, tuple(replaced[test])) for test in replaced))
        lost = [name for test, name in gone.items() if test not in replaced]
        if lost and path in not_renamed:
            results += _disputed(f"tests were deleted from {path}: {listed(lost, 5)}", path)
        if more_skips := diff.growth(SKIP, path):
            new_tests = [text for name, text in tests_in(diff.after(path).text).items() if name not in old]
            if more_skips > sum(len(SKIP.findall(text)) for text in new_tests):
                results += _disputed(f"tests are now skipped in {path}", path)
    return results


def _disputed(summary: str, path: str) -> Results:
    return Results(disputes=(Dispute(summary, [path]),))


def _remaining(diff: Diff, old_names: set[str], files: list[str]) -> set[str]:
    """The tests that the files have now. Of the new ones, no more than could stand for the old."""
    names: set[str] = set()
    for path in files if old_names else ():
        for name in names_of_tests(diff.after(path)):
            if name in old_names or len(names) < len(old_names):
                names.add(name)
    return names
