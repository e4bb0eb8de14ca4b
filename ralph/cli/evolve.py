"""`ralph evolve`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from ralph.cli import options as shared
from ralph.cli.parsed import find_prd_project, run_options


def evolve(
    context: Context,
    prd: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Replay this PRD's stories on HEAD. Default: the proven ones in history."
        ),
    ] = None,
    generations: Annotated[
        int | None, Option(metavar="N", min=1, help="How many templates to try. Default: 3.")
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", min=1, help="Replays of each story for each template. Default: 2.")
    ] = None,
    most_stories: Annotated[
        int | None,
        Option("--stories", metavar="N", min=4, help="Use at most the last N stories. Default: 12."),
    ] = None,
    adopt: Annotated[
        bool, Option("--adopt", help="Use the winner. By itself: the last winner, running nothing.")
    ] = False,
    yes: shared.YesOption = False,
    agent: shared.AgentOption = None,
    model: shared.ModelOption = None,
    max_time: shared.MaxTimeOption = None,
    max_cost: shared.MaxCostOption = None,
    max_tokens: shared.MaxTokensOption = None,
    sandbox: shared.SandboxOption = False,
) -> None:
    """Tune the implement template by replaying stories.

    An agent proposes templates. One wins only if it does better on stories that were held out from that
    agent. It shows the number of agent runs and asks first, and only --adopt changes your template.

    Exit codes: 0 finished (winner or not), 1 a limit was reached, 2 did not start, 3 needs a person.
    """
    from ralph.commands.evolve import command

    options = command.EvolveOptions(generations, trials, most_stories, run_options(context))
    raise Exit(command.evolve(find_prd_project(prd), options, yes=yes, adopt=adopt))
