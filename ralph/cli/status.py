"""`ralph status`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ralph.cli.options import PrdOption


def status(
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    watch: Annotated[bool, Option("--watch", "-w", help="Follow a run until it ends.")] = False,
    prd: PrdOption = None,
) -> None:
    """Show each story's state and evidence, and what needs a person."""
    from ralph.project.locations import Project
    from ralph.project.status import as_json, load

    project = Project.find(Path.cwd(), prd)
    if watch:
        from ralph.views.follow import follow

        follow(lambda: load(project), as_lines_of_json=json)
    elif json:
        from json import dumps

        from ralph.views.console import Output

        Output().write(dumps(as_json(load(project)), indent=2) + "\n")
    else:
        from ralph.views.summary import print_status

        print_status(load(project))
