"""What `ralph status`, `ralph log`, the report and the pull request are made from."""

from dataclasses import dataclass
from pathlib import Path

from ralph.model.state import RunState
from ralph.project.prd.file import Prd
from ralph.system.git import Git


@dataclass(frozen=True)
class Overview:
    state: RunState
    prd: Prd | None = None
    """None for a loop, and if the run's PRD can no longer be read."""
    home: Path | None = None
    """The journal's folder. None outside a repository."""
    running: bool = False
    next: str | None = None
    """The id of the story that a run would take next."""
    git: Git | None = None
    outdated: bool = False
    """The latest run ended as done, but stories have been added or reopened since."""
    unverified_tip: str | None = None
    """Where the run's branch is, if it has moved on from the commit that the latest run verified."""

    @property
    def title(self) -> str:
        if self.prd and self.prd.project:
            return self.prd.project
        if self.state.started and self.state.started.title:
            return self.state.started.title
        return "Stories"
