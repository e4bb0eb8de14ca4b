"""Run coding agents through a PRD, and believe only what the checks prove.

The names in `__all__` are the Python API (docs/python.md). All else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ralph.api import RunResult, StoryResult, run
    from ralph.errors import RalphError
    from ralph.events import Event
    from ralph.prd.file import Prd, load_prd
    from ralph.prd.story import Story
    from ralph.site import Candidate
    from ralph.verdict import Usage, Verdict

__version__ = "0.1.0"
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
_HOMES = ("errors", "verdict", "events", "prd.story", "prd.file", "site", "api")


def __getattr__(name: str) -> object:
    """Each name is imported when it is first used, so that the command line starts quickly."""
    for home in _HOMES if name in __all__ else ():
        if value := getattr(import_module(f"ralph.{home}"), name, None):
            return value
    raise AttributeError(f"module 'ralph' has no attribute {name!r}")
