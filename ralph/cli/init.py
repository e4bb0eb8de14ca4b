"""`ralph init`."""

from typing import Annotated

import typer

from ralph.cli.options import AgentOption, ModelOption
from ralph.cli.parsed import find_project


def init(
    agent: AgentOption = None,
    model: ModelOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace ralph.toml, keeping a copy.")] = False,
) -> None:
    """Write ralph.toml from what is detected."""
    from ralph.commands.init import write_config

    write_config(find_project(), agent, model, force=force)
