"""What `ralph verify` prints."""

import textwrap

from rich.text import Text

from ralph.model.events import Event, Judged, Notice
from ralph.model.text import duration, one_line, plain
from ralph.model.verdict import Verdict
from ralph.views.console import show_unwrapped


def print_event(event: Event) -> None:
    if isinstance(event, Notice):
        show_unwrapped(Text(f"! {plain(event.message)}", "yellow"))
    elif isinstance(event, Judged):
        _print_verdict(event.verdict)


def _print_verdict(verdict: Verdict) -> None:
    line = Text.assemble(
        ("✓ ", "green") if verdict.ok else ("✗ ", "red"),
        (one_line(verdict.name), "bold"),
        f": {one_line(verdict.summary)}",
        (f"  {one_line(verdict.command or '')}  {duration(verdict.seconds or 0)}", "dim"),
    )
    show_unwrapped(line)
    if not verdict.ok and verdict.detail:
        show_unwrapped(Text(textwrap.indent(plain(verdict.detail).rstrip(), "    ")))


def print_conclusion(*, checks_pass: bool, evidence_stands: bool) -> None:
    if not checks_pass:
        show_unwrapped(Text("Some checks fail.", "red"))
    elif not evidence_stands:
        show_unwrapped(Text("The checks pass, but some criteria have lost their evidence.", "red"))
    else:
        show_unwrapped(Text("All checks pass.", "green"))
