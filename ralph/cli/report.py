"""`ralph report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ralph.cli.options import PrdOption


def report(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write it. Default: .git/ralph/report.html."),
    ] = None,
    prd: PrdOption = None,
) -> None:
    """Write the report to read before merging: one HTML file. Prints its path."""
    from ralph.project.locations import Project
    from ralph.project.status import load
    from ralph.views.report.page import write_report

    project = Project.find(Path.cwd(), prd)
    print(write_report(load(project), project.secrets, output))
