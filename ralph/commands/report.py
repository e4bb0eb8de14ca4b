"""`ralph report`, and the report that every run leaves."""

import threading
from pathlib import Path

from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.project import status
from ralph.project.locations import Project
from ralph.views.report.page import compile_templates, write_report

_SECONDS_TO_START = 1


def make_report(project: Project, output: Path | None = None) -> Path:
    """Write the report, by default beside the journal, and return its path."""
    return write_report(status.load(project), project.secrets, output)


def prepare_report() -> None:
    """Get ready for `leave_report` in the background, once the run has got as far as waiting for others."""
    timer = threading.Timer(_SECONDS_TO_START, compile_templates)
    timer.daemon = True
    timer.start()


def leave_report(project: Project) -> Path | None:
    """Write the report at the end of a run. If that fails, as on a full disk, the run's result stands."""
    try:
        return make_report(project)
    except (RalphError, OSError, Halt):
        return None
