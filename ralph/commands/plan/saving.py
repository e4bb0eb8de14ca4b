"""Putting a PRD in its place without losing the one that was there."""

import contextlib
import shlex
from dataclasses import replace
from datetime import date
from pathlib import Path

from ralph.commands.plan.draft import drafted
from ralph.model.errors import RalphError
from ralph.model.text import numbered
from ralph.project.archive import archive_feature
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.prd.file import Prd, load_prd
from ralph.system import files
from ralph.views.console import say


def owning(project: Project, command: str) -> contextlib.AbstractContextManager[None]:
    return CheckoutLock(project.state_dir).held(command) if project.repository else contextlib.nullcontext()


def current(project: Project) -> Prd | None:
    """The PRD that is in place, if there is one that can be read."""
    try:
        return load_prd(project.prd_path)
    except RalphError:
        return None


def with_source(prd: Prd, project: Project, source: Path | None) -> Prd:
    """Name the file that the PRD came from, which `ralph run` then commits along with it."""
    if source is None or not source.is_relative_to(project.root) or source == project.prd_path:
        return prd
    header = {key: value for key, value in prd.document.items() if key != "userStories"}
    return drafted(header | {"source": project.name(source), "userStories": prd.document["userStories"]})


def on_new_branch(prd: Prd, project: Project) -> Prd:
    """A branch that exists belongs to other work, and has another PRD."""
    taken = project.git.refs("refs/heads/") if project.repository else {}
    name = next(name for name in numbered(prd.branch_name or "") if f"refs/heads/{name}" not in taken)
    return prd if name == prd.branch_name else drafted(prd.document | {"branchName": name})


def begin_feature(project: Project, prd: Prd) -> None:
    if old := current(project):
        say(f"Archived the previous feature in {project.name(archive_feature(project, old))}/")
        files.write(project.prd_path, prd.data)
    else:
        replace_file(project, prd)


def replace_file(project: Project, prd: Prd) -> None:
    """Write the PRD, and keep a copy of whatever file it replaces."""
    path = project.prd_path
    if (old := files.read(path)) and old != prd.data:
        copy = unused(project.archive_dir / "replaced" / f"{date.today()}-{path.name}")
        if project.repository and project.git.ignored([project.name(path)]):
            files.write(copy.with_name(".gitignore"), b"*\n")
        files.write(copy, old)
        say(f"Kept the previous {path.name} as {project.name(copy)}")
    files.write(path, prd.data)


def unused(path: Path) -> Path:
    return next(other for stem in numbered(path.stem) if not (other := path.with_stem(stem)).exists())


def run_command(project: Project) -> str:
    """The command that runs the PRD just written."""
    with contextlib.suppress(RalphError):
        if replace(project, named_prd=None).prd_path == project.prd_path:
            return "ralph run"
    return shlex.join(["ralph", "run", "--prd", project.name(project.prd_path)])
