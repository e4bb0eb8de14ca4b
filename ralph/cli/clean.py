"""`ralph clean`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ralph.cli.options import YesOption


def clean(
    older_than: Annotated[
        str | None,
        Option(
            "--older-than", metavar="AGE", help='Only what is older than this, such as "7d". Default: all.'
        ),
    ] = None,
    yes: YesOption = False,
) -> None:
    """Remove the logs of past runs, and parked and saved work. Lists them and asks first."""
    from ralph.commands.clean import approve, clean, print_result
    from ralph.project.locations import Project

    print_result(clean(Project.find(Path.cwd()), older_than, lambda found: approve(found, yes=yes)))
