"""When a new feature begins, the last one's PRD and progress move to archive/DATE-NAME/. Nothing commits."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.text import numbered, safe_name, slug
from ralph.project import progress
from ralph.project.locations import Project
from ralph.project.prd.features import has_begun, same_feature
from ralph.project.prd.file import Prd, parse_prd
from ralph.system import files
from ralph.system.git import history

_MOST_VERSIONS = 50


def archive_feature(project: Project, old: Prd) -> Path:
    """Archive `old` with the files beside it, and start a progress.txt that holds only the patterns.

    The folder gets its name last, and each step can be repeated, so the next call finishes a killed one.
    """
    name = _name_of(old)
    draft = project.archive_dir / f".unfinished-{name}"
    moving = [project.steps_path, project.evidence_path, *progress.rotated_files(project.archive_dir)]
    files.write(draft / project.prd_path.name, old.data)
    _keep_ignored(project, draft, [project.prd_path, project.progress_path, *moving])
    _move_progress(project.progress_path, draft / project.progress_path.name)
    for path in moving:
        if path.exists() and not (draft / path.name).exists():
            path.rename(draft / path.name)
    folder = draft.rename(_unused_folder(project, name))
    if project.repository:
        files.remove(_copy_path(project))
    return folder


def _unused_folder(project: Project, name: str) -> Path:
    folders = (project.archive_dir / each for each in numbered(f"{date.today()}-{name}"))
    return next(folder for folder in folders if not folder.exists())


def archive_if_replaced(project: Project, prd: Prd) -> Path | None:
    """Archive the feature whose PRD the user replaced with `prd`, if any. Call it before `remember`."""
    last_run = _parsed(files.read(_copy_path(project)), project)
    if last_run and same_feature(last_run, prd):
        return None
    old = _predecessor(project, prd, last_run)
    return archive_feature(project, old) if old else None


def remember(project: Project, prd: Prd) -> None:
    """Keep a copy of the PRD that is being run, as git may have none when the user replaces it."""
    files.write(_copy_path(project), prd.data)


def _predecessor(project: Project, prd: Prd, last_run: Prd | None) -> Prd | None:
    """The feature that `prd` took the place of, unless it has been archived or `prd` is under way."""
    is_ignored = bool(_ignored(project, [project.prd_path]))
    if not is_ignored:
        versions = _committed_versions(project)
        if latest := next(versions, None):
            return _predecessor_in_history(project, prd, chain([latest], versions))
        # A tracked PRD that was last run on another branch is safe there, and so is its progress.
        if not project.progress_path.exists():
            return None
    if last_run is None or any(last_run.data == other.data for other in _archived(project)):
        return None
    return last_run


def _predecessor_in_history(project: Project, prd: Prd, versions: Iterable[Prd]) -> Prd | None:
    """Goes back through the versions, newest first, until one is of another feature."""
    newer = prd
    for version in versions:
        if not same_feature(version, newer):
            is_archived = any(same_feature(version, other) for other in _archived(project))
            return None if is_archived else version
        if has_begun(newer) or has_begun(version):
            return None  # progress.txt already belongs to this feature
        newer = version
    return None


def _committed_versions(project: Project) -> Iterator[Prd]:
    """The PRD in the history of this branch, newest first."""
    if not project.prd_path.is_relative_to(project.root):
        return
    name = project.name(project.prd_path)
    for commit in history.commits_touching(project.git, "HEAD", name, _MOST_VERSIONS):
        if version := _parsed(project.git.read(commit, name), project):
            yield version


def _archived(project: Project) -> Iterator[Prd]:
    for folder in sorted(project.archive_dir.glob("[!.]*"), reverse=True):
        if prd := _parsed(files.read(folder / project.prd_path.name), project):
            yield prd


def _parsed(data: bytes | None, project: Project) -> Prd | None:
    try:
        return parse_prd(data, project.prd_path) if data else None
    except RalphError:
        return None


def _move_progress(path: Path, archived: Path) -> None:
    data = files.read(path)
    if data is None:
        return
    if not archived.exists():
        files.write(archived, data)
    if data == files.read(archived):  # if not, a call that was killed has started the new file already
        files.write(path, progress.carried_over(data))


def _keep_ignored(project: Project, folder: Path, paths: list[Path]) -> None:
    """What the user keeps out of git must not get in by way of the archive."""
    ignored = _ignored(project, paths)
    if ignored and not (folder / ".gitignore").exists():
        names = [".gitignore", *(Path(name).name for name in ignored)]
        files.write(folder / ".gitignore", "".join(f"/{name}\n" for name in names).encode())


def _ignored(project: Project, paths: list[Path]) -> list[str]:
    if project.repository is None:
        return []
    return project.git.ignored([project.name(path) for path in paths])


def _name_of(prd: Prd) -> str:
    branch = (prd.branch_name or "").removeprefix("ralph/")
    for text in (branch, prd.project, prd.stories[0].title):
        if name := slug(text):
            return name
    return "feature"


def _copy_path(project: Project) -> Path:
    """Where `remember` keeps its copy."""
    return project.state_dir / "last-prd" / safe_name(project.name(project.prd_path))
