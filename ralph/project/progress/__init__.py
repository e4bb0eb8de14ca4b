"""progress.txt: codebase patterns on top, then an entry for each story. No line of it is ever lost.

These functions work on bytes, so that a file from elsewhere keeps its encoding and its line endings.
"""

from ralph.project.progress.agent_edits import added_by_agent
from ralph.project.progress.recall import Memory, memory, patterns
from ralph.project.progress.rotation import carried_over, rotate, rotated_files, rotation_path
from ralph.project.progress.writing import ProgressEntry, append

__all__ = [
    "Memory",
    "ProgressEntry",
    "added_by_agent",
    "append",
    "carried_over",
    "memory",
    "patterns",
    "rotate",
    "rotated_files",
    "rotation_path",
]
