"""`ralph note`."""

from typing import Annotated

from typer import Argument, Option

from ralph.cli.parsed import find_project


def note(
    text: Annotated[str, Argument(metavar="[TEXT]", help="What the coming agents should know.")] = "",
    clear: Annotated[bool, Option("--clear", help="Drop the notes so far.")] = False,
) -> None:
    """Add guidance to the coming prompts, during a run or before one."""
    from ralph.commands.note import post_note

    post_note(find_project(), text, clear=clear)
