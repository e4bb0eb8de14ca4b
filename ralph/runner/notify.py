"""The `notify` command, which gets a JSON summary on stdin. Its failure never fails the run."""

import json
from typing import Literal

from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.text import one_line
from ralph.project import status
from ralph.runner.context import Run
from ralph.system.process import Shell

_TIMEOUT = 30


def send(run: Run, why: Literal["finished", "blocked", "step"]) -> None:
    if not run.config.notify:
        return
    finished, secrets = run.state.finished, run.secrets
    try:
        summary = status.as_json(status.load(run.project))
        summary |= {"event": why, "exitCode": finished.exit_code if finished else None}
        text = json.dumps(secrets.mask_all(summary)) + "\n"
        done = Shell(run.project.root, secrets=secrets).sh(run.config.notify, stdin=text, timeout=_TIMEOUT)
        if done.ok:
            return
        problem = "it timed out" if done.ending == "timeout" else f"exit code {done.code}. {done.output}"
    except (RalphError, OSError) as error:
        problem = str(error)
    run.emit(Notice(level="warning", message=f"The notify command failed: {one_line(problem)}"))
