"""Questions to a person."""

import sys
from typing import Literal, TypeVar

from rich.console import Console
from rich.text import Text

from ralph.model.story import Story
from ralph.model.text import one_line, plain
from ralph.model.verdict import Verdict
from ralph.views import wording
from ralph.views.console import Output, console
from ralph.views.rows import coloured_diff, labelled, marked, verdict_lines

Step = Literal["accept", "reject", "skip", "quit"]
RedBase = Literal["allow", "fix", "quit"]
Choice = TypeVar("Choice", bound=str)

_DIFF_LINES = 2000


def ask_step(story: Story, diff: str, verdicts: list[Verdict], evidence: list[str]) -> tuple[Step, str]:
    """What to do with a story that is ready to land, and the comment that goes with a rejection."""
    screen, lines = _screen(), diff.splitlines()
    screen.print(Text("\n") + coloured_diff("\n".join(lines[:_DIFF_LINES]) or "No file changed."))
    if len(lines) > _DIFF_LINES:
        screen.print(marked("warn", f"{len(lines) - _DIFF_LINES:,} more lines: see `ralph log ID --diff`"))
    screen.print(Text("\n") + marked("busy", f"{story.id} is ready to land: {one_line(story.title)}", "bold"))
    for criterion in story.acceptance_criteria:
        screen.print(marked("quiet", criterion, indent=2))
    for verdict in verdicts:
        screen.print(*verdict_lines(verdict, indent=2), sep="\n")
    screen.print(labelled("Evidence", wording.evidence(evidence), "green" if evidence else "yellow"))
    choices: tuple[Step, ...] = ("accept", "reject", "skip", "quit")
    choice, comment = _choose(screen, choices)
    while choice == "reject" and not comment:
        answer = _read(screen, Text("What should the agent do differently? ", "bold"))
        if answer is None:
            return "quit", ""
        comment = answer
    return choice, comment if choice == "reject" else ""


def ask_red_base(text: str) -> RedBase:
    screen = _screen()
    screen.print(Text("\n") + marked("warn", text))
    screen.print(labelled("allow", "go on: checks may keep these failures, and gain none"))
    screen.print(labelled("fix", "have the agent make the checks pass"))
    choices: tuple[RedBase, ...] = ("allow", "fix", "quit")
    return _choose(screen, choices)[0]


def confirm(question: str) -> bool:
    return (_read(_screen(), Text(f"{question} [y/N] ", "bold")) or "").lower() in ("y", "yes")


def _screen() -> Console:
    """Questions stay out of a stdout that is piped: it may be JSON, and nobody would see them there."""
    return console(sys.stdout if Output().isatty() else sys.stderr)


def _choose(screen: Console, choices: tuple[Choice, ...]) -> tuple[Choice, str]:
    """A choice, by any start of its word, and the rest of the line. The end of input is the last choice."""
    options = [Text.assemble((f"[{choice[0]}]", "bold cyan"), choice[1:]) for choice in choices]
    while (answer := _read(screen, Text.assemble("\n", Text(", ").join(options), "? "))) is not None:
        word, _, rest = answer.partition(" ")
        for choice in choices:
            if word and choice.startswith(word.lower()) and (not rest or choice == "reject"):
                return choice, rest.strip()
    return choices[-1], ""


def _read(screen: Console, prompt: Text) -> str | None:
    screen.print(prompt, end="")
    try:
        return plain(input()).strip()
    except UnicodeDecodeError:
        return ""
    except (EOFError, OSError):
        screen.print()
        return None
