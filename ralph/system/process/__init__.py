"""Running other programs: with time-outs, bounded output, and nothing left behind."""

from ralph.system.cancel import Cancel
from ralph.system.process.finished import Finished
from ralph.system.process.shell import Background, Shell, environment

__all__ = ["Background", "Cancel", "Finished", "Shell", "environment"]
