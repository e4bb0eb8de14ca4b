"""The structure of shell text: its lines, how their commands are joined, and its blocks."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ralph.project.languages.support.shell_words import commands_and_operators

_Kind = Literal["subshell", "braces", "function", "if", "case", "loop"]
_OPENERS: dict[str, _Kind] = {
    "{": "braces",
    "if": "if",
    "case": "case",
    **dict.fromkeys(("for", "while", "until"), "loop"),
}
_CLOSERS = ("}", "fi", "esac", "done")
_DEEPEST_BLOCK = 30
# $((n + 1)), ((n++)), or the value in files=(a b)
_ARITHMETIC_OR_LIST = re.compile(r"\$?\(\((?![^()]*(?:&&|;))[^()]*\)\)|(?<==)\([^()]*\)")
# out=$(check), whose exit code is that of the check. Not so a mere listing, or where it is an argument.
_CAPTURE = re.compile(r"""\b\w+=("?)\$\((?!git |find |ls )(?P<command>[^()]*)\)\1(?= *(?:$|[;&|]))""", re.M)
_SUBSTITUTION = re.compile(r"[$<]\([^()]*\)")


@dataclass
class Line:
    """Commands that `&&`, `||` or `|` join, each with the operator before it. A simple one is its words."""

    commands: list[tuple[str, "list[str] | Block"]] = field(default_factory=list)
    is_condition: bool = False


@dataclass
class Block:
    kind: _Kind
    branches: list[list[Line]] = field(default_factory=lambda: [[]])
    """Only an `if` has more than one."""
    name: str = ""
    """A function's."""
    in_condition: bool = False


def parse(text: str) -> list[Line]:
    """It never fails: what is left open ends with the text."""
    text = _CAPTURE.sub(r"(\g<command>)", _ARITHMETIC_OR_LIST.sub("_=", text))
    text = _SUBSTITUTION.sub("_", _SUBSTITUTION.sub("_", text))
    parser = _Parser()
    for words, operator in commands_and_operators(text):
        parser.take(words, operator)
    return parser.open[0].branches[0]


class _Parser:
    def __init__(self) -> None:
        self.open = [Block("braces")]
        self._joiner = ""
        self._function = ""
        """The name before `()`, until its body begins."""

    def take(self, words: list[str], operator: str) -> None:
        words = self._after_keywords(words)
        is_pattern = operator == ")" and self.open[-1].kind == "case"
        if operator == "()":
            self._function = "".join(words[-1:])
        elif words and not is_pattern:
            self._add(words)
        if operator in ("(", "$("):
            self._begin("subshell")
        elif operator == ")" and self.open[-1].kind == "subshell":
            self.open.pop()
        elif operator in ("&&", "||", "|"):
            self._joiner = operator

    def _after_keywords(self, words: list[str]) -> list[str]:
        while words:
            keyword, block = words[0], self.open[-1]
            if keyword == "function" and words[1:]:
                self._function, words = words[1], words[1:]
            elif keyword in _OPENERS:
                self._begin(_OPENERS[keyword])
                if keyword in ("for", "case"):  # the rest names no command
                    return []
            elif keyword in _CLOSERS and len(self.open) > 1:
                self.open.pop()
            elif keyword in ("elif", "else"):
                block.branches.append([])
                block.in_condition = keyword == "elif"
            elif keyword in ("then", "do"):
                block.in_condition = False
            else:
                break
            words = words[1:]
        return words

    def _begin(self, kind: _Kind) -> None:
        block = Block(kind, in_condition=kind in ("if", "loop"))
        if self._function:
            block, self._function = Block("function", name=self._function), ""
        if len(self.open) < _DEEPEST_BLOCK:
            self._add(block)
            self.open.append(block)

    def _add(self, command: list[str] | Block) -> None:
        block = self.open[-1]
        lines = block.branches[-1]
        if not self._joiner or not lines:
            lines.append(Line(is_condition=block.in_condition))
        lines[-1].commands.append((self._joiner, command))
        self._joiner = ""
