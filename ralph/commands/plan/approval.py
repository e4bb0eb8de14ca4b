"""Showing a draft until the user accepts it. They can have the agent revise it, or edit it themselves."""

from collections.abc import Callable
from pathlib import Path

from ralph.commands.plan.display import show_prd
from ralph.commands.plan.draft import drafted, in_upstream_spelling
from ralph.commands.plan.lint import lint
from ralph.commands.plan.planner import Planner
from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.project.locations import Project
from ralph.project.prd.file import Prd, parse_prd
from ralph.project.toolchain import Toolchain
from ralph.views import ask
from ralph.views.console import warn


def approved(
    prd: Prd,
    project: Project,
    planner: Planner | None,
    *,
    may_ask: bool,
    adjust: Callable[[Prd], Prd] = lambda prd: prd,
) -> Prd:
    """The draft that the user accepts. Each goes through `adjust` before it is shown. Raises Cancelled."""
    toolchain = Toolchain.of_project(project)
    choices = ["accept", "revise", "edit", "cancel"]
    if planner is None:
        choices.remove("revise")
    pending_edit = None  # the user's text, kept for as long as it cannot be read
    while True:
        prd = adjust(prd)
        show_prd(prd)
        for warning in lint(prd, toolchain, project.config.review.when):
            warn(warning)
        if not may_ask:
            return prd
        choice, _ = ask.choice(choices, yes_means="accept")
        if choice == "accept":
            return prd
        if choice == "cancel":
            raise ask.Cancelled
        try:
            if choice == "edit":
                pending_edit = ask.in_editor("prd.json", pending_edit or prd.data)
                prd = _read_edit(pending_edit, prd.project)
                pending_edit = None
            elif planner and (comment := ask.line("What should change?")):
                prd = planner.revise(prd, comment)
                pending_edit = None
        except RalphError as error:
            advice = " Choose edit to go on with your text." if pending_edit else ""
            ask.line(f"{one_line(str(error), 600)}\nThe draft is as it was.{advice} Press Enter.")


def _read_edit(data: bytes, name: str) -> Prd:
    return drafted(in_upstream_spelling(parse_prd(data, Path("prd.json")), name))
