"""Printing with Rich. Text from outside is cleaned here."""

import contextlib
import sys
from typing import IO, TextIO, cast

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ralph.model.errors import RalphError
from ralph.model.text import plain
from ralph.project.locations import Project
from ralph.system.secrets import Secrets
from ralph.views.output import PIPE_WIDTH, Output
from ralph.views.wrapping import keep_whole, wrapped

_secrets = Secrets.of(None)


def console(stream: TextIO | None = None) -> Console:
    """A Rich console that reads no markup, and leaves long lines whole so that commands can be copied."""
    output = Output(stream)
    return Console(
        file=cast(IO[str], output),
        width=None if output.isatty() else PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


def mask_secrets_of(project: Project) -> None:
    """From now on, mask the values in the project's .env files as well as those in the environment."""
    global _secrets
    # `ralph doctor` must be able to speak of a repository that git cannot read.
    with contextlib.suppress(RalphError, OSError):
        _secrets = project.secrets


def cleaned(text: str) -> str:
    """The text as it may be shown: without terminal escapes, and with secrets masked."""
    return _secrets.mask(plain(text))


def say(text: str, style: str = "", *, command: str | None = None, stderr: bool = False) -> None:
    """Print a message. `command` is a part of it that is to be copied, so it is never wrapped."""
    show(keep_whole(Text(cleaned(text), style), command), stderr=stderr)


def warn(text: str, *, command: str | None = None) -> None:
    say(f"warning: {text}", "yellow", command=command, stderr=True)


def show(*paragraphs: Text, stderr: bool = False) -> None:
    """Print styled prose whose outside text is cleaned already: wrapped on a terminal, as it is in a pipe."""
    text = Text("\n").join(paragraphs)
    stream = sys.stderr if stderr else sys.stdout
    output = Output(stream)
    if output.isatty():
        console(stream).print(wrapped(text, Output().width))
    else:
        output.write(text.plain + "\n")


def show_unwrapped(text: Text) -> None:
    """Print text whose lines must stay as they are, such as a file or a diff."""
    console().print(text)


def new_table(*, blank_lines_between_rows: int = 0) -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=blank_lines_between_rows)


def show_table(table: Table) -> None:
    console().print(table, soft_wrap=False)
