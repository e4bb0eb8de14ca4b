"""The functions that the work has added or changed, and the names that it has brought in."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from ralph.project import file_kinds, syntax
from ralph.verify.tampering.checked_work import CheckedWork

_WORD = re.compile(r"[\w$]+")
_SYMLINK = "120000"


@dataclass(frozen=True)
class ChangedFunction:
    path: str
    name: str
    size: int
    is_new: bool
    is_empty: bool

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def short_name(self) -> str:
        """As code that calls it spells it."""
        return self.name.rpartition(".")[2].partition("#")[0]


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


class ChangedCode:
    def __init__(self, work: CheckedWork) -> None:
        self._diff = work.diff
        self._work = work

    @cached_property
    def paths(self) -> set[str]:
        """The changed files that are not there to judge the work."""
        paths = set(self._diff.changes) - self._work.files.tests
        for name in self._work.checks:
            paths.intersection_update(self._work.files.old_code(name))
        return paths

    @cached_property
    def functions(self) -> list[ChangedFunction]:
        """The largest first. A language without a parser has none.

        Those that are empty already count, or any test of a stub would do, for want of a mutant.
        """
        found = []
        for path in filter(self._can_be_emptied, sorted(self.paths)):
            old, new = self._diff.texts(path)
            before = {each.name: each.code for each in syntax.functions(path, old) or ()}
            before |= {each.name: each.code for each in syntax.stubs(path, old) or ()}
            stubs = syntax.stubs(path, new) or []
            found += [
                ChangedFunction(path, each.name, each.size, each.name not in before, each in stubs)
                for each in (*(syntax.functions(path, new) or ()), *stubs)
                if before.get(each.name) != each.code
            ]
        return sorted(found, key=lambda function: -function.size)

    @cached_property
    def new_names(self) -> set[str]:
        """Those of the new functions, and of the new classes and modules that hold them."""
        names = set()
        for function in self.functions:
            if function.is_new:
                names |= words_in(function.name) - words_in(self._diff.before(function.path).text)
            if function.path in self._diff.added:
                names.add(PurePosixPath(function.path).stem)
        return names

    def _can_be_emptied(self, path: str) -> bool:
        entry = self._diff.changes[path].new
        if entry is None or entry.mode == _SYMLINK:
            return False
        return file_kinds.is_source(path) and not self._diff.is_large(path)
