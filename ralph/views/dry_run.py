"""What `ralph run --dry-run` prints."""

from json import dumps
from typing import Any

from rich.text import Text

from ralph.model.text import count, one_line, plain
from ralph.views.console import show_unwrapped

_WHAT_IS_REVIEWED = {
    "auto": "every story",
    "always": "every story, and none lands without an approval",
    "unproven": "stories that their own checks do not prove, or that change existing tests",
    "never": "no story",
}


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
        ("Review", f"{plan['review']}: {_WHAT_IS_REVIEWED[plan['review']]}"),
        ("Reviewer", plan["reviewer"]),
        ("At most", count(plan["iterations"], "iteration")),
    ]


def _story_lines(story: dict[str, Any]) -> list[Text]:
    heading = Text.assemble("  ", (one_line(story["id"]), "cyan"), "  ", one_line(story["title"]))
    proofs = list(story["checks"])
    if story["browserSteps"]:
        proofs.append(count(story["browserSteps"], "browser step"))
    return [heading, *(Text(f"      {plain(proof)}", "dim") for proof in proofs)]
