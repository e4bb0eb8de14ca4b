"""Splits shell text into simple commands. It reads what people write in scripts; it is not a shell."""

import re
import shlex
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<redirect>\d*(?:&>>?|[<>]+&?))|(?P<end>[;&|\n()`]|\$\()"""
    r"""|(?P<word>(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.|\$(?!\()|[^\s;&|()<>`'"\\$]++)++)""",
    re.S,
)
_HERE_DOCUMENT = re.compile(r"""(<<-? *['"]?(\w+)['"]?[^\n]*)\n.*?^\s*\2$""", re.S | re.M)
_SUBSTITUTION = re.compile(r"\$\(([^()]+)\)")


def commands(text: str) -> Iterator[list[str]]:
    """The words of each command, without redirections. A subshell lies between ["("] and [")"]."""
    words: list[str] = []
    redirected = False
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\1", text.replace("\\\n", " ")) + "\n"):
        if token["word"] and not redirected:
            words.append("".join(shlex.split(token[0])))
            if token[0].count('"') and (inner := _SUBSTITUTION.search(token[0])):
                yield from commands(f"({inner[1]})")
        elif token["end"]:
            if words:
                yield words
            if token[0][-1] in "()":
                yield [token[0][-1]]
            words = []
        redirected = bool(token["redirect"])


def split_options(words: list[str], valued: set[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The leading options with their values, and the words from the first that is no option."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-":
        name, equals, value = rest.pop(0).partition("=")
        if name == "--":
            break
        options.append((name, rest.pop(0) if name in valued and not equals and rest else value))
    return options, rest


def pick_options(words: list[str], valued: set[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """The same, for a program that takes options anywhere."""
    options, rest = split_options(words, valued)
    plain = []
    while rest:
        plain.append(rest[0])
        more, rest = split_options(rest[1:], valued)
        options += more
    return options, plain
