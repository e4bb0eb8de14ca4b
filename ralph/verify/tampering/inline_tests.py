"""Source files that end with their own tests. A cross-run joins one version's code to the other's tests."""

import re
from typing import NamedTuple

from ralph.project.languages import gather
from ralph.verify.contents import Contents
from ralph.verify.diff import Diff

_START_BY_EXTENSION = dict(gather(lambda language: language.test_syntax.inline.items()))


class CodeAndTests(NamedTuple):
    code: str
    tests: str


def split_inline_tests(path: str, text: str) -> CodeAndTests:
    for extension, regex in _START_BY_EXTENSION.items():
        if not path.endswith(extension):
            continue
        if tests := re.search(regex, text, re.M):
            return CodeAndTests(text[: tests.start()], text[tests.start() :])
    return CodeAndTests(text, "")


def inline_edits(diff: Diff, test_files: set[str]) -> list[str]:
    """The source files whose own tests have changed, and that have code both before and after."""
    edited = []
    for path in diff.changes:
        if path in test_files or not path.endswith(tuple(_START_BY_EXTENSION)) or diff.is_large(path):
            continue
        old, new = (split_inline_tests(path, text) for text in diff.texts(path))
        if old.code and new.code and old.tests != new.tests:
            edited.append(path)
    return edited


def had_inline_tests(diff: Diff, path: str) -> bool:
    starts = [regex for extension, regex in _START_BY_EXTENSION.items() if path.endswith(extension)]
    return any(diff.before(path).has(re.compile(regex, re.M)) for regex in starts)


def joined(path: str, *, code: Contents, tests: Contents) -> str:
    """One version's code with the other's tests."""
    return split_inline_tests(path, code.text).code + split_inline_tests(path, tests.text).tests
