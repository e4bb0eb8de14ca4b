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


def locked(project: Project, command: str) -> contextlib.AbstractContextManager[None]:
    """Holds the checkout's lock for this command. Outside a repository there is none."""
    if project.repository is None:
        return contextlib.nullcontext()
    return CheckoutLock(project.state_dir).held(command)


def writing_to(project: Project, output: Path | None) -> Project:
    """The project with the file of --output as its PRD, if that was given."""
    if output is None:
        return project
    return replace(project, named_prd=output.resolve())


def current_prd(project: Project) -> Prd | None:
    """The PRD that is in place, if there is one that can be read."""
    try:
        return load_prd(project.prd_path)
    except RalphError:
        return None


def with_source(prd: Prd, project: Project, source: Path) -> Prd:
    """The PRD, naming the file that it came from. `ralph run` commits that file along with it."""
    source = source.resolve()
    if not source.is_relative_to(project.root) or source == project.prd_path:
        return prd
    header = {key: value for key, value in prd.document.items() if key != "userStories"}
    return drafted(header | {"source": project.name(source), "userStories": prd.document["userStories"]})


def on_new_branch(prd: Prd, project: Project) -> Prd:
    """The PRD, with a number added to its branch if that exists: it belongs to other work."""
    taken = project.git.refs("refs/heads/") if project.repository else {}
    name = next(name for name in numbered(prd.branch_name or "") if f"refs/heads/{name}" not in taken)
    if name == prd.branch_name:
        return prd
    return drafted(prd.document | {"branchName": name})


def begin_feature(project: Project, prd: Prd) -> None:
    """Write the PRD, and archive the feature that was in its place."""
    old = current_prd(project)
    if old is None:
        replace_file(project, prd)
        return
    folder = archive_feature(project, old)
    say(f"Archived the previous feature in {project.name(folder)}/")
    files.write(project.prd_path, prd.data)


def replace_file(project: Project, prd: Prd) -> None:
    """Write the PRD, and keep a copy of whatever file it replaces."""
    path = project.prd_path
    old = files.read(path)
    if old and old != prd.data:
        copy = unused_path(project.archive_dir / "replaced" / f"{date.today()}-{path.name}")
        if project.repository and project.git.ignored([project.name(path)]):
            files.write(copy.with_name(".gitignore"), b"*\n")  # an ignored file's copy stays out of git too
        files.write(copy, old)
        say(f"Kept the previous {path.name} as {project.name(copy)}")
    files.write(path, prd.data)


def unused_path(path: Path) -> Path:
    """The path, or if that exists the first of NAME-2, NAME-3 and so on that does not."""
    candidates = (path.with_stem(stem) for stem in numbered(path.stem))
    return next(candidate for candidate in candidates if not candidate.exists())


def run_command(project: Project) -> str:
    """The command that runs the PRD just written."""
    with contextlib.suppress(RalphError):  # there are several PRDs, so this one has to be named
        if replace(project, named_prd=None).prd_path == project.prd_path:
            return "ralph run"
    return shlex.join(["ralph", "run", "--prd", project.name(project.prd_path)])
