"""The two kinds of pattern in which languages answer, and how many of them become one."""

import re
from collections.abc import Iterable

Regexes = tuple[str, ...]
"""Regular expressions, of which any may match. In a file's text, ^ and $ stand for the ends of a line."""

Globs = tuple[str | re.Pattern[str], ...]
"""Patterns for a path from the project's root.

    go.mod         a file of this name, in any folder
    vendor/        everything in a folder of this name, at any depth
    /spec/         the same, but only at the root
    *.{yml,yaml}   * is any part of a name, ? is one character, and braces list alternatives

Where that is not enough, a compiled regular expression is searched for in the path.
"""

_GLOB_SYNTAX = {"*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}
_NOTHING = "(?!)"


def either(regexes: Iterable[str]) -> str:
    """A regular expression for any of these, to be part of a larger one. Given none, it matches nothing.

    Their spaces count, so the larger one must not be compiled with re.VERBOSE.
    """
    alternatives = list(regexes)
    if not alternatives:
        return _NOTHING
    return f"(?:{'|'.join(alternatives)})"


def any_of(regexes: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    return re.compile(either(regexes), flags)


def any_path(globs: Iterable[str | re.Pattern[str]]) -> re.Pattern[str]:
    """A regular expression whose `search` finds the paths that any of these globs stands for."""
    regexes, at_any_depth = [], []
    for glob in globs:
        if isinstance(glob, re.Pattern):
            regexes.append(glob.pattern)
        elif glob.startswith("/"):
            regexes.append("^" + _translate(glob.removeprefix("/")))
        else:
            at_any_depth.append(_translate(glob))
    return any_of([*regexes, "(?:^|/)" + either(at_any_depth)])


def _translate(glob: str) -> str:
    regex = "".join(_GLOB_SYNTAX.get(character, re.escape(character)) for character in glob)
    if glob.endswith("/"):
        return regex
    return regex + "$"
