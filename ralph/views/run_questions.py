"""What a run asks: whether a story may land (--step), and what to do about checks that fail at the start."""

from typing import Literal

from ralph.model.story import Task
from ralph.model.text import one_line
from ralph.model.verdict import Verdict
from ralph.views import ask, wording
from ralph.views.rows import coloured_diff, labelled, marked, verdict_lines

LandingAnswer = Literal["accept", "reject", "skip", "quit"]
RedBaseAnswer = Literal["allow", "fix", "quit"]

_MOST_DIFF_LINES = 2000
_KEY_STYLE = "bold cyan"


def ask_step(
    task: Task, diff: str, verdicts: list[Verdict], evidence: list[str]
) -> tuple[LandingAnswer, str]:
    """What to do with a story that is ready to land, and the comment that goes with a rejection."""
    _show_diff(diff)
    _show_story(task, verdicts, evidence)
    choices: list[LandingAnswer] = ["accept", "reject", "skip", "quit"]
    answer, comment = ask.choice(choices, key_style=_KEY_STYLE, takes_comment="reject")
    while answer == "reject" and not comment:
        try:
            comment = ask.line("What should the agent do differently?", "bold")
        except ask.Cancelled:
            return "quit", ""
    return answer, comment


def _show_diff(diff: str) -> None:
    screen, lines = ask.screen(), diff.splitlines()
    screen.print()
    screen.print(coloured_diff("\n".join(lines[:_MOST_DIFF_LINES]) or "No file changed."))
    left_out = len(lines) - _MOST_DIFF_LINES
    if left_out > 0:
        screen.print(marked("warn", f"{left_out:,} more lines: see `ralph log ID --diff`"))


def _show_story(task: Task, verdicts: list[Verdict], evidence: list[str]) -> None:
    screen = ask.screen()
    screen.print()
    screen.print(marked("busy", f"{task.id} is ready to land: {one_line(task.title)}", "bold"))
    for criterion in task.acceptance_criteria:
        screen.print(marked("quiet", criterion, indent=2))
    for verdict in verdicts:
        screen.print(*verdict_lines(verdict, indent=2), sep="\n")
    screen.print(labelled("Evidence", wording.evidence(evidence), "green" if evidence else "yellow"))


def ask_red_base(text: str) -> RedBaseAnswer:
    screen = ask.screen()
    screen.print()
    screen.print(marked("warn", text))
    screen.print(labelled("allow", "go on: checks may keep these failures, and gain none"))
    screen.print(labelled("fix", "have the agent make the checks pass"))
    choices: list[RedBaseAnswer] = ["allow", "fix", "quit"]
    answer, _ = ask.choice(choices, key_style=_KEY_STYLE)
    return answer
