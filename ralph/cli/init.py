"""`ralph init`."""

from typing import Annotated

import typer

from ralph.cli.options import AgentOption, ModelOption, YesOption
from ralph.cli.parsed import find_project


def init(
    agent: AgentOption = None,
    model: ModelOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace ralph.toml, keeping a copy.")] = False,
    learn: Annotated[
        bool,
        typer.Option(
            "--learn",
            help="Have the agent propose checks, set-up and dev server, and try them. Other settings stay.",
        ),
    ] = False,
    yes: YesOption = False,
) -> None:
    """Write ralph.toml from what is detected, or from what an agent learns."""
    if not learn:
        from ralph.commands.init import write_config

        write_config(find_project(), agent, model, force=force)
        return
    from ralph.commands.learn.command import learn_settings

    if not learn_settings(find_project(), agent, model, yes=yes):
        raise typer.Exit(1)
