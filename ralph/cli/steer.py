"""`ralph stop` and `ralph note`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def stop(
    now: Annotated[bool, Option("--now", help="End the attempt too. Its work is parked.")] = False,
) -> None:
    """End the run in this checkout after its current attempt."""
    from ralph.inbox import Inbox
    from ralph.project import Project

    inbox = Inbox(Project.find(Path.cwd()).state_dir)
    if not (who := inbox.running()):
        print("Nothing is running in this checkout.")
        return
    inbox.post("stop-now" if now else "stop")
    print(f"Asked {who} to stop {'now' if now else 'after its current attempt'}.")


def note(
    text: Annotated[str, Argument(metavar="[TEXT]", help="What the coming agents should know.")] = "",
    clear: Annotated[bool, Option("--clear", help="Drop the notes so far.")] = False,
) -> None:
    """Add guidance to the coming prompts, during a run or before one."""
    from ralph.errors import RalphError
    from ralph.inbox import Inbox
    from ralph.project import Project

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
