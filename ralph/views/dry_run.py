"""What `--dry-run` and `ralph verify` print."""

import textwrap
from json import dumps
from typing import Any

from rich.text import Text

from ralph.model.events import Event, Judged, Notice
from ralph.model.text import count, duration, one_line, plain
from ralph.views.console import console


def print_plan(plan: dict[str, Any], *, json: bool) -> None:
    if json:
        print(dumps(plan))
        return
    origin = "detected" if plan["detected"] else "configured"
    facts = [
        ("PRD", plan["prd"]),
        ("Branch", plan["branch"]),
        ("Agent", plan["agent"]),
        *(("Check", f"{name} ({origin}): {command}") for name, command in plan["checks"].items()),
        ("Checks", None if plan["checks"] else "none configured or detected"),
        ("Set-up", plan["setup"]),
        ("Server", plan["devServer"]),
        ("Review", plan["review"]),
        ("At most", count(plan["iterations"], "iteration")),
    ]
    lines = [Text.assemble((f"{label:<9}", "dim"), plain(value)) for label, value in facts if value]
    lines.append(Text("\nStories, in order" if plan["stories"] else "\nNo story is open.", "bold"))
    for story in plan["stories"]:
        lines.append(Text.assemble("  ", (one_line(story["id"]), "cyan"), "  ", one_line(story["title"])))
        steps = [count(story["browserSteps"], "browser step")] if story["browserSteps"] else []
        lines += [Text(f"      {plain(proof)}", "dim") for proof in (*story["checks"], *steps)]
    lines += [Text(f"\n! {plain(warning)}", "yellow") for warning in plan["warnings"]]
    console().print(Text("\n").join([*lines, Text("\nThis was a dry run: nothing was changed.", "dim")]))


def print_event(event: Event) -> None:
    screen = console()
    if isinstance(event, Notice):
        screen.print(Text(f"! {plain(event.message)}", "yellow"))
    elif isinstance(event, Judged):
        verdict = event.verdict
        mark = ("✓ ", "green") if verdict.ok else ("✗ ", "red")
        how = f"  {one_line(verdict.command or '')}  {duration(verdict.seconds or 0)}"
        screen.print(
            Text.assemble(
                mark, (one_line(verdict.name), "bold"), f": {one_line(verdict.summary)}", (how, "dim")
            )
        )
        if not verdict.ok and verdict.detail:
            screen.print(Text(textwrap.indent(plain(verdict.detail).rstrip(), "    ")))


def print_conclusion(passed: bool) -> None:
    console().print(Text("All checks pass.", "green") if passed else Text("Some checks fail.", "red"))
