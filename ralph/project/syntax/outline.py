"""A test file's statements: which tests they make, and which statements each test depends on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ralph.project.languages.support.grammar import Statement, Title
from ralph.project.syntax.source import Source, parse

_WORD = re.compile(r"\w+")
_NUMBERED = re.compile(r"(.+) #(\d{1,9})", re.S)  # the second and later tests of one name


@dataclass(frozen=True, eq=False)
class PlacedTest:
    """A test in one of the places where it runs. An inherited one has several."""

    groups: tuple[Statement, ...]
    """Those that lead to it, outermost first. They have titles, but for loops and included groups."""
    statement: Statement
    titles: tuple[Title, ...]
    by_default: bool
    """False for what is a test only if the runner is set up to take it for one."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(title.text for title in self.titles)

    @property
    def is_template(self) -> bool:
        return any(len(title.pieces) > 1 for title in self.titles)


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.top = Statement(source.root, "group", children=source.grammar.outline(source.root))
        self._codes: dict[Statement, str] = {}
        self._uses: dict[Statement, set[str]] = {}

    @staticmethod
    def of(path: str, text: str) -> "Outline | None":
        source = parse(path, text)
        return Outline(source) if source else None

    @cached_property
    def tests(self) -> list[PlacedTest]:
        return [test for test in self._candidates if test.by_default]

    def find(self, id: str) -> list[PlacedTest]:
        """The tests that fit this id best. There are several if only a run could tell them apart."""
        name = id.partition("::")[2]
        if not name:
            return []
        number = 1
        if (numbered := _NUMBERED.fullmatch(name)) and not self._is_written_out(name):
            name, number = numbered[1], int(numbered[2])
        found = self._best(name)
        if not found and not self.groups_of(
            id
        ):  # in JUnit XML, the name of a project or a suite may come first
            found = self._best(name.partition(self.source.grammar.separators[0])[2])
        if len(found) > 1 and not any(test.is_template for test in found):
            return [found[(number - 1) % len(found)]]
        return found

    def _is_written_out(self, name: str) -> bool:
        return any(name.endswith(test.names[-1]) and "#" in test.names[-1] for test in self._best(name))

    def _best(self, name: str) -> list[PlacedTest]:
        fitting = [test for test, pattern in self._patterns if name and pattern.fullmatch(name)]
        if len(fitting) < 2:
            return fitting
        scores = [self._fit(test, name) for test in fitting]
        return [test for test, score in zip(fitting, scores, strict=True) if score == max(scores)]

    def groups_of(self, id: str) -> set[Statement]:
        """The groups that an id leads through, even if its test is written in another file."""
        name = id.partition("::")[2]
        separator = self.source.grammar.separators[0]
        found = set()
        waiting = [(self.top, "")]
        while waiting:
            group, prefix = waiting.pop()
            for child in members(group):
                if child.role == "group" and child.title:
                    longer = prefix + _pattern(child.title) + re.escape(separator)
                    if re.match(longer, name, re.S):
                        found.add(child)
                        waiting.append((child, longer))
        return found

    def code(self, statement: Statement) -> str:
        """Its tokens. Those of a group leave out the statements in it."""
        if statement not in self._codes:
            inside = {child.node for child in statement.children}
            self._codes[statement] = " ".join(self.source.tokens(statement.node, inside))
        return self._codes[statement]

    def uses(self, statement: Statement) -> set[str]:
        if statement not in self._uses:
            inside = [child.node for child in statement.children]
            self._uses[statement] = self.source.grammar.uses(statement.node, inside)
        return self._uses[statement]

    def needs(self, test: PlacedTest) -> set[Statement]:
        """The test, the groups and set-up around it, and what these use in turn. Imports are left out."""
        visible = [each for group in test.groups for each in members(group)]
        definitions: dict[str, list[Statement]] = {}
        for statement in visible:
            for name in names_of(statement):
                definitions.setdefault(name, []).append(statement)
        waiting = [test.statement, *test.groups[1:]]
        waiting += [each for each in visible if each.role == "set-up" and each not in self._includers]
        found: set[Statement] = set()
        while waiting:
            statement = waiting.pop()
            if statement in found or statement.role == "import" or statement.is_filler:
                continue
            found.add(statement)
            waiting += [each for name in self.uses(statement) for each in definitions.get(name, ())]
            if statement not in test.groups:  # a class that it uses, as opposed to one that it is in
                waiting += [child for child in statement.children if child.role != "test"]
        return found

    @cached_property
    def _includers(self) -> set[Statement]:
        return {group for test in self.tests for group in test.groups}

    @cached_property
    def _candidates(self) -> list[PlacedTest]:
        return list(self._place((self.top,), (), True, set()))

    def _place(
        self, groups: tuple[Statement, ...], titles: tuple[Title, ...], runs: bool, overridden: set[str]
    ) -> Iterator[PlacedTest]:
        group = groups[-1]
        last = {name: child for child in group.children if child.title for name in names_of(child)}
        for child in group.children:
            if any(name in overridden or last.get(name, child) is not child for name in names_of(child)):
                continue
            named = (*titles, child.title) if child.title else titles
            if child.children or child.includes:
                yield from self._place((*groups, child), named, runs and child.runs, set())
            elif child.title and child.role != "group":
                yield PlacedTest(groups, child, named, runs and child.role == "test")
        for included in _defined(group.includes, groups):
            overridden = overridden | {name for child in group.children for name in names_of(child)}
            yield from self._place((*groups, included), titles, runs, overridden)

    @cached_property
    def _patterns(self) -> list[tuple[PlacedTest, re.Pattern[str]]]:
        grammar = self.source.grammar
        separator = "(?:" + "|".join(map(re.escape, grammar.separators)) + ")"
        patterns = []
        for test in self._candidates:
            titles = [_pattern(title) for title in test.titles]
            name = rf"\s*{separator}\s*".join(titles)
            patterns.append((test, re.compile(rf"\s*{name}\s*(?:{grammar.case_suffix})?", re.S)))
        return patterns

    def _fit(self, test: PlacedTest, name: str) -> tuple[bool, bool, int, int]:
        """Where titles are filled in by a run, the words in the tables and calls around them decide."""
        is_exact = self.source.grammar.separators[0].join(test.names) == name
        known = sum(len(piece) for title in test.titles for piece in title.pieces)
        hints = 0
        if test.is_template:
            written = {word for each in self.needs(test) for word in _WORD.findall(self.code(each))}
            hints = len(written.intersection(_WORD.findall(name)))
        return test.by_default, is_exact, known, hints


def members(group: Statement) -> list[Statement]:
    """The statements whose definitions are visible in a group."""
    found = []
    for child in group.children:
        found.append(child)
        if not child.is_scope:
            found += members(child)
    return found


def everything_in(group: Statement) -> list[Statement]:
    return [each for child in group.children for each in (child, *everything_in(child))]


def names_of(statement: Statement) -> list[str]:
    return [name for binding in statement.bindings for name in binding.names]


def _defined(names: Iterable[str], groups: Sequence[Statement]) -> list[Statement]:
    visible = [
        each for group in groups for each in members(group) if each.role == "group" and each not in groups
    ]
    return [each for name in names for each in visible if name in names_of(each)]


def _pattern(title: Title) -> str:
    return ".*".join(re.escape(piece.strip()) for piece in title.pieces)
