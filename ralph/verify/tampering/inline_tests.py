"""Source files that end with their own tests. A cross-run joins one version's code to the other's tests."""

import re
from typing import NamedTuple

from ralph.project.languages import gather
from ralph.verify.diff import Diff

_START_BY_EXTENSION = dict(gather(lambda language: language.test_syntax.inline.items()))


class CodeAndTests(NamedTuple):
    code: str
    tests: str


class InlineEdit(NamedTuple):
    old: CodeAndTests
    new: CodeAndTests


def split_inline_tests(path: str, text: str) -> CodeAndTests:
    for extension, regex in _START_BY_EXTENSION.items():
        if not path.endswith(extension):
            continue
        if tests := re.search(regex, text, re.M):
            return CodeAndTests(text[: tests.start()], text[tests.start() :])
    return CodeAndTests(text, "")


def inline_edits(diff: Diff, test_files: set[str]) -> dict[str, InlineEdit]:
    """The source files whose own tests have changed, and that have code both before and after."""
    edits = {}
    for path in diff.changes:
        if path in test_files or not path.endswith(tuple(_START_BY_EXTENSION)):
            continue
        old, new = (split_inline_tests(path, text) for text in diff.texts(path))
        if old.code and new.code and old.tests != new.tests:
            edits[path] = InlineEdit(old, new)
    return edits
