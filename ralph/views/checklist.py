"""The lines of `ralph doctor` and `ralph init --learn`: what is being tried, and how it went."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ralph.model.text import one_line
from ralph.views.console import cleaned, console, show
from ralph.views.output import Output
from ralph.views.rows import beside
from ralph.views.wrapping import keep_whole, margin

Level = Literal["ok", "note", "warn", "FAIL"]

_STYLES = {"ok": "green", "note": "cyan", "warn": "yellow", "FAIL": "bold red"}
_OUTPUT_LINES = 6


def show_result(level: Level, topic: str, text: str, command: str | None = None) -> None:
    """`command` is a part of the text that is to be copied."""
    start = margin((f"{level:<5}", _STYLES[level]), f"{topic:<9} ")
    show(keep_whole(beside(start, text), command))


def with_output(text: str, output: str) -> str:
    """The text, and under it the end of what a command printed."""
    return "\n".join([text, *(f"| {line}" for line in output.strip().splitlines()[-_OUTPUT_LINES:])])


@contextlib.contextmanager
def trying(topic: str, what: str) -> Iterator[None]:
    """Say what is under way. On a terminal the line makes way for the result, and in a pipe it stays."""
    line = f"{topic:<9} trying {one_line(cleaned(what))}"
    if not Output().can_redraw:
        show(Text(f"...  {line}"))
        yield
        return
    spinner = Spinner("dots", Text(f"   {line}", "dim"))
    with Live(spinner, console=console(), transient=True, redirect_stdout=False, redirect_stderr=False):
        yield
