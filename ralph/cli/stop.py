"""`ralph stop`."""

from typing import Annotated

from typer import Option

from ralph.cli.parsed import find_project


def stop(
    now: Annotated[bool, Option("--now", help="End the attempt too. Its work is parked.")] = False,
) -> None:
    """End the run or evolve in this checkout after its current attempt."""
    from ralph.commands.stop import ask_to_stop

    ask_to_stop(find_project(), now=now)
