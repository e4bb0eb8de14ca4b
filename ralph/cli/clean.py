"""`ralph clean`."""

from typing import Annotated

from typer import Option

from ralph.cli.options import YesOption
from ralph.cli.parsed import find_project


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
    from ralph.commands.clean import clean

    clean(find_project(), older_than, yes=yes)
