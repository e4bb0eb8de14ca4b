"""What a run keeps on disk while it lasts, so that the next one can tell what to trust after a crash.

It is stored as hold.json, and a later release must read it: add fields with defaults, and rename no key.
"""

import contextlib
import json
import math
from pathlib import Path

import psutil
from pydantic import Field

from ralph.model import feature_key
from ralph.model.base import Model
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.git_config_guard import GitFile
from ralph.system import files, reaper

_FILE = "hold.json"


class Position(Model):
    """A state of the branch that the runner vouches for."""

    commit: str | None
    tree: str
    untracked: dict[str, str | None] = {}
    """The runner's files that git does not hold, by absolute path, as `as_text` gives them."""
    events: list[str] = []
    """The journal's lines that go with arriving here."""


class Checkpoint(Model):
    runner: int
    """The number that marks the run's processes."""
    feature: str
    branch: str | None
    in_checkout: bool
    """False with --worktree."""
    own: RunnerFiles
    prd_path: str | None
    protect: list[str]
    git_files: dict[str, GitFile] = Field(validation_alias="fence", serialization_alias="fence")
    ignored_before: list[str] = Field(validation_alias="private", serialization_alias="private")
    other_branches: dict[str, str] | None = None
    """Commits by ref. None if the run was of a release whose agents left no mark in the reflogs."""
    at: Position
    next: Position | None = None
    """Set just before the branch moves. After a crash, git tells whether `at` or this is the true one."""

    @property
    def prompt_file(self) -> str | None:
        """The file that `ralph loop` was given. None after `ralph run`."""
        return None if self.prd_path else feature_key.prompt_file(self.feature)


def as_text(data: bytes | None) -> str | None:
    """Latin-1 keeps any bytes in JSON."""
    return None if data is None else data.decode("latin-1")


def as_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")


def write(state_dir: Path, checkpoint: Checkpoint) -> None:
    files.write(state_dir / _FILE, json.dumps(checkpoint.model_dump()).encode())
    reaper.tell_watcher(_stamp(state_dir, checkpoint.runner))


def read(state_dir: Path) -> Checkpoint | None:
    with contextlib.suppress(ValueError):
        return Checkpoint.model_validate(json.loads(files.read(state_dir / _FILE) or b""))
    return None


def remove(state_dir: Path) -> None:
    for path in (state_dir / _FILE, *state_dir.glob("died-*")):
        files.remove(path)


def leave_behind(state_dir: Path) -> None:
    """The run ends without having cleaned up. From now on, changes are a person's."""
    with contextlib.suppress(OSError):
        _stamp(state_dir, reaper.RUNNER).touch()


def time_of_death(state_dir: Path, checkpoint: Checkpoint) -> float:
    """When the last of the crashed run's processes was gone. Whatever changed later, a person changed."""
    with contextlib.suppress(FileNotFoundError):
        return _stamp(state_dir, checkpoint.runner).stat().st_ctime
    booted = psutil.boot_time()
    if files.changed_since(state_dir / _FILE, booted):
        return math.inf  # the watcher was killed too, so the agent may have lived on until now
    return booted


def _stamp(state_dir: Path, runner: int) -> Path:
    """The file that the watcher touches once it has ended a dead runner's processes."""
    return state_dir / f"died-{runner}"
