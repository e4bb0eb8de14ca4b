"""`ralph stop`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def stop(
    now: Annotated[bool, Option("--now", help="End the attempt too. Its work is parked.")] = False,
) -> None:
    """End the run in this checkout after its current attempt."""
    from ralph.project.inbox import Inbox
    from ralph.project.locations import Project
    from ralph.project.lock import CheckoutLock

    state_dir = Project.find(Path.cwd()).state_dir
    if not (who := CheckoutLock(state_dir).owner()):
        print("Nothing is running in this checkout.")
        return
    Inbox(state_dir).post("stop-now" if now else "stop")
    print(f"Asked {who} to stop {'now' if now else 'after its current attempt'}.")
