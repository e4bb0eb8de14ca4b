"""Tests that were there before the attempt, and are now gone or skipped. They may move, or be renamed."""

import re
from collections import Counter
from collections.abc import Iterator

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.rules import file_of, means_no_tests, named, tests_that
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import SKIP, keeps_assertions, tests_in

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
        missing = [test for test in missing if _is_deleted(work, test)]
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


def _is_named_in(test: str, source: str) -> bool:
    """As a function, or in quotes."""
    return any(_own_name(test) + end in source for end in ("(", "'", '"', "`"))


def _is_deleted(work: CheckedWork, test: str) -> bool:
    if file_of(test) not in work.files.tests:
        return False
    old, new = work.diff.texts(file_of(test))
    if not new:
        return True
    return _is_named_in(test, old) and not _is_named_in(test, new)


def _are_renamed(work: CheckedWork, tests: list[str]) -> bool:
    """Whether their files no longer name them, and yet every assertion of those files is still somewhere."""
    files = {file_of(test) for test in tests}
    if not files <= work.files.tests:
        return False
    for test in tests:
        _, new = work.diff.texts(file_of(test))
        if _is_named_in(test, new):
            return False
    return keeps_assertions(work.diff, files, work.files.tests)


def _by_text(work: CheckedWork) -> Iterator[Dispute]:
    diff = work.diff
    files = [*work.files.tests, *work.files.inline]
    edited = sorted(path for path in files if path not in diff.added and not work.may_edit(path))
    if not edited:
        return
    remaining: set[str] = set()
    for path in files:
        remaining.update(tests_in(diff.texts(path)[1]))
    for path in edited:
        old, new = (tests_in(text) for text in diff.texts(path))
        if gone := [name for name in old if name not in remaining]:
            are_renamed = len(remaining) >= len(old) and keeps_assertions(diff, [path], files)
            if not are_renamed:
                yield Dispute(f"tests were deleted from {path}: {listed(gone, 5)}", [path])
        skips_in_new_tests = sum(len(SKIP.findall(text)) for name, text in new.items() if name not in old)
        if diff.growth(SKIP, path) > skips_in_new_tests:
            yield Dispute(f"tests are now skipped in {path}", [path])
