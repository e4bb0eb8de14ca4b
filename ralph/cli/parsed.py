"""Turns parsed arguments into the values that the commands take."""

import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ralph.model.errors import RalphError

if TYPE_CHECKING:
    from ralph.project.locations import Project
    from ralph.runner.options import Options


def find_project(prd: Path | None = None) -> "Project":
    """The project that ralph was started in. `prd` is the value of --prd."""
    from ralph.project.locations import Project

    return Project.find(Path.cwd(), prd)


def find_prd_project(prd: Path | None) -> "Project":
    """For a command that reads the PRD. It says so if that is not the nearest one."""
    from ralph.views.console import warn

    project = find_project(prd)
    with contextlib.suppress(RalphError):  # no PRD can be chosen, which the command says if it needs one
        if warning := project.prd_warning():
            warn(warning)
    return project


def run_options(context: typer.Context, **others: Any) -> "Options":
    """The options for a run. Each parameter of the command that is named like a field of Options fills it.

    So `max_time: MaxTimeOption` in a signature is all that a command needs to support --max-time.
    `others` are the fields that the command works out itself.
    """
    from ralph.runner.options import Options

    fields = {field.name for field in dataclasses.fields(Options)}
    given = {name: value for name, value in context.params.items() if name in fields}
    return Options(**(given | others))
