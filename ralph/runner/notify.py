"""The `notify` command, which gets a JSON summary on stdin. Its failure never fails the run."""

import json
from typing import Literal

from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.text import one_line
from ralph.project import status
from ralph.runner.context import Run
from ralph.system.cancel import Cancel, Delayed
from ralph.system.process import Shell

_TIMEOUT = 30
_GRACE = 5
"""Seconds that it still gets once the run is cancelled or its time is up, as that is news too."""


def send(run: Run, why: Literal["finished", "blocked", "step"]) -> None:
    if not run.config.notify:
        return
    try:
        problem = _run_command(run, run.config.notify, why)
    except (RalphError, OSError, Halt) as error:
        problem = str(error)
    if problem:
        run.emit(Notice(level="warning", message=f"The notify command failed: {one_line(problem)}"))


def _run_command(run: Run, command: str, why: str) -> str | None:
    """Returns what went wrong, if anything."""
    finished = run.state.finished
    summary = status.as_json(status.load(run.project))
    summary |= {"event": why, "exitCode": finished.exit_code if finished else None}
    text = json.dumps(run.secrets.mask_all(summary)) + "\n"
    shell = Shell(run.project.root, cancel=Delayed(Cancel.current(), _GRACE), secrets=run.secrets)
    timeout = min(_TIMEOUT, max(_GRACE, run.budget.seconds_left()))
    done = shell.sh(command, stdin=text, timeout=timeout)
    if done.ok:
        return None
    if done.ending == "timeout":
        return "it timed out"
    return f"exit code {done.code}. {done.output}"
