"""Reads enough of a Makefile to tell which commands a target runs."""

import re
from collections.abc import Callable, Iterator

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:export +|override +)?([\w.-]+)\s*([:?+]*)=\s*(.*)")
_VARIABLE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]")


class Makefile:
    """Both sides of a conditional count, and functions are not evaluated."""

    def __init__(self, text: str, include: Callable[[str], str]) -> None:
        self._include = include
        self._variables = {"MAKE": "make", "CURDIR": "."}
        self._rules: dict[str, tuple[list[str], list[str]]] = {}
        self._included: set[str] = set()
        self._parse(text)

    @property
    def default(self) -> str:
        first = next((name for name in self._rules if not name.startswith(".") and "%" not in name), "all")
        return self._variables.get(".DEFAULT_GOAL", first)

    def has(self, target: str) -> bool:
        return any(self._rules.get(target, ()))

    def recipe(self, target: str, seen: set[str]) -> Iterator[str]:
        """The lines that the target runs, after those of its prerequisites."""
        if target in seen or target not in self._rules or len(seen) > 200:
            return
        seen.add(target)
        prerequisites, lines = self._rules[target]
        for name in prerequisites:
            yield from self.recipe(name, seen)
        for line in lines:
            line = line.replace("$@", target).replace("$<", "".join(prerequisites[:1]))
            yield self._expand(line).lstrip("@-+ \t")

    def _parse(self, text: str) -> None:
        targets: list[str] = []
        for line in re.sub(r"\\\r?\n\s*", " ", text).splitlines():
            bare = line.partition("#")[0].strip()
            if line.startswith("\t"):
                for target in targets:
                    self._rules[target][1].append(line)
            elif assignment := _ASSIGNMENT.fullmatch(bare):
                self._assign(*assignment.groups())
            elif re.match(r"[-s]?include\s", bare):
                for name in self._expand(bare).split()[1:]:
                    if name not in self._included:
                        self._included.add(name)
                        self._parse(self._include(name))
            elif ":" in bare:
                targets = self._rule(bare)

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        self._variables[name] = self._expand(value) if ":" in operator else value

    def _rule(self, line: str) -> list[str]:
        head, _, inline = line.partition(";")
        names, _, prerequisites = self._expand(head).partition(":")
        for name in names.split():
            needed, lines = self._rules.setdefault(name, ([], []))
            needed += [] if "=" in prerequisites else prerequisites.lstrip(":").split()
            lines += [inline] if inline else []
        return names.split()

    def _expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1]
            if not name:
                return "$"
            if name in within or len(within) > 5:
                return ""
            return self._expand(self._variables.get(name, ""), (*within, name))

        return _VARIABLE.sub(value, text)
