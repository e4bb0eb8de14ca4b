"""`ralph run`."""

from typing import Annotated

from typer import Context, Exit, Option

from ralph.cli import options as shared
from ralph.cli.parsed import find_project, run_options
from ralph.model.errors import RalphError


def run(
    context: Context,
    iterations: shared.IterationsArgument = None,
    prd: shared.PrdOption = None,
    agent: shared.AgentOption = None,
    model: shared.ModelOption = None,
    story: Annotated[
        list[str] | None, Option("--story", metavar="ID", help="Work on this story only.")
    ] = None,
    max_iterations: shared.MaxIterationsOption = None,
    max_time: shared.MaxTimeOption = None,
    max_cost: shared.MaxCostOption = None,
    max_tokens: shared.MaxTokensOption = None,
    keep_going: Annotated[
        bool, Option("--keep-going", help="After a story is given up, try all the others.")
    ] = False,
    allow_known_failures: shared.AllowKnownFailuresOption = False,
    fix_base: shared.FixBaseOption = False,
    step: shared.StepOption = False,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", min=1, help="Work on up to N stories at once.")
    ] = None,
    worktree: Annotated[
        bool, Option("--worktree", help="Work in a worktree, and leave this checkout alone.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run attempts on this Dask cluster.")
    ] = None,
    sandbox: shared.SandboxOption = False,
    pr: Annotated[bool, Option("--pr", help="Push the branch, and open or update its pull request.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would run, and change nothing.")] = False,
    json: shared.JsonEventsOption = False,
) -> None:
    """Work through the PRD. Run it again to resume.

    Each story goes to a fresh agent. Then ralph runs the checks itself, and commits only what passes.

    Exit codes: 0 done and verified, 1 a limit was reached, 2 did not start, 3 needs a person.
    """
    if iterations and max_iterations and iterations != max_iterations:
        raise RalphError(f"N is {iterations}, but --max-iterations is {max_iterations}. Give one of them.")
    project = find_project(prd)
    options = run_options(context, stories=story or (), max_iterations=iterations or max_iterations)
    if dry_run:
        from ralph.commands.dry_run import plan
        from ralph.views.dry_run import print_plan

        print_plan(plan(project, options), json=json)
    else:
        from ralph.commands.run import run_in_terminal

        raise Exit(run_in_terminal(project, options, json=json))
