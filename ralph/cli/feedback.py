"""`ralph feedback`."""

from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import AgentOption, ModelOption, PrdOption, YesOption
from ralph.cli.parsed import find_prd_project
from ralph.model.errors import RalphError


def feedback(
    text: Annotated[
        str, Argument(metavar="[TEXT | N]", help="Your remarks; or with --pr, the pull request's number.")
    ] = "",
    pr: Annotated[
        bool, Option("--pr", help="Take the pull request's open review threads and failed jobs.")
    ] = False,
    yes: YesOption = False,
    prd: PrdOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
) -> None:
    """Turn remarks on the feature into stories at the end of the PRD."""
    from ralph.commands.plan.feedback import from_pull_request, from_text
    from ralph.commands.plan.planner import AgentFlags

    number = text.strip().removeprefix("#")
    if pr and number and not number.isdecimal():
        raise RalphError(
            "--pr takes the number of a pull request. Give your own remarks in a call without it."
        )
    if not pr and not text.strip():
        raise RalphError('Say what should change: `ralph feedback "TEXT"`, or `ralph feedback --pr`.')
    project, flags = find_prd_project(prd), AgentFlags(agent, model)
    if pr:
        from_pull_request(project, int(number) if number else None, flags, yes=yes)
    else:
        from_text(project, text.strip(), flags, yes=yes)
