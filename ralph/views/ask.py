"""Asking a person: for a line, a list of lines, a choice, a yes or no, or an edit in their editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from ralph.model.errors import RalphError
from ralph.model.text import plain
from ralph.system import files
from ralph.views.console import console, say
from ralph.views.output import Output, has_keyboard

Choice = TypeVar("Choice", bound=str)

_YES = ("y", "yes")


class Cancelled(RalphError):
    """The person gave up, by saying so or by ending the input."""

    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was written.", 1)


def is_interactive() -> bool:
    """Whether a person can type, and also sees what is printed."""
    return has_keyboard() and Output().isatty()


def screen() -> Console:
    """Where questions go. They stay out of a piped stdout: it may be JSON, and nobody would see them."""
    return console(sys.stdout if Output().isatty() else sys.stderr)


def line(question: str | Text, style: str = "") -> str:
    """The answer, without spaces around it. Raises Cancelled at the end of the input."""
    screen().print(Text.assemble(question, " ", style=style), end="")
    try:
        return plain(input()).strip()
    except UnicodeDecodeError:
        return ""
    except (EOFError, OSError):
        screen().print()
        raise Cancelled from None


def lines(heading: str) -> list[str]:
    say(f"{heading}, one a line; an empty line ends the list:")
    answers = []
    while answer := line("  -"):
        answers.append(answer)
    return answers


def confirm(question: str) -> bool:
    try:
        return line(f"{question} [y/N]", "bold").lower() in _YES
    except Cancelled:
        return False


def choice(
    choices: Sequence[Choice],
    *,
    key_style: str = "",
    yes_means: Choice | None = None,
    takes_comment: Choice | None = None,
) -> tuple[Choice, str]:
    """Ask until the answer is the start of a choice. The end of the input picks the last one.

    Returns the choice and the rest of the line, which only the choice `takes_comment` may have.
    """
    options = [Text.assemble((f"[{option[0]}]", key_style), option[1:]) for option in choices]
    menu = Text.assemble("\n", Text(", ").join(options), "?")
    while True:
        try:
            answer = line(menu)
        except Cancelled:
            return choices[-1], ""
        if yes_means and answer.lower() in _YES:
            return yes_means, ""
        word, _, comment = answer.partition(" ")
        for option in choices:
            is_named = word != "" and option.startswith(word.lower())
            if is_named and (not comment or option == takes_comment):
                return option, comment.strip()


def in_editor(name: str, data: bytes) -> bytes:
    """The data after the person has had it in their editor, as a file of that name."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        path = Path(folder, name)
        files.write(path, data)
        code = subprocess.run(f"{editor} {shlex.quote(str(path))}", shell=True, check=False).returncode
        if code != 0:
            raise RalphError(
                f"The editor `{editor}` failed with exit code {code}. Set $EDITOR to one that works."
            )
        return files.read(path) or b""
