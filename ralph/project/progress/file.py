"""Taking a progress.txt apart, whoever wrote it, and putting it together again."""

import re
from dataclasses import dataclass
from itertools import pairwise

from ralph.model.text import encoding_of

BYTE_ORDER_MARK = "\ufeff"
NOTES_BYTES = 64_000
"""The most of an agent's own notes that an entry keeps."""
_LONGEST_TITLE = 500

_DATE = r"\d{4}-\d\d-\d\d"
_RULE = r"(?:-{3,}|={3,})[ \t]*(?=\r?\n)"  # a line such as "---"
_ENTRY_HEADING = "|".join(
    [
        r"## ",  # any heading of the second level
        rf"#+ [^\n]*(?:{_DATE}|\b[A-Z]+-\d|Iteration \d)",  # "# 2026-01-02", "### US-001", "# Iteration 3"
        rf"\[?{_DATE}",  # "[2026-01-02] Did it"
    ]
)
# Each expression starts at a newline, which is far quicker to search for than the start of a line.
_HEADING_LINE = re.compile(rf"\n(?:{_ENTRY_HEADING})")
_ENTRY_START = re.compile(rf"\n(?={_ENTRY_HEADING})|\n{_RULE}\s*\n")
_PATTERNS_START = re.compile(
    r"""
    \n (?: \#{1,3}\ * | \*\* )?   # as a heading, in bold, or bare
    Codebase\ Patterns [ \t:*]*
    (?: \( [^\n]* \) )?           # "(read these first)"
    \r? (?=\n)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PATTERNS_END = re.compile(rf"\n(?={_ENTRY_HEADING}|# [^\n]*Progress)|\n{_RULE}\s*\n")
_ANY_NEWLINE = re.compile(r"\r\n?|\n")
_LONE_CR = re.compile(r"\r(?!\r?\n)")
_PATTERNS_BEFORE_A_LONE_CR = re.compile(rf"Codebase Patterns[^\r\n]{{0,80}}{_LONE_CR.pattern}")
BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")  # "- ", "1. " or "2) "


@dataclass(frozen=True)
class ProgressFile:
    """The text in its three parts, and how it was saved. Each part is empty or ends with a newline."""

    title: str
    """A few lines above the patterns."""
    pattern_sections: str
    """Every section that is headed "Codebase Patterns", wherever in the file it stood."""
    log: str
    """All the rest."""
    mark: str
    """The byte order mark, if there was one."""
    encoding: str
    newline: str
    """If it is a lone CR, the parts have LF in its place."""

    @staticmethod
    def parse(data: bytes | None) -> "ProgressFile":
        text, encoding = decode_losslessly(data or b"")
        mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        newline = _newline_of(text)
        inner_newline = "\r\n" if newline == "\r\n" else "\n"
        if newline == "\r":
            text = _ANY_NEWLINE.sub("\n", text)
        elif _PATTERNS_BEFORE_A_LONE_CR.search(text):  # another program has written above them
            text = _LONE_CR.sub(inner_newline, text)
        title, sections, log = _split(with_final_newline(text.removeprefix(mark), inner_newline))
        return ProgressFile(title, sections, log, mark, encoding, newline)

    def text(self) -> str:
        """The parts in order, with a rule where the patterns would otherwise swallow what follows them."""
        last_line = self.pattern_sections.rstrip().rpartition("\n")[2]
        are_apart = _is_rule_or_empty(last_line) or _PATTERNS_END.match("\n" + self.log)
        head = self.mark + self.title + self.pattern_sections
        if self.log and not are_apart:
            head += self.native("---\n")
        return head + self.log

    def native(self, text: str) -> str:
        """The text with this file's line endings."""
        return text if self.newline == "\r" else text.replace("\n", self.newline)

    def encode(self, text: str) -> bytes:
        if self.newline == "\r":
            text = text.replace("\n", "\r")
        return text.encode(self.encoding, errors="surrogateescape")

    def patterns(self) -> list[str]:
        """One for each bullet or plain line, with the lines that are indented below it."""
        found: list[list[str]] = []
        margin = 0
        for line in self.pattern_sections.split("\n"):
            text = line.strip()
            is_heading = line.startswith("#") or _PATTERNS_START.match(f"\n{text}\n")
            if is_heading or _is_rule_or_empty(text):
                continue
            indent = len(line) - len(line.lstrip())
            if found and indent > margin:
                found[-1].append(text)
                continue
            if bullet := BULLET.match(line):
                text = line[bullet.end() :].strip()
            found.append([text])
            margin = indent
        without_repeats = {gist(pattern): pattern for pattern in map(" ".join, found) if pattern}
        return list(without_repeats.values())

    def entries(self) -> list[str]:
        """The log in pieces that add up to all of it."""
        starts = {found.end() for found in _ENTRY_START.finditer(self.log)}
        cuts = sorted(starts | {0, len(self.log)})
        return [self.log[start:end] for start, end in pairwise(cuts)]


def _newline_of(text: str) -> str:
    """The one that ends the first line."""
    first_line, line_feed, _ = text.partition("\n")
    if _LONE_CR.search(first_line + line_feed):
        return "\r"
    return "\r\n" if first_line.endswith("\r") else "\n"


def _split(text: str) -> tuple[str, str, str]:
    """The title, the sections of patterns, and the log."""
    text = "\n" + text  # so that the expressions can match on the first line too
    sections, text_before_each = [], []
    position = 1
    while heading := _PATTERNS_START.search(text, position - 1):
        start = heading.start() + 1
        text_before_each.append(text[position:start])
        end = _PATTERNS_END.search(text, heading.end())
        position = end.end() if end else len(text)
        sections.append(text[start:position])
    title = ""
    if text_before_each and _is_title(text_before_each[0]):
        title = text_before_each.pop(0)
    return title, "".join(sections), "".join(text_before_each) + text[position:]


def _is_title(text: str) -> bool:
    return len(text) < _LONGEST_TITLE and not _HEADING_LINE.search("\n" + text)


def _is_rule_or_empty(line: str) -> bool:
    return not line.strip("-=")


def decode_losslessly(data: bytes) -> tuple[str, str]:
    """The text and its encoding. Bytes that are no text, such as Windows-1252's, survive the way back."""
    encoding = encoding_of(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeError:
        return data.decode(errors="surrogateescape"), "utf-8"


def with_final_newline(text: str, newline: str = "\n") -> str:
    if text and not text.endswith("\n"):
        return text + newline
    return text


def gist(pattern: str) -> str:
    """The same for patterns that differ only in case, spacing or a full stop."""
    return " ".join(pattern.casefold().split()).rstrip(".")


def end_of_patterns(sections: str) -> int:
    """Where the line after the last pattern starts."""
    body = sections.rstrip()
    rest, _, last_line = body.rpartition("\n")
    if _is_rule_or_empty(last_line):
        body = rest.rstrip()
    return sections.index("\n", len(body)) + 1
