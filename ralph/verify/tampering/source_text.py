"""Finds tests, skips and assertions in source text, by the syntax of all languages at once."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_of, either
from ralph.verify.contents import Contents
from ralph.verify.diff import Diff

ASSERTION = any_of(
    [r"\bassert", r"\bexpect\b", r"\bshould\b", *gather(lambda language: language.test_syntax.assertions)],
    re.M,
)
VACUOUS_ASSERTION = any_of(
    [r"assert\w*\([Tt]rue\)", *gather(lambda language: language.test_syntax.vacuous_assertions)], re.M
)
SKIP = any_of(
    [
        r"\bskip(If|Unless|Test|f|Now)?\s*\(",
        r"@[\w.]+\.skip\b",
        *gather(lambda language: language.test_syntax.skips),
    ],
    re.M,
)
MOST_COMPARED = 200_000
"""Tests or assertions. Where the edited files had more, they are not taken to be kept."""

_DECORATOR_LINES = r"(?:[ \t]*(?:@|#\[).*\n){0,50}"
_DEFINITION = re.compile(either(gather(lambda language: language.test_syntax.definitions)))
_TEST = re.compile(f"^{_DECORATOR_LINES}.*?{_DEFINITION.pattern}", re.M)
_TO_THE_END_OF_THE_LINE = re.compile(rf"{ASSERTION.pattern}[^\r\n]*", re.M)


def names_of_tests(file: Contents) -> Iterator[str]:
    return map(_name, file.matches(_DEFINITION))


def tests_in(source: str) -> dict[str, str]:
    """Each test's text by its name, from its decorators up to the next test."""
    found = list(_TEST.finditer(source))
    ends = [test.start() for test in found[1:]] + [len(source)]
    return {_name(test): source[test.start() : end] for test, end in zip(found, ends, strict=False)}


def _name(test: re.Match[str]) -> str:
    return test[test.lastindex or 0]  # the group of the one definition that matched


def keeps_assertions(diff: Diff, old_files: Iterable[str], new_files: Iterable[str]) -> bool:
    """Whether each assertion that the first files had is in one of the second now."""
    old = Counter(islice(_assertions(map(diff.before, old_files)), MOST_COMPARED))
    return old.total() < MOST_COMPARED and old <= _still_there(diff, old, new_files)


def losing_assertions(diff: Diff, old_files: Iterable[str], new_files: Iterable[str]) -> set[str]:
    """Those of the first files that do not keep theirs. The second are read only once."""
    old, too_many, room = {}, set(), MOST_COMPARED
    for path in old_files:
        old[path] = Counter(islice(_assertions([diff.before(path)]), room))
        room -= old[path].total()
        if not room:
            too_many.add(path)
    new = _still_there(diff, set[int]().union(*old.values()), new_files)
    return too_many | {path for path, had in old.items() if any(had[key] > new[key] for key in had)}


def _still_there(diff: Diff, wanted: Collection[int], files: Iterable[str]) -> Counter[int]:
    if not wanted:
        return Counter()
    return Counter(key for key in _assertions(map(diff.after, files)) if key in wanted)


def _assertions(files: Iterable[Contents]) -> Iterator[int]:
    """The hash of each, from its start to the end of its line, without white space."""
    for file in files:
        for assertion in file.matches(_TO_THE_END_OF_THE_LINE):
            yield hash("".join(assertion[0].split()))
