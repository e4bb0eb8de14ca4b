"""A patch as files of numbered, highlighted lines, within bounds."""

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
_FILE_LINES = 400
_STORY_LINES = 1500
_LINE_WIDTH = 300
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTES = {"new file": "new", "deleted file": "deleted", "Binary files": "binary", "new mode": "mode changed"}
_KINDS = {"+": "added", "-": "removed", " ": "same", "@": "hunk"}
_FORMATTER = HtmlFormatter(nowrap=True)


class Row(NamedTuple):
    kind: str
    number: int | None
    code: str


@dataclass
class FileDiff:
    path: str
    note: str = ""
    lines: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """The first of `lines`, ready to show."""

    def changed(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)


def read_patch(patch: str) -> tuple[list[FileDiff], int]:
    """The files to show, and how many more there are."""
    diffs = _split(plain(patch))
    shown, room = diffs[:_MOST_FILES], _STORY_LINES
    for diff in sorted(shown, key=lambda diff: len(diff.lines)):  # so that a lockfile crowds nothing out
        diff.rows = _rows(diff.path, diff.lines[: min(room, _FILE_LINES)])
        room -= len(diff.rows)
    return shown, len(diffs) - len(shown)


def _split(patch: str) -> list[FileDiff]:
    diffs: list[FileDiff] = []
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")  # "a/PATH b/PATH", as there are no renames
            diffs.append(FileDiff(names[len(names) // 2 + 1 :].strip('"').removeprefix("b/")))
        elif diffs and line[:1] in _KINDS and (diffs[-1].lines or _HUNK.match(line)):
            diffs[-1].lines.append(line)
        elif diffs:
            diffs[-1].note = next(
                (_NOTES[start] for start in _NOTES if line.startswith(start)), diffs[-1].note
            )
    return diffs


def _rows(path: str, lines: list[str]) -> list[Row]:
    name = PurePosixPath(path)
    lexer = _lexer(f"*{name.suffix}" if name.suffix else name.name)
    starts = [index for index, line in enumerate(lines) if _HUNK.match(line)]
    hunks = (lines[start:end] for start, end in itertools.pairwise([*starts, len(lines)]))
    return [row for header, *body in hunks for row in _hunk(header, body, lexer)]


def _hunk(header: str, lines: list[str], lexer: Lexer) -> Iterator[Row]:
    """Highlighted on its own, so that a string which it leaves open does not colour the next one."""
    old, new = map(int, _HUNK.findall(header)[0])
    yield Row("hunk", None, header[:_LINE_WIDTH])
    code = "".join(line[1:_LINE_WIDTH] + "…" * (len(line) > _LINE_WIDTH) + "\n" for line in lines)
    for line, html in zip(lines, highlight(code, lexer, _FORMATTER).split("\n"), strict=False):
        yield Row(_KINDS[line[0]], old if line[0] == "-" else new, Markup(html))
        old, new = old + (line[0] != "+"), new + (line[0] != "-")


@cache
def _lexer(name: str) -> Lexer:
    """Pygments' own search by file name would first compile a thousand patterns."""
    aliases = [
        names[0] for _, names, patterns, _ in get_all_lexers(plugins=False) if names and name in patterns
    ]
    usual = name.removeprefix("*.")
    return get_lexer_by_name(usual if usual in aliases else next(iter(aliases), "text"), stripnl=False)
