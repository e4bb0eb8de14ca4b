"""`ralph check`."""

from typing import Annotated

from typer import Argument, Exit, Option

from ralph.cli.options import AllowKnownFailuresOption, PrdOption
from ralph.cli.parsed import find_prd_project


def check(
    id: Annotated[
        str | None, Argument(metavar="[ID]", help="The story. Default: the agent's own, or else the next.")
    ] = None,
    only: Annotated[
        str | None, Option("--only", metavar="NAME", help="Run just this check, or `browser`.")
    ] = None,
    steps: Annotated[
        str | None, Option("--steps", metavar="FILE", help="Browser steps to try, as JSON. `-` is stdin.")
    ] = None,
    allow_known_failures: AllowKnownFailuresOption = False,
    sandbox: Annotated[bool, Option("--sandbox", help="Confine the checks.")] = False,
    prd: PrdOption = None,
) -> None:
    """Judge the working tree as a run would, short of the review. It changes nothing."""
    from ralph.commands.check import check
    from ralph.runner.options import Options

    options = Options(allow_known_failures=allow_known_failures, sandbox=sandbox)
    raise Exit(check(find_prd_project(prd), id, only, steps, options))
