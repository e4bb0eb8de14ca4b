"""What a run keeps on disk while it lasts, so that the next one can tell what to trust after a crash."""

import contextlib
import json
import math
from pathlib import Path

import psutil

from ralph.model.base import Model
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.git_config_guard import Frozen
from ralph.system import files, reaper


class Position(Model):
    """A state that the runner vouches for."""

    commit: str | None
    tree: str
    untracked: dict[str, str | None] = {}
    """The runner's files that git does not hold, by absolute path. Latin-1 keeps any bytes."""
    events: list[str] = []
    """The journal's lines that go with arriving here."""


class Checkpoint(Model):
    runner: int
    feature: str
    branch: str | None
    in_checkout: bool
    own: RunnerFiles
    prd_path: str | None
    protect: list[str]
    fence: Frozen
    private: list[str]
    at: Position
    next: Position | None = None
    """Where the branch is about to move. If it did, this is where the run was."""


def write(state_dir: Path, hold: Checkpoint) -> None:
    files.write(state_dir / "hold.json", json.dumps(hold.model_dump()).encode())
    reaper.tell_watcher(_stamp(state_dir, hold.runner))


def read(state_dir: Path) -> Checkpoint | None:
    with contextlib.suppress(ValueError):
        return Checkpoint.model_validate(json.loads(files.read(state_dir / "hold.json") or b""))
    return None


def release(state_dir: Path) -> None:
    for path in (state_dir / "hold.json", *state_dir.glob("died-*")):
        files.remove(path)


def time_of_death(state_dir: Path, hold: Checkpoint) -> float:
    """When the last of the crashed run's processes was gone. Whatever changed later, a person changed."""
    with contextlib.suppress(FileNotFoundError):
        return _stamp(state_dir, hold.runner).stat().st_ctime
    return (
        math.inf if files.changed_since(state_dir / "hold.json", psutil.boot_time()) else psutil.boot_time()
    )


def _stamp(state_dir: Path, runner: int) -> Path:
    return state_dir / f"died-{runner}"
