"""`ralph report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ralph.cli.options import PrdOption
from ralph.cli.parsed import find_prd_project


def report(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write it. Default: .git/ralph/report.html."),
    ] = None,
    prd: PrdOption = None,
) -> None:
    """Write the report to read before merging: one HTML file. Prints its path."""
    from ralph.commands.report import make_report

    print(make_report(find_prd_project(prd), output))
