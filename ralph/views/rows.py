"""The lines that the terminal views share. Outside text only ever enters them cleaned."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from ralph.model.criteria import Criterion
from ralph.model.state import StoryRecord
from ralph.model.text import count, duration, listed, one_line, plain
from ralph.model.verdict import UNVERIFIED, Verdict
from ralph.project.status import STRENGTHS, changed_nothing
from ralph.views import wording
from ralph.views.console import cleaned
from ralph.views.wording import Tone
from ralph.views.wrapping import UNBROKEN, margin

STYLES: dict[Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "busy": "cyan", "quiet": "dim"}
COMMAND_STYLE = "cyan"
"""For a command or a path that is to be copied. `labelled` keeps such a text from being wrapped."""

_DIFF_STYLES = {
    "diff ": "bold",
    "index ": "dim",
    "+++ ": "dim",
    "--- ": "dim",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}
_NARROWEST_TITLE = 16
_WIDEST_TITLE = 120
_SPACES_BETWEEN_COLUMNS = 7
_MOST_CITED = 4


def beside(start: Text, text: str, style: str = "") -> Text:
    """The text in a column beside a margin. Its further lines align with the first."""
    column = cleaned(text).strip().replace("\n", "\n" + " " * len(start))
    return Text.assemble(start, (column, style))


def marked(tone: Tone, text: str, style: str = "", indent: int = 0) -> Text:
    """The text beside its tone's mark."""
    return beside(margin(" " * indent, (wording.MARKS[tone], STYLES[tone]), " "), text, style)


def labelled(label: str, text: str, style: str = "", indent: int = 2) -> Text:
    """The text beside a label."""
    start = margin((f"{' ' * indent}{label:<14}", "dim"))
    line = beside(start, text, style)
    if style == COMMAND_STYLE:
        line.stylize(UNBROKEN, len(start))
    return line


def verdict_lines(verdict: Verdict, indent: int) -> list[Text]:
    """A line for the verdict, and under it the reviewer's rulings and any warnings."""
    heading = marked(wording.tone_of(verdict.ok), one_line(verdict.name), indent=indent)
    if verdict.seconds is not None:
        heading.append(f"  {duration(verdict.seconds)}", "dim")
    if verdict.summary not in ("", "passed"):
        heading.append(f"  {one_line(verdict.summary, 500)}", "dim" if verdict.ok else "")
    lines = [heading]
    for ruling in verdict.rulings:
        text = f"criterion {ruling.index}: {ruling.reason}"
        lines.append(marked(wording.tone_of(ruling.met), text, "dim", indent + 2))
    for warning in verdict.warnings:
        lines.append(marked("warn", warning, indent=indent + 2))
    return lines


def criterion_lines(criteria: Sequence[Criterion], width: int, *, reasons: bool = False) -> list[Text]:
    """Each criterion beside its evidence. What shows it follows on the same line, if there is room."""
    labels = [STRENGTHS[criterion.evidence] for criterion in criteria]
    label_width = max(map(len, [STRENGTHS["read"], *labels]))
    below = margin(" " * (label_width + 6))
    lines = []
    for criterion, label in zip(criteria, labels, strict=True):
        style = STYLES[wording.STRENGTH_TONES[criterion.evidence]]
        line = beside(margin("    ", (label.ljust(label_width), style), "  "), one_line(criterion.text, 500))
        lines.append(line)
        by = listed([one_line(cited) for cited in criterion.by_in_short], _MOST_CITED)
        if by and line.cell_len + 3 + cell_len(by) <= width:
            line.append(f" · {by}", "dim")
        elif by:
            lines.append(beside(below, f"· {by}", "dim"))
        if reasons and criterion.reason:
            lines.append(beside(below, f"Reviewer: {criterion.reason}", "dim"))
    return lines


def coloured_diff(diff: str) -> Text:
    lines = plain(diff).rstrip("\n").split("\n")
    return Text("\n").join(Text(line, _diff_style(line)) for line in lines)


def _diff_style(line: str) -> str:
    for start, style in _DIFF_STYLES.items():
        if line.startswith(start):
            return style
    return ""


class _StoryCells(NamedTuple):
    mark: Text
    id: Text
    title: Text
    attempts: Text
    note: Text


def story_rows(records: Sequence[StoryRecord], width: int) -> list[Text]:
    """One line a story, in columns. A Rich table would take a second for a thousand of them."""
    rows = [_cells(record) for record in records]
    id_width = min(_widest(row.id for row in rows), width // 4)
    attempts_width = _widest(row.attempts for row in rows)
    taken = _widest(row.mark for row in rows) + id_width + attempts_width + _widest(row.note for row in rows)
    room_for_title = max(_NARROWEST_TITLE, width - taken - _SPACES_BETWEEN_COLUMNS)
    title_width = min(_widest(row.title for row in rows), _WIDEST_TITLE, room_for_title)

    lines = []
    for row in rows:
        row.id.truncate(id_width, overflow="ellipsis", pad=True)
        row.title.truncate(title_width, overflow="ellipsis", pad=True)
        row.attempts.truncate(attempts_width, overflow="ellipsis", pad=True)
        columns = [cell for cell in (row.id, row.title, row.attempts, row.note) if cell]
        line = Text.assemble(row.mark, " ", Text("  ").join(columns))
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
        lines.append(line)
    return lines


def _widest(cells: Iterable[Text]) -> int:
    return max((cell.cell_len for cell in cells), default=0)


def _cells(record: StoryRecord) -> _StoryCells:
    emphasis = {"running": "bold", "skipped": "dim"}.get(record.state, "")
    attempts = count(record.attempts_made, "attempt") if record.attempts_made else ""
    return _StoryCells(
        mark=_mark(record),
        id=Text(wording.name(record), emphasis or "dim"),
        title=Text(wording.title(record), emphasis),
        attempts=Text(attempts, "dim"),
        note=_note(record),
    )


def _mark(record: StoryRecord) -> Text:
    if record.state == "skipped":
        return Text("–", STYLES["quiet"])
    tone: Tone = "quiet" if changed_nothing(record) else wording.TONES[record.state]
    return Text(wording.MARKS[tone], STYLES[tone])


def _note(record: StoryRecord) -> Text:
    """A passed story's evidence, or any other's state."""
    if changed_nothing(record):
        return Text("changed nothing", "dim")
    if record.state != "passed":
        return Text(record.state, STYLES[wording.TONES[record.state]])
    if record.evidence:
        return Text(wording.evidence(record.evidence), "green")
    return Text(UNVERIFIED, "yellow")
