"""`ralph verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ralph.cli.options import PrdOption
from ralph.cli.parsed import find_prd_project


def verify(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Stories to check. Default: all that have passed.")
    ] = None,
    clean: Annotated[bool, Option("--clean", help="In a fresh worktree, after `workspace.setup`.")] = False,
    sandbox: Annotated[bool, Option("--sandbox", help="Confine the checks.")] = False,
    junit: Annotated[
        Path | None,
        Option(
            "--junit", metavar="FILE", help="Also check each criterion's evidence, and write a JUnit report."
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Also check the evidence, and print all as JSON.")] = False,
    prd: PrdOption = None,
) -> None:
    """Run the checks on the current commit. It needs no agent, and changes nothing."""
    from ralph.commands.verify import verify_in_terminal

    project = find_prd_project(prd)
    raise Exit(verify_in_terminal(project, ids or [], clean=clean, sandbox=sandbox, junit=junit, json=json))
