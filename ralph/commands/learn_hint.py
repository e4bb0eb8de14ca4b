"""What other commands say of the scripts that ralph leaves out, and of `ralph init --learn`."""

import posixpath

from ralph.model.text import listed, one_line
from ralph.project.left_out import unread_files, unused_tasks
from ralph.project.locations import Project
from ralph.project.toolchain import Toolchain

POINTER = "`ralph init --learn` has your agent find the project's real checks, and tries them."
_MOST_TASKS = 30


def left_out(project: Project) -> list[str]:
    """A line for the scripts and one for the CI files, if there are any."""
    lines = []
    if tasks := unused_tasks(project.root, Toolchain.of_project(project)):
        lines.append(f"Left out: {listed([f'`{one_line(task)}`' for task in tasks], _MOST_TASKS)}.")
    if names := unread_files(project.root):
        places = dict.fromkeys(posixpath.dirname(name) or name for name in names)
        lines.append(f"Not read: {one_line(listed(list(places)))}.")
    return lines
