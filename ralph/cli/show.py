"""`ralph status`, `ralph log` and `ralph report`: what happened."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ralph.cli.options import PrdOption


def status(
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    watch: Annotated[bool, Option("--watch", "-w", help="Follow a run until it ends.")] = False,
    prd: PrdOption = None,
) -> None:
    """Show each story's state and evidence, and what needs a person."""
    from ralph.overview import as_json, load
    from ralph.project import Project

    project = Project.find(Path.cwd(), prd)
    if watch:
        from ralph.views.follow import follow

        follow(lambda: load(project), as_lines_of_json=json)
    elif json:
        from json import dumps

        from ralph.views.output import Output

        Output().write(dumps(as_json(load(project)), indent=2) + "\n")
    else:
        from ralph.views.summary import print_status

        print_status(load(project))


def log(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A story. Default: all.")] = None,
    attempt: Annotated[
        int | None,
        Option("--attempt", metavar="N", min=1, help="Only this attempt, as the log numbers them."),
    ] = None,
    prompt: Annotated[bool, Option("--prompt", help="Print the attempt's prompt.")] = False,
    output: Annotated[bool, Option("--output", help="Print the agent's output.")] = False,
    diff: Annotated[bool, Option("--diff", help="Print the story's change, as of that attempt.")] = False,
    prd: PrdOption = None,
) -> None:
    """Show each attempt, with its verdicts and why it failed."""
    from ralph.overview import load
    from ralph.project import Project
    from ralph.system.journal import DIFF, OUTPUT, PROMPT
    from ralph.views.log import print_files, print_log

    overview = load(Project.find(Path.cwd(), prd))
    if names := [name for name, wanted in ((PROMPT, prompt), (OUTPUT, output), (DIFF, diff)) if wanted]:
        print_files(overview, id, attempt, names)
    else:
        print_log(overview, id, attempt)


def report(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Where to write it. Default: .git/ralph/report.html."),
    ] = None,
    prd: PrdOption = None,
) -> None:
    """Write the report to read before merging: one HTML file. Prints its path."""
    from ralph.overview import load
    from ralph.project import Project
    from ralph.views.report import write_report

    print(write_report(load(Project.find(Path.cwd(), prd)), output))
