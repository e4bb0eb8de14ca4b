"""What a person has not committed. That is less than all that `git status` lists."""

from ralph.project import file_kinds
from ralph.project.workspace import other_repositories, virtual_envs
from ralph.project.workspace.ignored import is_within
from ralph.project.workspace.spelling import Spelling
from ralph.system.git import Git, Status, checkouts, conversions, submodules


def uncommitted(git: Git) -> list[str]:
    """The paths that a run would mistake for a story's work, or that its checks would wrongly rest on."""
    status = git.status(as_configured=True)
    spelling = Spelling(git, git)
    spelling.accept(status)
    spelling.correct(status)
    repositories = [name for name in status.untracked if name.endswith("/") and _is_unfinished(git, name)]
    dirty = [name for name in status.submodules if _is_dirty(git, name)]
    return sorted({*edited_files(git, status), *new_files(git, status), *repositories, *dirty})


def edited_files(git: Git, status: Status) -> set[str]:
    return {*status.staged, *(set(status.changed) - conversions.unedited(git, status.modified))}


def new_files(git: Git, status: Status) -> list[str]:
    """Other than dependencies, caches and virtual environments."""
    environments = virtual_envs.among(git, status.untracked + status.ignored)
    return [
        name
        for name in status.untracked
        if not (name.endswith("/") or file_kinds.is_never_committed(name) or is_within(name, environments))
    ]


def _is_unfinished(git: Git, folder: str) -> bool:
    """A worktree or an untouched clone is in nobody's way. Any other may be left over from a story."""
    if file_kinds.is_never_committed(folder):
        return False
    other = other_repositories.examine(git.root / folder)
    return other.holds_work and not other.is_worktree


def _is_dirty(git: Git, path: str) -> bool:
    """Of new files only source counts, as the checks leave their output in a submodule."""
    submodule = checkouts.repository_at(git.root / path)
    if submodule is None:
        return True
    status = submodule.status(as_configured=True)
    if status.head != submodules.pinned(git, path) or edited_files(submodule, status):
        return True
    new = [name for name in new_files(submodule, status) if not file_kinds.is_built(name)]
    if any(file_kinds.is_source(name) for name in new):
        return True
    return any(_is_dirty(submodule, inner) for inner in status.submodules)
