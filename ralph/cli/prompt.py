"""`ralph prompt`."""

from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import PrdOption
from ralph.cli.parsed import find_prd_project
from ralph.model.text import plain


def prompt(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A story. Default: the next one.")] = None,
    eject: Annotated[
        bool, Option("--eject", help="Copy the templates to .ralph/prompts/, to edit them.")
    ] = False,
    prd: PrdOption = None,
) -> None:
    """Print the prompt that the agent would get."""
    from ralph.commands import prompt as command

    project = find_prd_project(prd)
    if eject:
        print("\n".join(command.eject(project)))
    else:
        print(plain(command.prompt(project, id)).rstrip())
