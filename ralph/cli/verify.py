"""`ralph verify`."""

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
    prd: PrdOption = None,
) -> None:
    """Run the checks on the current commit. It needs no agent, and changes nothing."""
    from ralph.commands.verify import verify_in_terminal

    raise Exit(verify_in_terminal(find_prd_project(prd), ids or [], clean=clean, sandbox=sandbox))
