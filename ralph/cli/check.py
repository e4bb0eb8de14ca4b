"""`ralph verify` and `ralph prompt`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ralph.cli.options import PrdOption


def verify(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Stories to check. Default: all that have passed.")
    ] = None,
    clean: Annotated[bool, Option("--clean", help="In a fresh worktree, after `workspace.setup`.")] = False,
    sandbox: Annotated[bool, Option("--sandbox", help="Confine the checks.")] = False,
    prd: PrdOption = None,
) -> None:
    """Run the checks on the current commit. It needs no agent, and changes nothing."""
    from ralph.project import Project
    from ralph.runner import preview
    from ralph.system.signals import Signals
    from ralph.views.preview import print_conclusion, print_event

    with Signals().handled() as cancel:
        passed = preview.verify(
            Project.find(Path.cwd(), prd), ids or [], print_event, cancel, clean=clean, sandbox=sandbox
        )
    print_conclusion(passed)
    raise Exit(0 if passed else 1)


def prompt(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A story. Default: the next one.")] = None,
    eject: Annotated[
        bool, Option("--eject", help="Copy the templates to .ralph/prompts/, to edit them.")
    ] = False,
    prd: PrdOption = None,
) -> None:
    """Print the prompt that the agent would get."""
    from ralph.project import Project
    from ralph.runner import preview
    from ralph.text import plain

    project = Project.find(Path.cwd(), prd)
    print("\n".join(preview.eject(project)) if eject else plain(preview.prompt(project, id)).rstrip())
