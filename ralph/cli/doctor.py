"""`ralph doctor`."""

from pathlib import Path

import typer

from ralph.cli.options import AgentOption, PrdOption


def doctor(prd: PrdOption = None, agent: AgentOption = None) -> None:
    """Check git, the agent, the checks, the browser and the PRD."""
    from ralph.commands.doctor import examine
    from ralph.project.locations import Project

    if not examine(Project.find(Path.cwd(), prd), agent):
        raise typer.Exit(1)
