"""Reads and edits source code with a parser: its functions, and its tests.

All of it is text in and text out. The answer is None for a file whose language has no `Grammar`, or that
does not parse. A test's id is "FILE::NAME", as the runners' reports give it.
"""

from ralph.project.syntax.emptying import Function, emptied, functions, stubs
from ralph.project.syntax.finding import (
    Test,
    changed_tests,
    code_needed_by,
    find_test,
    imports_needed_by,
    tests,
)
from ralph.project.syntax.removing import without_tests

__all__ = [
    "Function",
    "Test",
    "changed_tests",
    "code_needed_by",
    "emptied",
    "find_test",
    "functions",
    "imports_needed_by",
    "stubs",
    "tests",
    "without_tests",
]
