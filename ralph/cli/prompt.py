"""`ralph prompt`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import PrdOption


def prompt(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A story. Default: the next one.")] = None,
    eject: Annotated[
        bool, Option("--eject", help="Copy the templates to .ralph/prompts/, to edit them.")
    ] = False,
    prd: PrdOption = None,
) -> None:
    """Print the prompt that the agent would get."""
    from ralph.commands import prompt as command
    from ralph.model.text import plain
    from ralph.project.locations import Project

    project = Project.find(Path.cwd(), prd)
    print("\n".join(command.eject(project)) if eject else plain(command.prompt(project, id)).rstrip())
