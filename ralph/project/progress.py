"""progress.txt: codebase patterns on top, then an entry for each story. No line of it is ever lost.

These functions work on bytes, so that a file from elsewhere keeps its encoding and its line endings.
"""

import re
from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ralph.model.text import clip, encoding_of, listed, one_line, plain, size
from ralph.system.secrets import Secrets

_NO_SECRETS = Secrets()
_MOST_FILES = 20
_MOST_LEARNINGS = 30
_LINE_WIDTH = 2000
_NOTES_BYTES = 64_000
_RECALLED_ENTRY_BYTES = 1500
_RECALLED_PATTERN_WIDTH = 600
_MARKUP_BYTES = 4  # what a prompt puts around each remembered item

# Each expression starts at a newline, which is far quicker to search for than the start of a line.
_RULE = r"(?:-{3,}|={3,})[ \t]*(?=\r?\n)"
_DATE = r"\d{4}-\d\d-\d\d"
_ENTRY_HEADING = rf"## |#+ [^\n]*(?:{_DATE}|\b[A-Z]+-\d|Iteration \d)|\[?{_DATE}"
_ENTRY_START = re.compile(rf"\n(?={_ENTRY_HEADING})|\n{_RULE}\s*\n")
_PATTERNS_START = re.compile(r"\n(?:#{1,3} *|\*\*)?Codebase Patterns[ \t:*]*(?:\([^\n]*\))?\r?(?=\n)", re.I)
_PATTERNS_END = re.compile(rf"\n(?={_ENTRY_HEADING}|# [^\n]*Progress)|\n{_RULE}\s*\n")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_LEARNINGS = re.compile(r"^[-#* ]*(?:key )?learnings", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"[^\W_]{3,}")


@dataclass(frozen=True)
class ProgressEntry:
    story_id: str
    title: str
    outcome: str
    """Such as "passed" or "abandoned: REASON"."""
    summary: str
    files: list[str]
    evidence: list[str]
    learnings: list[str]
    warnings: list[str] = field(default_factory=list)
    notes: str = ""
    """What the agent itself appended to the file."""


class Memory(NamedTuple):
    patterns: list[str]
    recent: list[str]
    """Entries, or the learnings of long ones, oldest first."""


def append(
    data: bytes | None, entry: ProgressEntry, patterns: list[str], secrets: Secrets = _NO_SECRETS
) -> bytes:
    """The file with the entry at its end, and with those of the patterns that it lacked on top."""
    entry, patterns = ProgressEntry(**secrets.mask_all(asdict(entry))), secrets.mask_all(patterns)
    file = _File.of(data)
    known = {_gist(pattern) for pattern in file.patterns()}
    fresh = {_gist(line): line for text in patterns if (line := _as_pattern(text))}
    added = "".join(f"- {line}\n" for gist, line in fresh.items() if gist not in known)
    head = file.sections or file.native("## Codebase Patterns\n\n---\n\n")
    if added:
        end = _end_of_list(head)
        head = head[:end] + file.native(added) + head[end:]
    text = file._replace(sections=head).text()
    gap = "" if text.endswith(("\n\n", "\n\r\n")) else "\n"
    return file.encode(text + file.native(gap + _written(entry)))


def rotate(data: bytes, max_bytes: int) -> tuple[bytes, bytes]:
    """What stays, and the oldest entries that go (none while it fits). Patterns and the newest entry stay."""
    if len(data) <= max_bytes:
        return data, b""
    file = _File.of(data)
    room = max_bytes - len(file.encode(file.mark + file.title + file.sections))
    if room <= 0:  # the patterns alone are too long, which must not cost an archive file for each story
        room = max_bytes // 2
    entries = file.entries()
    sizes = [len(file.encode(entry)) for entry in entries]
    if sum(sizes) <= room or len(entries) < 2:
        return data, b""
    cut, kept = len(entries) - 1, sizes[-1]
    while cut and kept + sizes[cut - 1] <= room // 2:
        cut -= 1
        kept += sizes[cut]
    staying = file._replace(log="".join(entries[cut:]))
    return file.encode(staying.text()), file.encode(file.mark + "".join(entries[:cut]))


def rotated_files(archive_dir: Path) -> list[Path]:
    return sorted(path for path in archive_dir.glob("progress-*.txt") if _rotation_number(path))


