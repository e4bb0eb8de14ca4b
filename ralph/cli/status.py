"""`ralph status`."""

from typing import Annotated

from typer import Option

from ralph.cli.options import PrdOption
from ralph.cli.parsed import find_prd_project


def status(
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    watch: Annotated[bool, Option("--watch", "-w", help="Follow a run until it ends.")] = False,
    prd: PrdOption = None,
) -> None:
    """Show each story's state and evidence, and what needs a person."""
    from ralph.commands.status import show_status

    show_status(find_prd_project(prd), as_json=json, watch=watch)
