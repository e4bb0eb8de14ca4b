"""Word wrapping under a hanging indent. Commands stay whole, so that they can be copied."""

import itertools
import re
from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

# These two styles only tell the wrapping what a span is. Rich shows no style of a name that it does not know.
MARGIN = "ralph.margin"
"""A line's mark or label. The rest of the line hangs beside it."""
UNBROKEN = "ralph.unbroken"
"""A command that is not in backticks."""

_IN_BACKTICKS = re.compile(r"`[^`]+`")
_SPACES_OR_END = re.compile(" +|$")


def margin(*parts: str | tuple[str, str]) -> Text:
    """The start of a line, to be joined to its text. Each part is a string, or a string and its style."""
    text = Text.assemble(*parts)
    text.stylize(MARGIN)
    return text


def keep_whole(text: Text, command: str | None) -> Text:
    """Marks where the command stands in the text, so that it is not wrapped. Returns the text."""
    if command:
        text.highlight_words([command], UNBROKEN)
    return text


def wrapped(text: Text, width: int) -> Text:
    """The text with each line that is too long broken at spaces."""
    rows: list[Text] = []
    for line in text.split(allow_blank=True):
        rows += _rows_of(line, width)
    return Text("\n").join(rows)


def _rows_of(line: Text, width: int) -> Iterator[Text]:
    text = line.plain
    margin_width = _margin_width(line)
    row_start, indent = 0, ""
    for gap, next_gap in itertools.pairwise(_gaps(line, margin_width)):
        a_word_follows = gap.end() < len(text)
        row_with_that_word = indent + text[row_start : next_gap.start()]
        if a_word_follows and cell_len(row_with_that_word) > width:
            yield Text.assemble(indent, line[row_start : gap.start()])
            row_start, indent = gap.end(), " " * margin_width
    if row_start == 0:
        yield line
    else:
        yield Text.assemble(indent, line[row_start:])


def _margin_width(line: Text) -> int:
    """How far the line's mark or label reaches. Without one, its indent."""
    for span in line.spans:
        if span.style == MARGIN:
            return span.end
    return len(line.plain) - len(line.plain.lstrip(" "))


def _gaps(line: Text, margin_width: int) -> Iterator[re.Match[str]]:
    """The runs of spaces at which the line may be broken, and then its end."""
    commands = [found.span() for found in _IN_BACKTICKS.finditer(line.plain)]
    commands += [(span.start, span.end) for span in line.spans if span.style == UNBROKEN]
    for gap in _SPACES_OR_END.finditer(line.plain):
        in_command = any(start < gap.start() < end for start, end in commands)
        if gap.start() > margin_width and not in_command:
            yield gap
