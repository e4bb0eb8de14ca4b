"""Working trees: taking snapshots of them, swapping files in them, and keeping git's own files safe."""

from ralph.workspace.tree import Workspace
from ralph.workspace.watch import read_only

__all__ = ["Workspace", "read_only"]
