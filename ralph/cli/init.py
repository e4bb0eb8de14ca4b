"""`ralph init`."""

from pathlib import Path
from typing import Annotated

import typer

from ralph.cli.options import AgentOption, ModelOption


def init(
    agent: AgentOption = None,
    model: ModelOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace ralph.toml, keeping a copy.")] = False,
) -> None:
    """Write ralph.toml from what is detected."""
    from ralph.commands.init import write_config
    from ralph.project.locations import Project

    write_config(Project.find(Path.cwd()), agent, model, force=force)
