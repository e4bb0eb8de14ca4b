"""Reads enough of a Makefile to tell which commands a target runs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
# "export CFLAGS += -O2"
_ASSIGNMENT = re.compile(r"(?:export +|override +)?(?P<name>[\w.-]+)\s*(?P<operator>[:?+]*)=\s*(?P<value>.*)")
# "$(NAME)", "${NAME}", or "$$" for a dollar sign
_VARIABLE = re.compile(r"\$\$|\$[({](?P<name>[\w.-]+)[)}]")
_INCLUDE = re.compile(r"[-s]?include\s")
_LINE_CONTINUATION = re.compile(r"\\\r?\n\s*")
_WORD = re.compile(r"\w[\w-]*")
_DEEPEST_VARIABLE = 5


@dataclass
class _Rule:
    prerequisites: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Makefile:
    """Both sides of a conditional count, and functions are not evaluated."""

    def __init__(self, text: str, include: Callable[[str], str]) -> None:
        """`include` gives the text of an included file."""
        self._include = include
        self._variables = {"MAKE": "make", "CURDIR": "."}
        self._rules: dict[str, _Rule] = {}
        self._included: set[str] = set()
        self._parse(text)

    @property
    def default_target(self) -> str:
        if ".DEFAULT_GOAL" in self._variables:
            return self._variables[".DEFAULT_GOAL"]
        for name in self._rules:
            if not name.startswith(".") and "%" not in name:
                return name
        return "all"

    @property
    def tasks(self) -> list[str]:
        """The targets that name something to do, as opposed to a file."""
        phony = self.prerequisites(".PHONY")
        return [name for name in self._rules if self.has(name) and (name in phony or _WORD.fullmatch(name))]

    def has(self, target: str) -> bool:
        """Whether there is a rule for the target that does anything."""
        rule = self._rules.get(target, _Rule())
        return bool(rule.prerequisites or rule.lines)

    def prerequisites(self, target: str) -> list[str]:
        return self._rules.get(target, _Rule()).prerequisites

    def recipe(self, target: str) -> Iterator[str]:
        """The target's own lines."""
        first_prerequisite = next(iter(self.prerequisites(target)), "")
        for line in self._rules.get(target, _Rule()).lines:
            line = line.replace("$@", target).replace("$<", first_prerequisite)
            yield self._expand(line).lstrip("@-+ \t")

    def _parse(self, text: str) -> None:
        targets: list[str] = []
        for line in _LINE_CONTINUATION.sub(" ", text).splitlines():
            code = line.partition("#")[0].strip()
            if line.startswith("\t"):
                for target in targets:
                    self._rules[target].lines.append(line)
            elif assignment := _ASSIGNMENT.fullmatch(code):
                self._assign(assignment["name"], assignment["operator"], assignment["value"])
            elif _INCLUDE.match(code):
                self._parse_included(self._expand(code).split()[1:])
            elif ":" in code:
                targets = self._add_rule(code)

    def _parse_included(self, names: list[str]) -> None:
        for name in names:
            if name not in self._included:
                self._included.add(name)
                self._parse(self._include(name))

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        elif ":" in operator:
            value = self._expand(value)
        self._variables[name] = value

    def _add_rule(self, line: str) -> list[str]:
        """Take in "TARGETS: PREREQUISITES; COMMAND", and return the targets."""
        head, _, command = line.partition(";")
        targets, _, prerequisites = self._expand(head).partition(":")
        sets_a_variable = "=" in prerequisites
        for target in targets.split():
            rule = self._rules.setdefault(target, _Rule())
            if not sets_a_variable:
                rule.prerequisites += prerequisites.lstrip(":").split()
            if command:
                rule.lines.append(command)
        return targets.split()

    def _expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        """The text with its variables filled in. `within` are those whose value it is part of."""

        def value(variable: re.Match[str]) -> str:
            name = variable["name"]
            if not name:
                return "$"
            if name in within or len(within) > _DEEPEST_VARIABLE:
                return ""
            return self._expand(self._variables.get(name, ""), (*within, name))

        return _VARIABLE.sub(value, text)
