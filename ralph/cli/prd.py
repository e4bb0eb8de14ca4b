"""`ralph prd ...`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ralph.cli.help import Command
from ralph.cli.options import AgentOption, ModelOption, PrdOption, YesOption
from ralph.cli.parsed import find_prd_project

app = typer.Typer(help="Plan, import, check and change the PRD.", no_args_is_help=True, rich_markup_mode=None)


@app.command(cls=Command)
def init(
    idea: Annotated[str, Argument(metavar="[IDEA]", help="What to build, in a sentence or more.")] = "",
    source: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Read the idea from a file.")
    ] = None,
    no_agent: Annotated[bool, Option("--no-agent", help="Write the stories yourself.")] = False,
    yes: YesOption = False,
    prd: PrdOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
) -> None:
    """Plan a feature with the agent."""
    from ralph.commands.plan.new import plan_feature
    from ralph.commands.plan.planner import AgentFlags

    planner = None if no_agent else AgentFlags(agent, model)
    plan_feature(find_prd_project(prd), idea, source, planner, yes)


@app.command("import", cls=Command)
def import_(
    source: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A markdown, JSON or text file, or a plan's folder.")
    ] = None,
    github: Annotated[bool, Option("--github", help="Import the repository's open issues.")] = False,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Only issues with this label.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, and archive no feature.")
    ] = None,
    yes: YesOption = False,
    prd: PrdOption = None,
    agent: AgentOption = None,
    model: ModelOption = None,
) -> None:
    """Make the PRD from a file, another tool's plan, or GitHub issues."""
    from ralph.commands.plan.import_file import import_file
    from ralph.commands.plan.import_issues import import_issues
    from ralph.commands.plan.planner import AgentFlags

    labels = label or []
    is_file_alone = source is not None and not github and not labels
    is_github_alone = source is None and github
    if not is_file_alone and not is_github_alone:
        raise typer.BadParameter("give either a file, or --github with or without --label.")
    project = find_prd_project(prd)
    if source:
        import_file(project, source, output, AgentFlags(agent, model), yes)
    else:
        import_issues(project, labels, output)


@app.command(cls=Command)
def lint(
    prd: PrdOption = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on a warning too.")] = False,
) -> None:
    """Check the PRD, and warn of weak stories."""
    from ralph.commands.plan.edit import lint_prd

    warnings = lint_prd(find_prd_project(prd))
    if warnings and strict:
        raise typer.Exit(1)


@app.command(cls=Command)
def add(
    title: Annotated[str, Argument(metavar="[TITLE]", help="Leave it out to be asked.")] = "",
    description: Annotated[str | None, Option(metavar="TEXT", help="What the story is for.")] = None,
    criteria: Annotated[
        list[str] | None,
        Option("--criterion", "--criteria", "-c", metavar="TEXT", help="An acceptance criterion."),
    ] = None,
    check: Annotated[
        list[str] | None, Option(metavar="COMMAND", help="A command that passes once it is done.")
    ] = None,
    depends_on: Annotated[
        list[str] | None, Option(metavar="ID", help="A story that must pass first.")
    ] = None,
    priority: Annotated[str | None, Option(metavar="N", help="Lower goes first. Default: last.")] = None,
    id: Annotated[str | None, Option("--id", metavar="ID", help="Its id. Default: the next one.")] = None,
    prd: PrdOption = None,
) -> None:
    """Add a story, also during a run."""
    from ralph.commands.plan.edit import add_story

    story = {
        "id": id,
        "title": title,
        "description": description,
        "acceptanceCriteria": criteria,
        "priority": priority,
        "dependsOn": depends_on,
        "checks": check,
    }
    add_story(find_prd_project(prd), story)


@app.command(cls=Command)
def reset(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The stories to reopen.")], prd: PrdOption = None
) -> None:
    """Reopen stories that passed or were skipped."""
    from ralph.commands.plan.edit import reset_stories

    reset_stories(find_prd_project(prd), ids)


@app.command(cls=Command)
def schema() -> None:
    """Print the PRD's JSON Schema."""
    from ralph.project.prd.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
