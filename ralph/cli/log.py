"""`ralph log`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import PrdOption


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
    from ralph.project.locations import Project
    from ralph.project.status import load
    from ralph.system.journal import DIFF, OUTPUT, PROMPT
    from ralph.views.log import print_files, print_log

    overview = load(Project.find(Path.cwd(), prd))
    if names := [name for name, wanted in ((PROMPT, prompt), (OUTPUT, output), (DIFF, diff)) if wanted]:
        print_files(overview, id, attempt, names)
    else:
        print_log(overview, id, attempt)
