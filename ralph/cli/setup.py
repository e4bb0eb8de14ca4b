"""`ralph init` and `ralph doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from ralph.cli.options import AgentOption, ModelOption, PrdOption


def init(
    agent: AgentOption = None,
    model: ModelOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace ralph.toml, keeping a copy.")] = False,
) -> None:
    """Write ralph.toml from what is detected."""
    from ralph.planning.starter import write_config
    from ralph.project import Project

    write_config(Project.find(Path.cwd()), agent, model, force=force)


def doctor(prd: PrdOption = None, agent: AgentOption = None) -> None:
    """Check git, the agent, the checks, the browser and the PRD."""
    from ralph.planning.doctor import examine
    from ralph.project import Project

    if not examine(Project.find(Path.cwd(), prd), agent):
        raise typer.Exit(1)