def rotation_path(archive_dir: Path) -> Path:
    """An unused file for entries that rotate out."""
    last = max(map(_rotation_number, rotated_files(archive_dir)), default=0)
    return archive_dir / f"progress-{last + 1:03}.txt"


def patterns(data: bytes | None) -> list[str]:
    return [plain(pattern) for pattern in _File.of(data).patterns()]


def carried_over(data: bytes) -> bytes:
    """A new file that holds only this one's patterns, as they were written."""
    file = _File.of(data)
    head = file.sections or file.native("## Codebase Patterns\n")
    return file.encode(file.mark + head[: _end_of_list(head)] + file.native("\n---\n"))


def added_by_agent(before: bytes | None, after: bytes | None) -> tuple[str, list[str]]:
    """The notes and the patterns that are in `after` alone, whatever else was done to the file."""
    if not after or before == after:
        return "", []
    old = _File.of(before)
    if before and after.startswith(before):
        # What was appended may be in another encoding, or have run into a last line that had no newline.
        parts = (_File.decode(part)[0].removeprefix("\ufeff") for part in (before, after[len(before) :]))
        after = "".join(map(_ended, parts)).encode(errors="replace")
    new = _File.of(after)
    unseen = Counter(plain(line).strip() for line in (old.title + old.log).splitlines())
    lines = []
    for line in map(plain, (new.title + new.log).splitlines()):
        if unseen[line.strip()]:
            unseen[line.strip()] -= 1
        elif line.strip("-= \t"):
            lines.append(line.rstrip())
    known = {_gist(plain(pattern)) for pattern in old.patterns()}
    return "\n".join(lines), [text for text in map(plain, new.patterns()) if _gist(text) not in known]


