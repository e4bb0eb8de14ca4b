"""What planning prints and asks. Text from outside stays text."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ralph.model import events as ev
from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.model.text import count, one_line, plain
from ralph.project.prd.file import Prd
from ralph.system import files
from ralph.system.secrets import Secrets
from ralph.views.rows import wrapped

CANCELLED = "Cancelled. Nothing was written."


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


@cache
def _console(stderr: bool = False) -> Console:
    # In a pipe nothing is wrapped, so that a command can be found and copied whole.
    return Console(stderr=stderr, highlight=False, width=None if sys.stdout.isatty() else 100_000)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    console = _console(stderr)
    console.print(wrapped(Text(_clean(text), style), console.width), soft_wrap=True)


def say_labelled(label: Text, text: str) -> None:
    """The text stands in a column beside its label."""
    console = _console()
    lines = wrapped(Text(_clean(text)), console.width - len(label)).split()
    console.print(label + Text("\n" + " " * len(label)).join(lines), soft_wrap=True)


def show_file(text: str) -> None:
    _console().print(Text(_clean(text), "dim"), soft_wrap=True)


def _clean(text: str) -> str:
    return Secrets.of(None).mask(plain(text))


def warn(text: str) -> None:
    say(f"warning: {text}", "yellow", stderr=True)


def show_event(event: ev.Event) -> None:
    match event:
        case ev.Activity() if is_interactive():
            say("  " + one_line(event.text, _console().width - 3), "dim")
        case ev.Waiting():
            warn(f"{event.reason.rstrip('.')}. Waiting to try again.")
        case ev.Notice():
            warn(event.message)
        case ev.AgentFinished() if event.usage.cost_usd:
            say(f"  {event.agent} spent ${event.usage.cost_usd:.2f}", "dim", stderr=True)


def until_reply() -> ev.Emit:
    """Shows one agent's events, but not its fenced reply: that becomes the questions or the table."""
    replying = False

    def show(event: ev.Event) -> None:
        nonlocal replying
        if not isinstance(event, ev.Activity):
            show_event(event)
        elif not replying:
            words, fence, _ = event.text.partition("```json")
            replying = bool(fence)
            if words:
                show_event(event.model_copy(update={"text": words}))

    return show


def show_plan(prd: Prd) -> None:
    say(f"\n{prd.project}: {count(len(prd.stories), 'story', 'stories')} on {prd.branch_name}", "bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=1)
    for heading in ("Id", "Story, criteria and proof", "After"):
        table.add_column(heading, overflow="fold")
    for story in prd.stories:
        table.add_row(Text(story.id, "bold"), _details(story), Text("\n".join(story.depends_on or [])))
    _console().print(table)
    if any(story.checks for story in prd.stories):
        say("\n`ralph run` will run the lines marked $ in your shell. None has been run yet.")


def _details(story: Story) -> Text:
    state = " (done)" if story.passes else " (skipped)" if story.skipped else ""
    lines = [Text(one_line(story.title) + state, "bold")]
    lines += [Text(f"- {one_line(criterion)}") for criterion in story.acceptance_criteria]
    lines += [Text(f"$ {_visible(check)}", "cyan") for check in story.checks]
    facts = {
        "browser": count(len(story.browser), "step") if story.browser else "",
        "may edit": ", ".join(story.may_edit),
        "supersedes": ", ".join(story.supersedes),
    }
    lines += [Text(f"{name}: {_visible(value)}", "magenta") for name, value in facts.items() if value]
    return Text("\n").join(lines)


def _visible(command: str) -> str:
    """Whoever approves a command must see all of it, so nothing is stripped: it is spelled out."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in command)


def ask(question: str) -> str:
    try:
        return input(f"{question} ").strip()
    except EOFError:
        raise RalphError(CANCELLED, 1) from None


def ask_lines(heading: str) -> list[str]:
    say(f"{heading}, one a line; an empty line ends the list:")
    return list(iter(lambda: ask("  -"), ""))


def choose(*choices: str) -> str:
    """One of the choices, by its first letters. Enter alone chooses nothing."""
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        answer = ask(f"\n{menu}?").lower()
        if answer in ("y", "yes"):
            return choices[0]
        if answer and (chosen := next((choice for choice in choices if choice.startswith(answer)), None)):
            return chosen


def edit(data: bytes) -> bytes:
    """The bytes after the user has had them in their editor."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        files.write(path := Path(folder, "prd.json"), data)
        if code := subprocess.run(f"{editor} {shlex.quote(str(path))}", shell=True, check=False).returncode:
            raise RalphError(
                f"The editor `{editor}` failed with exit code {code}. Set $EDITOR to one that works."
            )
        return files.read(path) or b""


def ask_questions(questions: list[tuple[str, list[str]]]) -> list[tuple[str, str]]:
    """Each question with its answer, which is empty if the user left it to the planner."""
    for number, (question, options) in enumerate(questions, 1):
        say(f"\n{number}. {question}", "bold")
        for index, option in enumerate(options):
            say(f"   {chr(ord('A') + index)}. {option}")
    say('\nAnswer like "1A 2C", or in your own words. Enter alone leaves it to the planner.')
    while True:
        try:
            return read_answers(ask("Your answers:"), questions)
        except ValueError as error:
            say(str(error), "yellow")


def read_answers(text: str, questions: list[tuple[str, list[str]]]) -> list[tuple[str, str]]:
    """Reads "1A 2C", "1a, 2bc" or a lone "B". Whatever else was typed is passed on as it is."""
    text = f"1{text}" if len(questions) == 1 and re.fullmatch("[A-Za-z]", text) else text
    chosen: dict[int, list[str]] = {}
    pick = re.compile(r"(?<![^\s,;])([1-9])[.:)]? ?([A-Za-z]{1,4})(?![^\s,;.])")
    only_picks = not pick.sub("", text).strip(" ,;.")
    for found in pick.finditer(text):
        number, letters = int(found[1]), found[2].upper()
        options = questions[number - 1][1] if number <= len(questions) else []
        indexes = [ord(letter) - ord("A") for letter in letters]
        if max(indexes) < len(options) and (only_picks or " " not in found[0]):
            chosen.setdefault(number, []).extend(options[index] for index in indexes)
        elif only_picks and len(letters) == 1:
            raise ValueError(f"There is no option {number}{letters}. Try again.")
        else:
            only_picks = False
    answers = [(question, "; ".join(chosen.get(n, []))) for n, (question, _) in enumerate(questions, 1)]
    return answers if only_picks else [*answers, ("In their own words, to the questions above", text)]
