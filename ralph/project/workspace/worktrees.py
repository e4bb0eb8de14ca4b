"""ralph's own worktrees. They lie outside the project, where its tools do not stumble over them."""

import contextlib
import hashlib
import shutil
import threading
from pathlib import Path

from ralph.system import files
from ralph.system.git import Git, checkouts

_lock = threading.Lock()  # git stumbles over a worktree that is half made


def folder_of(git: Git) -> Path:
    digest = hashlib.sha256(bytes(git.git_dir)).hexdigest()[:12]
    return files.cache_dir() / "worktrees" / digest


def add(git: Git, name: str, commit: str, branch: str | None = None) -> Git:
    """A fresh worktree at the commit, or with the branch checked out."""
    return add_at(git, folder_of(git) / name, commit, branch)


def add_at(git: Git, path: Path, commit: str, branch: str | None = None) -> Git:
    with _lock:
        path.parent.mkdir(parents=True, exist_ok=True)
        if branch:
            checkouts.add_worktree(git, path, branch)
        else:
            checkouts.add_detached_worktree(git, path, commit)
    worktree = Git.find(path)
    assert worktree
    checkouts.init_submodules(worktree)
    return worktree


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
    for path in list(folder_of(git).glob("*")):
        remove(git, path)


def remove(git: Git, path: Path) -> None:
    files.remove(path)
    checkouts.forget_worktree(git, path)
    with contextlib.suppress(OSError):
        path.parent.rmdir()
