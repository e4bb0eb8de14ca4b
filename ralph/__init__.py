"""Run coding agents through a PRD, and believe only what the checks prove.

The names in `__all__` are the Python API (docs/python.md). All else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ralph.model import windows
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

# Importing all of these takes most of a second, which `ralph --help`, completion and the browser's driver
# would pay too, as they import this package. So each name is imported when it is first used.
_MODULE_OF = {
    "Candidate": "ralph.verify.environment",
    "Event": "ralph.model.events",
    "Prd": "ralph.project.prd.file",
    "RalphError": "ralph.model.errors",
    "RunResult": "ralph.commands.api",
    "Story": "ralph.model.story",
    "StoryResult": "ralph.commands.api",
    "Usage": "ralph.model.verdict",
    "Verdict": "ralph.model.verdict",
    "load_prd": "ralph.project.prd.file",
    "run": "ralph.commands.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ralph' has no attribute {name!r}")
    if windows.is_native() and name != "RalphError":
        raise import_module(_MODULE_OF["RalphError"]).RalphError(windows.REFUSAL)
    return getattr(import_module(_MODULE_OF[name]), name)
