"""`ralph note`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def note(
    text: Annotated[str, Argument(metavar="[TEXT]", help="What the coming agents should know.")] = "",
    clear: Annotated[bool, Option("--clear", help="Drop the notes so far.")] = False,
) -> None:
    """Add guidance to the coming prompts, during a run or before one."""
    from ralph.model.errors import RalphError
    from ralph.project.inbox import Inbox
    from ralph.project.locations import Project

    if not text.strip() and not clear:
        raise RalphError(
            'The note is empty. Write it like this: ralph note "Use the existing Button component"'
        )
    inbox = Inbox(Project.find(Path.cwd()).state_dir)
    if clear:
        inbox.post("note", "")
    if text.strip():
        inbox.post("note", text.strip())
    print("Noted for the coming prompts." if text.strip() else "The notes are cleared.")
