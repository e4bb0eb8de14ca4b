"""`ralph doctor`."""

import typer

from ralph.cli.options import AgentOption, PrdOption
from ralph.cli.parsed import find_project


def doctor(prd: PrdOption = None, agent: AgentOption = None) -> None:
    """Check git, the agent, the checks, the browser and the PRD."""
    from ralph.commands.doctor import examine

    if not examine(find_project(prd), agent):
        raise typer.Exit(1)
