"""Tests that were there before the attempt, and are now gone or skipped. They may move, or be renamed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.rules import file_of, means_no_tests, named, tests_that
from ralph.verify.contents import Contents
from ralph.verify.diff import Diff
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import (
    MOST_COMPARED,
    SKIP,
    keeps_assertions,
    losing_assertions,
    names_of_tests,
    tests_in,
)

_PARAMETERS = re.compile(r"\[.*")
_NAME_SEPARATOR = re.compile("::| > ")


def removed_tests(work: CheckedWork) -> Iterator[Dispute]:
    """By the checks' reports. Where no check reports single tests, by the text of the files."""
    reporting = [name for name, result in work.job.baseline.results.items() if result.tests]
    for name in reporting:
        yield from _by_results(work, name)
    if not reporting:
        yield from _by_text(work)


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


def _by_results(work: CheckedWork, name: str) -> Iterator[Dispute]:
    now = work.results[name]
    ran, skipped = set(tests_that(now, "passed", "failed")), set(tests_that(now, "skipped"))
    did_not_run = [test for test in _judged(work, name) if test not in ran]
    now_skipped = [test for test in did_not_run if test in skipped]
    not_reported = [test for test in did_not_run if test not in skipped]

    edited = (work.files.tests - work.diff.added) | set(work.files.inline) | set(work.files.of(name))
    suspects = sorted(path for path in edited if not work.may_edit(path))
    tests = now_skipped + _really_missing(work, name, not_reported, has_suspects=bool(suspects))
    if not tests:
        return
    their_files = {file_of(test) for test in tests}
    culprits = [path for path in suspects if path in their_files]
    summary = f"tests that ran before are now deleted, skipped or deselected: {named(tests)}"
    yield Dispute(summary, culprits or suspects)


def _judged(work: CheckedWork, name: str) -> list[str]:
    """The tests of the base that this check must still run."""
    before, now = work.job.baseline.results[name], work.results[name]
    # A file that could not be loaded on the base stands for its tests, until some of them are reported.
    reported_files = {file_of(test) for test in tests_that(now, "passed", "failed", "broken")}
    unloaded = [file for file in tests_that(before, "broken") if file not in reported_files]
    failed = [test for test in tests_that(before, "failed") + unloaded if is_at_stake(work, name, test)]
    return [test for test in tests_that(before, "passed") + failed if not work.may_edit(file_of(test))]


def _really_missing(
    work: CheckedWork, name: str, not_reported: list[str], *, has_suspects: bool
) -> list[str]:
    """Those of the tests that have not merely moved, been renamed, or not been reached."""
    before, now = work.job.baseline.results[name], work.results[name]
    ran = set(tests_that(now, "passed", "failed"))
    newcomers = Counter(_own_name(test) for test in ran.difference(before.tests or ()))
    missing = []
    for test in not_reported:
        if newcomers[_own_name(test)]:  # it has moved
            newcomers[_own_name(test)] -= 1
        else:
            missing.append(test)

    has_failed = now.code != 0 and not means_no_tests(now.code)
    may_be_cut_short = has_failed and name not in work.known_failures
    if may_be_cut_short:  # the run may never have reached them, so go by the text
        missing = _deleted(work, missing)
    if not has_suspects:  # cases and doctests come and go with the code that they are made from
        still_running = {_own_name(test) for test in ran}
        missing = [test for test in missing if _own_name(test) not in still_running]
        missing = [test for test in missing if file_kinds.is_test(file_of(test))]
    may_be_replaced = may_be_cut_short or newcomers.total() >= len(missing)
    if may_be_replaced and _are_renamed(work, missing):
        return []
    return missing


def _own_name(test: str) -> str:
    """A test's name without file, class, suite or parameters."""
    return _NAME_SEPARATOR.split(_PARAMETERS.sub("", test))[-1]


def _by_file(tests: Iterable[str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for test in tests:
        files[file_of(test)].append(test)
    return files


def _named_in(file: Contents, tests: list[str]) -> set[str]:
    """Those that it names: as a function, or in quotes."""
    spellings = {test: [_own_name(test) + end for end in ("(", "'", '"', "`")] for test in tests}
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


def _by_text(work: CheckedWork) -> Iterator[Dispute]:
    diff = work.diff
    files = [*work.files.tests, *work.files.inline]
    edited = sorted(path for path in files if path not in diff.added and not work.may_edit(path))
    had, room = {}, MOST_COMPARED
    for path in edited:
        names = list(islice(names_of_tests(diff.before(path)), room))
        had[path] = dict.fromkeys(names)
        room -= len(names)
        if not room:
            yield Dispute(f"too many tests were edited to tell whether {path} has lost any", [path])
            return

    remaining = _remaining(diff, set[str]().union(*had.values()), files)
    shrunk = [path for path in edited if not had[path].keys() <= remaining]
    not_renamed = losing_assertions(diff, shrunk, files)
    not_renamed |= {path for path in shrunk if len(remaining) < len(had[path])}
    for path, old in had.items():
        if path in not_renamed:
            gone = [name for name in old if name not in remaining]
            yield Dispute(f"tests were deleted from {path}: {listed(gone, 5)}", [path])
        if more_skips := diff.growth(SKIP, path):
            new_tests = [text for name, text in tests_in(diff.after(path).text).items() if name not in old]
            if more_skips > sum(len(SKIP.findall(text)) for text in new_tests):
                yield Dispute(f"tests are now skipped in {path}", [path])


def _remaining(diff: Diff, old_names: set[str], files: list[str]) -> set[str]:
    """The tests that the files have now. Of the new ones, no more than could stand for the old."""
    names: set[str] = set()
    for path in files if old_names else ():
        for name in names_of_tests(diff.after(path)):
            if name in old_names or len(names) < len(old_names):
                names.add(name)
    return names
