"""What a run tells `ralph check` about the attempt in a workspace. The run never reads it back."""

import contextlib
import fcntl
import json
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph.model.base import Model
from ralph.system import files
from ralph.system.git import Git
from ralph.verify.environment import Environment
from ralph.verify.job import Job

RALPH = shlex.join([sys.executable, "-P", "-m", "ralph"])
"""How to start this very ralph, which may not be on the agent's PATH."""


class RunningAttempt(Model):
    job: Job
    not_work: list[str]
    """The untracked files and folders that were there before the agent, or that the checks built."""
    overlooked: list[str]
    check_output: list[str]
    installed: str | None
    has_verifiers: bool
    output: str
    """A folder for logs and screenshots, which the agent may write and read."""


@contextlib.contextmanager
def announced(job: Job, environment: Environment) -> Iterator[Path]:
    """For as long as the agent works. Gives the `output` folder.

    The file is locked meanwhile, so one that a killed run has left behind is known for what it is.
    """
    workspace, output = environment.workspace, Path(tempfile.mkdtemp(prefix="ralph-check-"))
    attempt = RunningAttempt(
        job=job.model_copy(update={"prompt": "", "analysis": None, "templates": {}}),
        not_work=sorted(workspace.files.ignored.not_work),
        overlooked=sorted(workspace.files.overlooked),
        check_output=sorted(workspace.check_output),
        installed=environment.installed.tree,
        has_verifiers=bool(environment.verifiers),
        output=str(output),
    )
    path = _file(workspace.git)
    try:
        files.write(path, json.dumps(attempt.model_dump()).encode())
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield output
    finally:
        files.remove(path)
        with contextlib.suppress(OSError):
            output.rmdir()


def running_in(git: Git) -> RunningAttempt | None:
    with contextlib.suppress(FileNotFoundError), _file(git).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return RunningAttempt.model_validate(json.load(file))
    return None


def _file(git: Git) -> Path:
    return git.git_dir / "ralph" / "attempt.json"
