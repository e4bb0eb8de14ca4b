"""What a language says of a parsed file, so that project/syntax can compare, empty and remove its parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import Edit, Spelling


class FoundFunction(NamedTuple):
    name: str
    node: SgNode
    """With its decorators."""
    body: SgNode
    emptying: list[Edit]
    """Empty if it does nothing already."""


class Binding(NamedTuple):
    """Something that a statement defines."""

    node: SgNode
    names: tuple[str, ...]
    """The ways to refer to it. One that starts with a dot, as a method's, is known in the whole file."""


class Title(NamedTuple):
    text: str
    pieces: tuple[str, ...]
    """The text that is known. Between two pieces is something that only a run fills in."""


Role = Literal["test", "group", "set-up", "definition", "import"]
"""A `group` holds statements. `set-up` bears on all tests of its group, and a `definition` on its users."""


@dataclass(eq=False)
class Statement:
    """A statement of a test file, outside any test."""

    node: SgNode
    role: Role
    title: Title | None = None
    """Its part of a test's name."""
    bindings: list[Binding] = field(default_factory=list)
    children: list["Statement"] = field(default_factory=list)
    includes: tuple[str, ...] = ()
    """The names of the groups whose tests run in this one too, such as its base classes."""
    runs: bool = True
    """False if, by the runner's defaults, its tests run only where they are included."""
    is_scope: bool = True
    """False if what its children define is also visible beside it."""

    @property
    def is_filler(self) -> bool:
        """Such as `pass` or a docstring."""
        return self.role == "definition" and not self.bindings


@dataclass(frozen=True)
class Grammar:
    """How is a file of this language read? A language without one is judged by running it alone."""

    endings: tuple[str, ...]
    parse: Callable[[str, str], SgNode | None]
    """Given a path and a text. The tree's positions are those of the text."""
    spell: Spelling
    functions: Callable[[SgNode, str], list[FoundFunction]]
    """Given the tree and the path, the functions, but for those that only declare a signature."""
    outline: Callable[[SgNode], list[Statement]]
    uses: Callable[[SgNode, list[SgNode]], set[str]]
    """The names from outside that a node refers to, not counting the listed nodes within it."""
    separators: tuple[str, ...]
    """What reports put between the titles in a test's name. The usual one comes first."""
    case_suffix: str
    """A regular expression for what a report may add to the name, for one case of the test."""
    unbind: Callable[[Statement, list[SgNode], str], list[Edit]]
    """Given the file's text too, takes some of a statement's bindings out of it, but not all."""
    tidy: Callable[[SgNode, str, set[str]], list[Edit]]
    """Given the tree, the text and the names that were just removed, the next edits that mend what the
    removal has left. It is asked until it has none."""
    empty_block: str = ""
    """What must stand in a block that has no statement left."""
