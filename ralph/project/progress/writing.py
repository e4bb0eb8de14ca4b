"""Adding a story's entry, and its patterns, to progress.txt."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from ralph.model.text import clip, listed, one_line, plain
from ralph.model.verdict import UNVERIFIED
from ralph.project.progress.file import BULLET, NOTES_BYTES, ProgressFile, end_of_patterns, gist
from ralph.system.secrets import Secrets

_NO_SECRETS = Secrets()
_MOST_FILES = 20
_MOST_LEARNINGS = 30
_LINE_WIDTH = 2000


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


def append(
    data: bytes | None, entry: ProgressEntry, patterns: list[str], secrets: Secrets = _NO_SECRETS
) -> bytes:
    """The file with the entry at its end, and with those of the patterns that it lacked on top."""
    entry = ProgressEntry(**secrets.mask_all(asdict(entry)))
    file = _with_patterns(ProgressFile.parse(data), secrets.mask_all(patterns))
    text = file.text()
    if not text.endswith(("\n\n", "\n\r\n")):
        text += file.native("\n")
    return file.encode(text + file.native(_as_text(entry)))


def _with_patterns(file: ProgressFile, patterns: list[str]) -> ProgressFile:
    known = {gist(pattern) for pattern in file.patterns()}
    new_lines = {}
    for text in patterns:
        pattern = _as_pattern(text)
        if pattern and gist(pattern) not in known:
            new_lines[gist(pattern)] = f"- {pattern}\n"
    sections = file.pattern_sections or file.native("## Codebase Patterns\n\n---\n\n")
    if new_lines:
        end = end_of_patterns(sections)
        sections = sections[:end] + file.native("".join(new_lines.values())) + sections[end:]
    return replace(file, pattern_sections=sections)


def _as_pattern(text: str) -> str:
    """On one line, without a bullet. Empty for a line that would read as a rule."""
    line = one_line(text, _LINE_WIDTH)
    if bullet := BULLET.match(line):
        return line[bullet.end() :]
    return line if line.strip("-= ") else ""


def _as_text(entry: ProgressEntry) -> str:
    """Outside text never starts a line, so it cannot pose as a heading or as another entry."""
    evidence = ", ".join(entry.evidence)
    if not evidence and entry.outcome == "passed":
        evidence = UNVERIFIED
    fields = [
        ("Outcome", entry.outcome),
        ("Summary", entry.summary),
        ("Files", listed([one_line(name, 90) for name in entry.files], _MOST_FILES)),
        ("Evidence", evidence),
    ]
    fields += [("Warning", warning) for warning in entry.warnings]

    lines = [f"## {datetime.now():%Y-%m-%d %H:%M} - {one_line(entry.story_id)} - {one_line(entry.title)}"]
    for name, text in fields:
        if line := one_line(text, _LINE_WIDTH):
            lines.append(f"- {name}: {line}")
    learnings = [one_line(text, _LINE_WIDTH) for text in entry.learnings]
    learnings = [line for line in learnings if line]
    if learnings:
        lines.append("- Learnings:")
        lines += [f"  - {line}" for line in learnings[:_MOST_LEARNINGS]]
    if notes := plain(clip(entry.notes, NOTES_BYTES)).strip():
        lines.append("- The agent's notes:")
        lines += [f"  > {line}".rstrip() for line in notes.splitlines()]
    return "\n".join(lines) + "\n---\n"
