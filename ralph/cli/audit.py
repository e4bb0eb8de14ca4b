"""`ralph audit`."""

from typing import Annotated

from typer import Context, Exit, Option

from ralph.cli import options as shared
from ralph.cli.parsed import find_project, run_options


def audit(
    context: Context,
    prd: shared.PrdOption = None,
    agent: shared.AgentOption = None,
    model: shared.ModelOption = None,
    max_iterations: shared.MaxIterationsOption = None,
    max_time: shared.MaxTimeOption = None,
    max_cost: shared.MaxCostOption = None,
    max_tokens: shared.MaxTokensOption = None,
    allow_known_failures: shared.AllowKnownFailuresOption = False,
    worktree: Annotated[
        bool, Option("--worktree", help="Work in a worktree, and leave this checkout alone.")
    ] = False,
    sandbox: shared.SandboxOption = False,
    json: shared.JsonEventsOption = False,
) -> None:
    """Have a fresh agent examine the whole feature, and mend the faults that it demonstrates.

    `ralph run` does this once, when the last story has landed. The exit codes are the same.
    """
    from ralph.commands.run import run_in_terminal

    raise Exit(run_in_terminal(find_project(prd), run_options(context, audit=True), json=json))
