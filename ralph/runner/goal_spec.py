"""What has to be known of a goal before its run can be opened."""

from dataclasses import dataclass
from pathlib import Path

from ralph.project.locations import Project
from ralph.project.runner_files import RunnerFiles


@dataclass(frozen=True)
class GoalSpec:
    project: Project
    feature: str
    """The journal's name for the runs that continue each other."""
    branch: str
    own: RunnerFiles
    file: Path
    """What the goal is read from: the PRD, or a loop's prompt."""
    prd_path: Path | None
    """The PRD, if the run keeps one."""
