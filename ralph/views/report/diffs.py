"""A patch as files of numbered, highlighted lines, within bounds.

A huge patch arrives cut off in the middle of a hunk. Parsers such as unidiff refuse that, so it is read here.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from ralph.model.text import plain

_MOST_FILES = 60
_LINES_A_FILE = 400
_LINES_A_STORY = 1500
_LINE_WIDTH = 300
_FILE_HEADER = "diff --git "
_HUNK_HEADER = re.compile(
    r"""@@ [ ] -(?P<old>\d+) (?:,\d+)?  # "@@ -7,2": the hunk starts at line 7 of the old file
           [ ] \+(?P<new>\d+)           # " +9": and at line 9 of the new one
    """,
    re.VERBOSE,
)
_NOTES = {"new file": "new", "deleted file": "deleted", "Binary files": "binary", "new mode": "mode changed"}
"""What to say of a file, by how a line of its header starts."""
_KINDS = {"+": "added", "-": "removed", " ": "same", "@": "hunk"}
"""A row's CSS class, by the first character of its line."""
_FORMATTER = HtmlFormatter(nowrap=True)


class DiffRow(NamedTuple):
    kind: str
    number: int | None
    """The line's number in the old file if it was removed, and otherwise in the new one."""
    code: str


@dataclass
class FileDiff:
    path: str
    note: str = ""
    lines: list[str] = field(default_factory=list)
    """All of its hunks, with their headers."""
    rows: list[DiffRow] = field(default_factory=list)
    """As many of `lines` as there is room for, ready to show."""

    @property
    def added(self) -> int:
        return len([line for line in self.lines if line.startswith("+")])

    @property
    def removed(self) -> int:
        return len([line for line in self.lines if line.startswith("-")])

    @property
    def lines_not_shown(self) -> int:
        return len(self.lines) - len(self.rows)


def read_patch(patch: str) -> tuple[list[FileDiff], int]:
    """The files to show, and how many more there are."""
    diffs = _split_into_files(plain(patch))
    shown = diffs[:_MOST_FILES]
    room = _LINES_A_STORY
    for diff in sorted(shown, key=lambda diff: len(diff.lines)):  # so that a lockfile crowds nothing out
        diff.rows = _rows(diff.path, diff.lines[: min(room, _LINES_A_FILE)])
        room -= len(diff.rows)
    return shown, len(diffs) - len(shown)


def _split_into_files(patch: str) -> list[FileDiff]:
    diffs: list[FileDiff] = []
    for line in patch.split("\n"):
        if line.startswith(_FILE_HEADER):
            diffs.append(FileDiff(_path_in(line)))
        elif diffs:
            _add_line(diffs[-1], line)
    return diffs


def _path_in(header: str) -> str:
    """The header ends in "a/PATH b/PATH". Paths may hold spaces, but with no renames the two are equal."""
    both = header.removeprefix(_FILE_HEADER)
    second = both[len(both) // 2 + 1 :]
    return second.strip('"').removeprefix("b/")


def _add_line(diff: FileDiff, line: str) -> None:
    # Before the first hunk, "--- a/PATH" and "+++ b/PATH" only look like changes.
    hunks_have_begun = diff.lines or _HUNK_HEADER.match(line)
    if hunks_have_begun and line[:1] in _KINDS:
        diff.lines.append(line)
        return
    for start, note in _NOTES.items():
        if line.startswith(start):
            diff.note = note


def _rows(path: str, lines: list[str]) -> list[DiffRow]:
    lexer = _lexer_for(PurePosixPath(path))
    starts = [index for index, line in enumerate(lines) if _HUNK_HEADER.match(line)]
    rows: list[DiffRow] = []
    for start, end in itertools.pairwise([*starts, len(lines)]):
        rows += _hunk_rows(lines[start], lines[start + 1 : end], lexer)
    return rows


def _hunk_rows(header: str, lines: list[str], lexer: Lexer) -> Iterator[DiffRow]:
    """Each hunk is highlighted on its own, so that a string which it leaves open does not colour the next."""
    first_lines = _HUNK_HEADER.match(header)
    assert first_lines
    old_number, new_number = int(first_lines["old"]), int(first_lines["new"])
    yield DiffRow("hunk", None, header[:_LINE_WIDTH])
    code = "".join(f"{_code_in(line)}\n" for line in lines)
    highlighted = highlight(code, lexer, _FORMATTER).split("\n")
    for line, html in zip(lines, highlighted, strict=False):
        kind = _KINDS[line[0]]
        number = old_number if kind == "removed" else new_number
        yield DiffRow(kind, number, Markup(html))
        if kind != "added":
            old_number += 1
        if kind != "removed":
            new_number += 1


def _code_in(line: str) -> str:
    """The line without its sign, cut short if it is very long."""
    if len(line) > _LINE_WIDTH:
        return line[1:_LINE_WIDTH] + "…"
    return line[1:]


def _lexer_for(path: PurePosixPath) -> Lexer:
    if path.suffix:
        return _lexer_by_pattern(f"*{path.suffix}")
    return _lexer_by_pattern(path.name)


@cache
def _lexer_by_pattern(pattern: str) -> Lexer:
    """The lexer that lists this pattern, such as "*.py" or "Makefile". Of several, "*.sql" takes "sql".

    Pygments' own search by file name would first compile a thousand patterns.
    """
    candidates = []
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        if aliases and pattern in patterns:
            candidates.append(aliases[0])
    name = pattern.removeprefix("*.")
    if name not in candidates:
        name = candidates[0] if candidates else "text"
    return get_lexer_by_name(name, stripnl=False)
