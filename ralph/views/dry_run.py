"""What `--dry-run` and `ralph verify` print."""

import textwrap
from json import dumps
from typing import Any

from rich.text import Text

from ralph.model.events import Event, Judged, Notice
from ralph.model.text import count, duration, one_line, plain
from ralph.model.verdict import Verdict
from ralph.views.console import show_unwrapped


def print_plan(plan: dict[str, Any], *, json: bool) -> None:
    if json:
        print(dumps(plan))
        return
    lines = [Text.assemble((f"{label:<9}", "dim"), plain(value)) for label, value in _facts(plan) if value]
    lines.append(Text("\nStories, in order" if plan["stories"] else "\nNo story is open.", "bold"))
    for story in plan["stories"]:
        lines += _story_lines(story)
    for warning in plan["warnings"]:
        lines.append(Text(f"\n! {plain(warning)}", "yellow"))
    lines.append(Text("\nThis was a dry run: nothing was changed.", "dim"))
    show_unwrapped(Text("\n").join(lines))


def _facts(plan: dict[str, Any]) -> list[tuple[str, str | None]]:
    origin = "detected" if plan["detected"] else "configured"
    checks = [("Check", f"{name} ({origin}): {command}") for name, command in plan["checks"].items()]
    if not checks:
        checks = [("Checks", "none configured or detected")]
    return [
        ("PRD", plan["prd"]),
        ("Branch", plan["branch"]),
        ("Agent", plan["agent"]),
        *checks,
        ("Set-up", plan["setup"]),
        ("Server", plan["devServer"]),
        ("Review", plan["review"]),
        ("At most", count(plan["iterations"], "iteration")),
    ]


def _story_lines(story: dict[str, Any]) -> list[Text]:
    heading = Text.assemble("  ", (one_line(story["id"]), "cyan"), "  ", one_line(story["title"]))
    proofs = list(story["checks"])
    if story["browserSteps"]:
        proofs.append(count(story["browserSteps"], "browser step"))
    return [heading, *(Text(f"      {plain(proof)}", "dim") for proof in proofs)]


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


def print_conclusion(passed: bool) -> None:
    if passed:
        show_unwrapped(Text("All checks pass.", "green"))
    else:
        show_unwrapped(Text("Some checks fail.", "red"))
