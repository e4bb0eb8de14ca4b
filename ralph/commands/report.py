"""`ralph report`, and the report that every run leaves."""

from pathlib import Path

from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.project import status
from ralph.project.locations import Project


def make_report(project: Project, output: Path | None = None) -> Path:
    """Write the report, by default beside the journal, and return its path."""
    from ralph.views.report.page import write_report  # see warm_up.py

    return write_report(status.load(project), project.secrets, output)


def leave_report(project: Project) -> Path | None:
    """Write the report at the end of a run. If that fails, as on a full disk, the run's result stands."""
    try:
        return make_report(project)
    except (RalphError, OSError, Halt):
        return None
