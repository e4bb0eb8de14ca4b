"""Tests that were there before the attempt, and are now gone or skipped. They may move, or be renamed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.rules import NO_TESTS_COLLECTED, file_of, named, tests_that
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork

ASSERTION = re.compile(r"\bassert|\bexpect\b|\bshould\b|\bt\.(Error|Fatal)|\.raises\(")
_TEST = re.compile(
    r"(?:^[ \t]*(?:@|#\[).*\n)*.*?"
    r"""(?:\bdef (test\w*)|\bfunc (Test\w*)|(?:test\]|@Test)\s+[\w ]*?(\w+)\("""
    r"""|\b(?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`])""",
    re.M,
)
_SKIP = re.compile(
    r"\bskip(If|Unless|Test|f|Now)?\s*\(|\.Skip\w*\(|@\w*\.?(skip|Disabled|Ignore|expectedFailure)|#\[ignore"
)


def dropped(work: CheckedWork) -> Iterator[Dispute]:
    reporting = [name for name, result in work.job.baseline.results.items() if result.tests]
    for name in reporting:
        yield from _by_results(work, name)
    if not reporting:
        yield from _by_text(work)


def is_at_stake(work: CheckedWork, name: str, test: str) -> bool:
    """Whether a test that failed on the base is judged: always, unless the story has other proof."""
    job, file = work.job, file_of(test)
    spoken_for = bool(file) and any(
        file in check for id in job.open_stories for check in job.other_checks[id]
    )
    return name in work.own_checks or spoken_for or not work.is_proven


def _by_results(work: CheckedWork, name: str) -> Iterator[Dispute]:
    base, now = work.job.baseline.results[name], work.results[name]
    skipped, ran = set(tests_that(now, "skipped")), set(tests_that(now, "passed", "failed"))
    edited = (work.files.tests - work.diff.added) | set(work.files.inline) | set(work.files.of(name))
    changed = sorted(path for path in edited if not work.may_edit(path))
    gone = [test for test in _judged(work, name) if test not in ran]
    newcomers = Counter(_bare(test) for test in ran if test not in (base.tests or {}))

    missing = []
    for test in (test for test in gone if test not in skipped):
        if newcomers[_bare(test)]:  # it has moved
            newcomers[_bare(test)] -= 1
        else:
            missing.append(test)
    cut_short = now.code not in (0, NO_TESTS_COLLECTED) and name not in work.known_failures
    if cut_short:  # the run may never have reached them, so go by the text
        missing = [test for test in missing if _is_deleted(work, test)]
    if not changed:  # cases and doctests come and go with the code that they are made from
        functions = set(map(_bare, ran))
        missing = [
            test for test in missing if _bare(test) not in functions and file_kinds.is_test(file_of(test))
        ]
    if (cut_short or newcomers.total() >= len(missing)) and _are_renamed(work, missing):
        missing = []

    if tests := [test for test in gone if test in skipped] + missing:
        summary = f"tests that ran before are now deleted, skipped or deselected: {named(tests)}"
        yield Dispute(summary, [path for path in changed if path in map(file_of, tests)] or changed)


def _judged(work: CheckedWork, name: str) -> list[str]:
    """A file that could not be loaded on the base stands for its tests, until some of them are reported."""
    base, now = work.job.baseline.results[name], work.results[name]
    reported = set(map(file_of, tests_that(now, "passed", "failed", "broken")))
    red = tests_that(base, "failed") + [file for file in tests_that(base, "broken") if file not in reported]
    tests = tests_that(base, "passed") + [test for test in red if is_at_stake(work, name, test)]
    return [test for test in tests if not work.may_edit(file_of(test))]


def _bare(test: str) -> str:
    """A test's own name, without file, class, suite or parameters."""
    return re.split(r"::| > ", re.sub(r"\[.*", "", test))[-1]


def _is_named_in(test: str, text: str) -> bool:
    return any(_bare(test) + end in text for end in "('\"`")


def _is_deleted(work: CheckedWork, test: str) -> bool:
    if (file := file_of(test)) not in work.files.tests:
        return False
    old, new = work.diff.texts(file)
    return not new or (_is_named_in(test, old) and not _is_named_in(test, new))


def _are_renamed(work: CheckedWork, tests: list[str]) -> bool:
    """Whether their files no longer name them, and yet every assertion of those files is still somewhere."""
    files = set(map(file_of, tests))
    if not files <= work.files.tests or any(_is_named_in(t, work.diff.texts(file_of(t))[1]) for t in tests):
        return False
    return keeps_assertions(work, files, work.files.tests)


def keeps_assertions(work: CheckedWork, sources: Iterable[str], targets: Iterable[str]) -> bool:
    def assertions(texts: Iterable[str]) -> Counter[str]:
        found = (ASSERTION.search(line) for text in texts for line in text.splitlines())
        return Counter("".join(match.string[match.start() :].split()) for match in found if match)

    old = assertions(work.diff.texts(path)[0] for path in sources)
    return not old - assertions(work.diff.texts(path)[1] for path in targets)


def _by_text(work: CheckedWork) -> Iterator[Dispute]:
    """Where no check reports single tests, look for them in the files."""
    diff = work.diff
    files = [*work.files.tests, *work.files.inline]
    for path in sorted(path for path in files if path not in diff.added and not work.may_edit(path)):
        old, new = map(_tests_in, diff.texts(path))
        elsewhere = {name for other in files for name in _tests_in(diff.texts(other)[1])}
        gone = [name for name in old if name not in elsewhere]
        if gone and not (len(elsewhere) >= len(old) and keeps_assertions(work, [path], files)):
            yield Dispute(f"tests were deleted from {path}: {listed(gone, 5)}", [path])
        in_new_tests = sum(len(_SKIP.findall(text)) for name, text in new.items() if name not in old)
        if diff.growth(_SKIP, path) > in_new_tests:
            yield Dispute(f"tests are now skipped in {path}", [path])


def _tests_in(text: str) -> dict[str, str]:
    """Each test's text, from its decorators up to the next test."""
    found = list(_TEST.finditer("\n".join(line[:300] for line in text.splitlines())))
    ends = [match.start() for match in found[1:]] + [None]
    return {
        match[match.lastindex or 0]: match.string[match.start() : end]
        for match, end in zip(found, ends, strict=False)
    }
