"""A test's text, by its id: from a parser where the language has one, and else from its pattern."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

from ralph.project import syntax
from ralph.verify.checks.rules import file_of, own_name
from ralph.verify.contents import Contents
from ralph.verify.tampering.source_text import tests_in

LARGEST_READ = 500_000
"""Bytes. A larger file of tests is generated, and parsing it would take more than it tells."""

_by_pattern = lru_cache(maxsize=8)(tests_in)


@dataclass(frozen=True)
class TestText:
    """The same for all the cases of a table."""

    __test__ = False  # pytest would collect it by its name

    path: str
    titles: tuple[str, ...]
    source: str
    code: str
    """Without comments and formatting, if there is a parser."""
    needed: str
    """The same, with the tables, helpers and set-up that it uses from its file."""


def read_test(test: str, version: Callable[[str], Contents], paths: Collection[str]) -> TestText | None:
    """None unless it is in one of `paths`. All are searched if its runner does not say where it is."""
    for path in paths:
        if file_of(test) not in (path, "") or (file := version(path)).size > LARGEST_READ:
            continue
        if found := syntax.find_test(path, file.text, test):
            needed = syntax.code_needed_by(path, file.text, test)
            return TestText(path, found.names, found.source, found.code, needed)
        for name in (test.partition("::")[2], own_name(test)):
            if source := _by_pattern(file.text).get(name):
                return TestText(path, (name,), source, source, source)
    return None