def memory(data: bytes | None, topic: str, max_bytes: int) -> Memory:
    """What a prompt recalls. Patterns may take two thirds of the room, and more if entries leave it."""
    file = _File.of(data)
    recent: list[str] = []
    used = 0
    for entry in reversed(file.entries()):
        if used > max_bytes:
            break
        if text := _recalled(entry, min(_RECALLED_ENTRY_BYTES, max_bytes // 3 - _MARKUP_BYTES)):
            recent.append(text)
            used += _cost(text)
    known = [one_line(pattern, _RECALLED_PATTERN_WIDTH) for pattern in file.patterns()]
    chosen = _most_relevant(known, topic, max_bytes - min(used, max_bytes // 3))
    used += sum(map(_cost, chosen))
    while recent and used > max_bytes:
        used -= _cost(recent.pop())
    return Memory(chosen, recent[::-1])


class _File(NamedTuple):
    """The text in its three parts: a few lines of title, the sections of patterns, and all the rest."""

    title: str
    sections: str
    log: str
    mark: str
    encoding: str
    newline: str

    @staticmethod
    def decode(data: bytes) -> tuple[str, str]:
        """The text and its encoding. Bytes that are no text survive the way back."""
        try:
            return data.decode(encoding_of(data)), encoding_of(data)
        except UnicodeError:
            return data.decode(errors="surrogateescape"), "utf-8"

    @staticmethod
    def of(data: bytes | None) -> "_File":
        text, encoding = _File.decode(data or b"")
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        text = "\n" + _ended(text.removeprefix(mark), newline)
        sections, others, position = [], [], 1
        while heading := _PATTERNS_START.search(text, position - 1):
            others.append(text[position : heading.start() + 1])
            end = _PATTERNS_END.search(text, heading.end())
            position = end.end() if end else len(text)
            sections.append(text[heading.start() + 1 : position])
        is_title = (
            others and len(others[0]) < 500 and not re.search(f"\n(?:{_ENTRY_HEADING})", "\n" + others[0])
        )
        title = others.pop(0) if is_title else ""
        return _File(title, "".join(sections), "".join(others) + text[position:], mark, encoding, newline)

    def text(self) -> str:
        """The parts in order, with a rule where the patterns would otherwise swallow what follows them."""
        is_closed = not self.sections.rstrip().rpartition("\n")[2].strip("-=")
        runs_on = self.log and not is_closed and not _PATTERNS_END.match("\n" + self.log)
        return self.mark + self.title + self.sections + (self.native("---\n") if runs_on else "") + self.log

    def native(self, text: str) -> str:
        return text.replace("\n", self.newline)

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, errors="surrogateescape")

    def patterns(self) -> list[str]:
        """One for each bullet or plain line, with the lines that are indented below it."""
        found: list[str] = []
        margin = 0
        for line in self.sections.split("\n"):
            text = line.strip()
            if not text.strip("-=") or line.startswith("#") or _PATTERNS_START.match(f"\n{text}\n"):
                continue
            bullet = _BULLET.match(line)
            if found and _indent(line) > margin:
                found[-1] += " " + text
            else:
                found.append(line[bullet.end() :].strip() if bullet else text)
                margin = _indent(line)
        return list({_gist(pattern): pattern for pattern in found if pattern}.values())

    def entries(self) -> list[str]:
        """The log in pieces that add up to all of it."""
        starts = sorted({0, len(self.log), *(found.end() for found in _ENTRY_START.finditer(self.log))})
        return [self.log[start:end] for start, end in pairwise(starts)]


def _written(entry: ProgressEntry) -> str:
    """Outside text never starts a line, so it cannot pose as a heading or as another entry."""
    unproven = "not verified by ralph" if entry.outcome == "passed" else ""
    fields = [
        ("Outcome", entry.outcome),
        ("Summary", entry.summary),
        ("Files", listed([one_line(name, 90) for name in entry.files], _MOST_FILES)),
        ("Evidence", ", ".join(entry.evidence) or unproven),
        *(("Warning", warning) for warning in entry.warnings),
    ]
    lines = [f"## {datetime.now():%Y-%m-%d %H:%M} - {one_line(entry.story_id)} - {one_line(entry.title)}"]
    lines += [f"- {name}: {line}" for name, text in fields if (line := one_line(text, _LINE_WIDTH))]
    if learnings := [line for text in entry.learnings if (line := one_line(text, _LINE_WIDTH))]:
        lines += ["- Learnings:", *(f"  - {line}" for line in learnings[:_MOST_LEARNINGS])]
    if notes := plain(clip(entry.notes, _NOTES_BYTES)).strip():
        lines += ["- The agent's notes:", *(f"  > {line}".rstrip() for line in notes.splitlines())]
    return "\n".join(lines) + "\n---\n"


def _as_pattern(text: str) -> str:
    line = one_line(text, _LINE_WIDTH)
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line if line.strip("-= ") else ""


def _gist(pattern: str) -> str:
    """The same for patterns that differ only in case, spacing or a full stop."""
    return " ".join(pattern.casefold().split()).rstrip(".")


def _end_of_list(sections: str) -> int:
    """Where the line after the last pattern starts."""
    body = sections.rstrip()
    rest, _, last = body.rpartition("\n")
    if not last.strip("-="):
        body = rest.rstrip()
    return sections.index("\n", len(body)) + 1


def _recalled(entry: str, max_bytes: int) -> str:
    text = plain(entry).strip().removesuffix("---").strip()
    is_title = text.startswith("# ") and all(line.startswith(("# ", "Started")) for line in text.splitlines())
    if is_title or max_bytes < 40:
        return ""
    if size(text) > max_bytes and (learnings := _LEARNINGS.search(text, 1)):
        text = text.partition("\n")[0] + "\n" + text[learnings.start() :]
    return clip(text, max_bytes)


def _most_relevant(patterns: list[str], topic: str, room: int) -> list[str]:
    """Those that fit, in their own order. Rare words shared with the topic count most; then being new."""
    if sum(map(_cost, patterns)) <= room:
        return patterns
    wanted = set(_WORD.findall(topic.casefold()))
    shared = [wanted.intersection(_WORD.findall(pattern.casefold())) for pattern in patterns]
    uses = Counter(word for words in shared for word in words)
    scores = [sum(1 / uses[word] for word in sorted(words)) for words in shared]
    chosen = []
    for index in sorted(range(len(patterns)), key=lambda index: (scores[index], index), reverse=True):
        if (cost := _cost(patterns[index])) <= room:
            chosen.append(index)
            room -= cost
    return [patterns[index] for index in sorted(chosen)]


def _cost(text: str) -> int:
    return size(text) + _MARKUP_BYTES


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _ended(text: str, newline: str = "\n") -> str:
    return text + newline if text and not text.endswith("\n") else text


def _rotation_number(path: Path) -> int:
    number = path.stem.removeprefix("progress-")
    return int(number) if number.isdecimal() else 0
