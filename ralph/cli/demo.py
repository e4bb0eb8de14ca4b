"""`ralph demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ralph.cli.options import AgentOption, ModelOption


def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where to make the project. Default: ralph-demo.")
    ] = Path("ralph-demo"),
    agent: AgentOption = None,
    model: ModelOption = None,
) -> None:
    """Watch the real loop build a small web app. Needs no account.

    A scripted agent replays prepared edits, mistakes included. With --agent, a real one does the work.
    """
    from ralph.commands.demo import run_demo

    raise typer.Exit(run_demo(folder, agent, model))
