"""`ralph loop`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from ralph.cli import options as shared
from ralph.cli.parsed import find_project, run_options
from ralph.model import agent_names


def loop(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="The prompt. It is read again for each iteration.")],
    iterations: shared.IterationsArgument = None,
    until: Annotated[str | None, Option(metavar="COMMAND", help="End when this succeeds.")] = None,
    judge: Annotated[
        str | None, Option(metavar="CRITERIA", help="End when the reviewer confirms this.")
    ] = None,
    promise: Annotated[
        str | None, Option(metavar="TEXT", help="End when the agent's last line is <promise>TEXT</promise>.")
    ] = None,
    keep_session: Annotated[
        bool, Option("--keep-session", help=f"Resume one conversation ({agent_names.THOSE_THAT_RESUME}).")
    ] = False,
    agent: shared.AgentOption = None,
    model: shared.ModelOption = None,
    max_iterations: shared.MaxIterationsOption = None,
    max_time: shared.MaxTimeOption = None,
    max_cost: shared.MaxCostOption = None,
    max_tokens: shared.MaxTokensOption = None,
    allow_known_failures: shared.AllowKnownFailuresOption = False,
    fix_base: shared.FixBaseOption = False,
    step: shared.StepOption = False,
    sandbox: shared.SandboxOption = False,
    json: shared.JsonEventsOption = False,
) -> None:
    """Give one prompt to a fresh agent again and again, with no PRD.

    Each iteration that passes the checks and guards is one commit. Of --until, --judge and --promise, all
    that are given must hold. With none, it runs to its limit: 10 iterations by default.

    Exit codes: 0 done and verified, 1 a limit was reached, 2 did not start, 3 needs a person.
    """
    from ralph.commands.run import run_in_terminal
    from ralph.runner.options import LoopOptions

    own = LoopOptions(str(file.resolve()), until, judge, promise, keep_session)
    options = run_options(context, loop=own, max_iterations=iterations or max_iterations)
    raise Exit(run_in_terminal(find_project(), options, json=json))
