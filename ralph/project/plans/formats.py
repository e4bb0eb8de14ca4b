"""The formats that ralph reads, and how it finds a plan in one of them."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.plans import bmad
from ralph.project.plans.base import Format, existing, text_of
from ralph.project.plans.beads import Beads
from ralph.project.plans.kiro import Kiro
from ralph.project.plans.openspec import OpenSpec
from ralph.project.plans.spec_kit import SpecKit
from ralph.project.plans.task_master import TaskMaster

FORMATS: tuple[Format, ...] = (Beads(), TaskMaster(), bmad.Bmad(), SpecKit(), Kiro(), OpenSpec())
_MOST_LISTED = 50


def format_of(path: Path, text: str) -> Format | None:
    """Three tools call their file tasks.md, so the one in whose folder it lies is asked first."""
    at_home = [format for format in FORMATS if any(map(path.match, format.usual_places))]
    at_home.reverse()  # Kiro's place, .kiro/specs, ends as Spec Kit's does
    return next((format for format in (*at_home, *FORMATS) if format.recognizes(path, text)), None)


def main_file(given: Path) -> Path:
    """The file to read, where a person may have named the plan's folder, or one above it.

    For a plan that is split over several files of equal rank, it is their folder.
    """
    if given.name == bmad.STATUS_FILE and given.is_file():
        folder = given.parent
    elif given.is_dir() and not format_of(given.resolve(), ""):
        folder = given
    else:
        return given
    found = _plans_within(folder)
    if not found and (folder / bmad.STATUS_FILE).is_file():
        found = _plans_within(folder.resolve().parent)
    if not found:
        names = ", ".join(format.name for format in FORMATS)
        raise RalphError(f"{folder} holds no plan of {names}. Name a markdown, JSON or text file.")
    if len(found) > 1:
        raise RalphError(f"{folder} holds several plans. Import one:\n{_commands(found, Path.cwd())}")
    return next(iter(found))


def plan_beside(document: Path) -> tuple[Path, Format] | None:
    """The plan of which this file is a part, as a spec.md is of the tasks.md beside it."""
    tasks = document.with_name("tasks.md")
    format = format_of(tasks.resolve(), text_of(tasks))
    return (tasks, format) if format and document.name in format.companions else None


def import_command(path: Path, cwd: Path) -> str:
    return shlex.join(["ralph", "prd", "import", os.path.relpath(path, cwd)])


def refuse_without_prd(project: Project) -> None:
    """If there is no PRD but there are plans in the usual places, says how to import each."""
    if project.prd_path.exists():
        return
    places = [place for format in FORMATS for place in format.usual_places]
    cwd = project.started_in or project.root
    folders = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(project.root)]
    near = [path for folder in folders or [project.root] for path in existing(folder, *places)]
    if plans := _recognized(near) or _recognized(_in_subfolders(project, places)):
        raise RalphError(
            f"There is no PRD at {project.prd_path}, but there are plans to make one from. "
            f"Import one, and run again:\n{_commands(plans, cwd)}"
        )


def _in_subfolders(project: Project, places: list[str]) -> list[Path]:
    """A package of a monorepo may have its own plans. Asking git spares a walk through what it ignores."""
    if project.repository is None:
        return []
    return [project.root / name for name in project.git.files_like(f"**/{place}" for place in places)]


def _plans_within(folder: Path) -> dict[Path, Format]:
    """The nearest ones. The folder may be any on the way to a usual place."""
    places = [Path(place).parts for format in FORMATS for place in format.usual_places]
    for depth in range(1, max(map(len, places)) + 1):
        patterns = {"/".join(place[-depth:]) for place in places}
        found = _recognized(existing(folder, *sorted(patterns)))
        if found and (depth == 1 or not (folder / ".git").exists()):
            return found
    return _recognized(existing(folder, *("/".join(place) for place in places)))


def _recognized(paths: Iterable[Path]) -> dict[Path, Format]:
    return {path: format for path in paths if (format := format_of(path.resolve(), text_of(path)))}


def _commands(plans: dict[Path, Format], cwd: Path) -> str:
    """Those with open stories come first."""
    lines = []
    for path, format in plans.items():
        command = import_command(path, cwd)
        try:
            states = [story.state for story in format.read(path.resolve(), text_of(path)).stories]
        except RalphError:  # importing it will say what is wrong
            lines.append((False, f"  {command}  # {format.name}"))
        else:
            progress = f"{states.count('open')} of {len(states)} stories open"
            lines.append(("open" not in states, f"  {command}  # {format.name}, {progress}"))
    shown = [line for _, line in sorted(lines)[:_MOST_LISTED]]
    if len(lines) > len(shown):
        shown.append(f"  and {len(lines) - len(shown)} more")
    return "\n".join(shown)
