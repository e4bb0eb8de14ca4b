"""Where things go that must leave a working tree, and that git cannot or should not store."""

import shutil
import tempfile
import time
from pathlib import Path

from ralph.system import files
from ralph.system.git import Git

_NAME = "ralph/moved-aside"


def folder_of(git: Git) -> Path:
    """All worktrees share it, so it outlasts them. ralph never deletes anything in it."""
    return (git.common_dir / _NAME).resolve()


def keep_in(git: Git, folder: Path) -> None:
    """For a repository that is itself thrown away, such as a cluster worker's."""
    folder.mkdir(parents=True, exist_ok=True)
    link = git.common_dir / _NAME
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(folder)


def new_place(git: Git, name: str) -> Path:
    folder_of(git).mkdir(parents=True, exist_ok=True)
    place = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=folder_of(git)), name)
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def move_in(git: Git, source: Path, name: str) -> Path:
    """Returns where it is now. If that fails, as on another disk that is full, it stays where it was."""
    place = new_place(git, name)
    try:
        shutil.move(source, place)
    except OSError:
        if source.is_file():  # of a folder, the copy may be all that is left
            files.remove(place)
        raise
    return place
