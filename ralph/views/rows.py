"""The pieces that the terminal views share. Outside text only ever enters them as cleaned `Text`."""

import itertools
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from ralph.model.state import StoryRecord
from ralph.model.text import count, duration, one_line, plain
from ralph.model.verdict import Verdict
from ralph.project.status import changed_nothing
from ralph.views import wording
from ralph.views.console import Output, console
from ralph.views.wording import Tone

STYLES: dict[Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "busy": "cyan", "quiet": "dim"}
_DIFF_STYLES = {
    "diff ": "bold",
    "index ": "dim",
    "+++ ": "dim",
    "--- ": "dim",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}
_NARROWEST_TITLE, _WIDEST_TITLE = 16, 120
_MARGIN = re.compile(r" *(?:[✓✗!▸·│] |\S.{0,11}?  +)?")  # an indent, and a mark or a label
_COMMAND = re.compile(r"`[^`]+`|(?<=: )(?:git|ralph) .*")


def show(*paragraphs: Text) -> None:
    """Print prose: wrapped on a terminal, and in a pipe as it is."""
    text, output = Text("\n").join(paragraphs), Output()
    if output.isatty():
        console().print(wrapped(text, output.width))
    else:
        output.write(text.plain + "\n")


def wrapped(text: Text, width: int) -> Text:
    """Broken at spaces, under a hanging indent. Commands (cyan, or in backticks) stay whole, to be copied."""
    return Text("\n").join(part for line in text.split(allow_blank=True) for part in _parts(line, width))


def _parts(line: Text, width: int) -> Iterator[Text]:
    text = line.plain
    margin = len(_MARGIN.findall(text)[0])
    commands = [found.span() for found in _COMMAND.finditer(text)]
    commands += [(span.start, span.end) for span in line.spans if span.style == "cyan"]
    gaps = [
        gap.span()
        for gap in re.finditer(" +|$", text)
        if gap.start() > margin and not any(first < gap.start() < last for first, last in commands)
    ]
    start, indent = 0, ""
    for (end, after), (next_end, _) in itertools.pairwise(gaps):
        if after < len(text) and cell_len(indent + text[start:next_end]) > width:
            yield Text.assemble(indent, line[start:end])
            start, indent = after, " " * margin
    yield Text.assemble(indent, line[start:]) if start else line


def marked(tone: Tone, text: str, style: str = "", indent: int = 0) -> Text:
    """Text behind its tone's mark. Further lines align with the first."""
    margin = " " * indent
    body = plain(text).strip().replace("\n", f"\n{margin}  ")
    return Text.assemble(margin, (wording.MARKS[tone], STYLES[tone]), " ", (body, style))


def labelled(label: str, text: str, style: str = "", indent: int = 2) -> Text:
    start = f"{' ' * indent}{label:<14}"
    return Text.assemble((start, "dim"), (plain(text).strip().replace("\n", "\n" + " " * len(start)), style))


def verdict_lines(verdict: Verdict, indent: int) -> list[Text]:
    line = marked("good" if verdict.ok else "bad", one_line(verdict.name), indent=indent)
    if verdict.seconds is not None:
        line.append(f"  {duration(verdict.seconds)}", "dim")
    if verdict.summary not in ("", "passed"):
        line.append(f"  {one_line(verdict.summary, 500)}", "dim" if verdict.ok else "")
    rulings = [
        marked(
            "good" if ruling.met else "bad", f"criterion {ruling.index}: {ruling.reason}", "dim", indent + 2
        )
        for ruling in verdict.rulings
    ]
    return [line, *rulings, *(marked("warn", warning, indent=indent + 2) for warning in verdict.warnings)]


def coloured_diff(diff: str) -> Text:
    text = Text()
    for line in plain(diff).rstrip("\n").split("\n"):
        style = next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")
        text.append(line + "\n", style)
    return text[:-1]


def story_rows(records: Sequence[StoryRecord], width: int) -> list[Text]:
    """One line a story, in columns. A Rich table would take a second for a thousand of them."""
    cells = [_cells(record) for record in records]
    if not cells:
        return []
    columns = zip(*cells, strict=True)
    mark, id, title, attempts, note = (max(cell.cell_len for cell in column) for column in columns)
    id = min(id, width // 4)
    title = min(title, _WIDEST_TITLE, max(_NARROWEST_TITLE, width - mark - id - attempts - note - 7))
    for row in cells:
        for cell, room in zip(row[1:4], (id, title, attempts), strict=True):
            cell.truncate(room, overflow="ellipsis", pad=True)
    lines = [Text.assemble(row[0], " ", Text("  ").join(filter(len, row[1:]))) for row in cells]
    for line in lines:
        line.rstrip()
        line.truncate(width, overflow="ellipsis")
    return lines


def _cells(record: StoryRecord) -> tuple[Text, Text, Text, Text, Text]:
    state, landed, made = record.state, record.landed, record.attempts_made
    tone = wording.TONES[state]
    if changed_nothing(record):
        tone, note = "quiet", Text("changed nothing", "dim")
    elif state == "passed":
        labels = landed.evidence if landed else []
        note = Text(wording.evidence(labels), "green" if labels else "yellow")
    else:
        note = Text(state, STYLES[tone])
    emphasis = {"running": "bold", "skipped": "dim"}.get(state, "")
    return (
        Text("–" if state == "skipped" else wording.MARKS[tone], STYLES[tone]),
        Text(wording.name(record), emphasis or "dim"),
        Text(wording.title(record), emphasis),
        Text(count(made, "attempt") if made else "", "dim"),
        note,
    )
