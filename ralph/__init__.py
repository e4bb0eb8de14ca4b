"""Run coding agents through a PRD, and believe only what the checks prove.

The names in `__all__` are the Python API (docs/python.md). All else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ralph.model.version import VERSION

if TYPE_CHECKING:
    from ralph.commands.api import RunResult, StoryResult, run
    from ralph.model.errors import RalphError
    from ralph.model.events import Event
    from ralph.model.story import Story
    from ralph.model.verdict import Usage, Verdict
    from ralph.project.prd.file import Prd, load_prd
    from ralph.verify.environment import Candidate

__version__ = VERSION
__all__ = [
    "Candidate",
    "Event",
    "Prd",
    "RalphError",
    "RunResult",
    "Story",
    "StoryResult",
    "Usage",
    "Verdict",
    "__version__",
    "load_prd",
    "run",
]
_HOMES = (
    "model.errors",
    "model.verdict",
    "model.events",
    "model.story",
    "project.prd.file",
    "verify.environment",
    "commands.api",
)


def __getattr__(name: str) -> object:
    """Each name is imported when it is first used, so that the command line starts quickly."""
    for home in _HOMES if name in __all__ else ():
        if value := getattr(import_module(f"ralph.{home}"), name, None):
            return value
    raise AttributeError(f"module 'ralph' has no attribute {name!r}")
