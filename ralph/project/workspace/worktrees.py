"""ralph's own worktrees. They lie outside the project, where its tools do not stumble over them."""

import contextlib
import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.project.workspace import attic, other_repositories
from ralph.system import files
from ralph.system.cancel import Cancel
from ralph.system.git import Git, checkouts, submodules

_lock = threading.Lock()  # git stumbles over a worktree that is half made
_submodules_lock = threading.Lock()  # fetching one writes to the config that all worktrees share


def folder_of(git: Git) -> Path:
    digest = hashlib.sha256(bytes(git.git_dir)).hexdigest()[:12]
    return files.cache_dir() / "worktrees" / digest


def add(git: Git, name: str, commit: str, branch: str | None = None) -> Git:
    """A fresh worktree at the commit, or with the branch checked out."""
    return add_at(git, folder_of(git) / name, commit, branch)


def add_at(git: Git, path: Path, commit: str, branch: str | None = None) -> Git:
    worktree = _add_without_submodules(git, path, commit, branch)
    with _submodules_lock:
        _fetch_submodules(git, worktree)
    return worktree


def _add_without_submodules(git: Git, path: Path, commit: str, branch: str | None) -> Git:
    with _lock:
        path.parent.mkdir(parents=True, exist_ok=True)
        if branch:
            checkouts.add_worktree(git, path, branch)
        else:
            checkouts.add_detached_worktree(git, path, commit)
    worktree = Git.find(path)
    assert worktree
    return worktree


def try_submodules(git: Git) -> list[str]:
    """Raises RalphError if a worktree could not have this checkout's submodules. Returns warnings."""
    commit = git.resolve("HEAD")
    if not (commit and submodules.declared(git)):
        return []
    path = folder_of(git) / "trial"
    try:
        empty = _fetch_submodules(git, _add_without_submodules(git, path, commit, None))
    finally:
        remove(git, path)
    return [f"The submodule {name} cannot be fetched, so it stays empty, as it is here." for name in empty]


def _fetch_submodules(git: Git, worktree: Git) -> list[str]:
    """Returns those that cannot be fetched, but that the checkout does without too."""
    problems = checkouts.init_submodules(worktree)
    for name, problem in problems.items():
        if checkouts.repository_at(git.root / name):
            raise RalphError(
                f"The submodule {name} cannot be fetched, and each worktree needs its own copy. Mend its "
                "address or your access, or push the commit that it is at. Or work in this checkout, without "
                f"--jobs, --worktree or --clean.\n{problem}"
            )
    return list(problems)


def copy_files(source: Git, target: Path, patterns: list[str]) -> list[str]:
    """Copy the files of `workspace.copy`, and name them. Links would end up in commits."""
    found = [path for pattern in patterns for path in source.root.glob(pattern.strip("/"))]
    names = []
    for path in found:
        name = str(path.relative_to(source.root))
        if path.is_dir():
            shutil.copytree(path, target / name, symlinks=True, dirs_exist_ok=True)
            names.append(name + "/")
        elif not (target / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target / name)
            names.append(name)
    return names


def remove_all(git: Git) -> None:
    """Side by side, as each may hold many installed files."""
    with ThreadPoolExecutor(initializer=Cancel.current().make_current) as threads:
        list(threads.map(partial(remove, git), list(folder_of(git).glob("*"))))


def remove(git: Git, path: Path) -> None:
    with _lock:
        for inner in checkouts.worktrees_within(git, path):
            _rescue(git, inner)
    files.remove(path)
    with _lock:
        checkouts.forget_worktree(git, path)
    with contextlib.suppress(OSError):
        path.parent.rmdir()


def _rescue(git: Git, path: Path) -> None:
    """An agent's worktree inside one of ralph's goes with it, unless it holds work."""
    if path.exists() and other_repositories.examine(path).holds_work:
        checkouts.repair_worktree(git, attic.move_in(git, path, path.name))
    else:
        checkouts.forget_worktree(git, path)
