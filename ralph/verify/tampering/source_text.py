"""Finds tests, skips and assertions in source text, by the syntax of all languages at once."""

import re
from collections import Counter
from collections.abc import Iterable

from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_of, either
from ralph.verify.diff import Diff

ASSERTION = any_of(
    [r"\bassert", r"\bexpect\b", r"\bshould\b", *gather(lambda language: language.test_syntax.assertions)],
    re.M,
)
VACUOUS_ASSERTION = any_of(
    [r"assert\w*\([Tt]rue\)", *gather(lambda language: language.test_syntax.vacuous_assertions)], re.M
)
SKIP = any_of(
    [r"\bskip(If|Unless|Test|f|Now)?\s*\(", *gather(lambda language: language.test_syntax.skips)], re.M
)
_DECORATOR_LINES = r"(?:^[ \t]*(?:@|#\[).*\n)*"
_DEFINITION = either(gather(lambda language: language.test_syntax.definitions))
_TEST = re.compile(f"{_DECORATOR_LINES}.*?{_DEFINITION}", re.M)
_WIDTH = 300  # lines are cut to this, which bounds the pattern's time


def tests_in(source: str) -> dict[str, str]:
    """Each test's text by its name, from its decorators up to the next test."""
    source = "\n".join(line[:_WIDTH] for line in source.splitlines())
    found = list(_TEST.finditer(source))
    ends = [test.start() for test in found[1:]] + [len(source)]
    tests = {}
    for test, end in zip(found, ends, strict=False):
        name = test[test.lastindex or 0]  # the group of the one definition that matched
        tests[name] = source[test.start() : end]
    return tests


def keeps_assertions(diff: Diff, old_files: Iterable[str], new_files: Iterable[str]) -> bool:
    """Whether each assertion that the first files had is in one of the second now."""
    old = _assertions(diff.texts(path)[0] for path in old_files)
    new = _assertions(diff.texts(path)[1] for path in new_files)
    return old <= new


def _assertions(sources: Iterable[str]) -> Counter[str]:
    """Each from its start to the end of its line, without white space."""
    found: Counter[str] = Counter()
    for source in sources:
        for line in source.splitlines():
            if assertion := ASSERTION.search(line):
                found["".join(line[assertion.start() :].split())] += 1
    return found
