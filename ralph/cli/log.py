"""`ralph log`."""

from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import PrdOption
from ralph.cli.parsed import find_prd_project


def log(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A story. Default: all.")] = None,
    attempt: Annotated[
        int | None,
        Option("--attempt", metavar="N", min=1, help="Only this attempt, as the log numbers them."),
    ] = None,
    prompt: Annotated[bool, Option("--prompt", help="Print the attempt's prompt.")] = False,
    output: Annotated[bool, Option("--output", help="Print the agent's output.")] = False,
    diff: Annotated[bool, Option("--diff", help="Print the story's change, as of that attempt.")] = False,
    prd: PrdOption = None,
) -> None:
    """Show each attempt, with its verdicts and why it failed."""
    from ralph.commands.log import show_log

    show_log(find_prd_project(prd), id, attempt, prompt=prompt, output=output, diff=diff)
