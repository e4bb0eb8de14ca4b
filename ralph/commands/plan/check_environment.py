"""What a story's check will find when it runs. The planner cannot try one, so it is told."""

import os
import platform
import shutil
from dataclasses import dataclass

from ralph.model.text import duration
from ralph.project.languages import LANGUAGES, gather
from ralph.project.locations import Project
from ralph.system.process import environment

_USUAL_PROGRAMS = {
    *("curl", "jq"),
    *gather(lambda language: language.commands.tool_names + language.commands.usual_programs),
}
_MOST_OWN_PROGRAMS = 60


@dataclass(frozen=True)
class CheckEnvironment:
    system: str
    time_limit: str
    is_sandboxed: bool
    own_programs: dict[str, list[str]]
    """By their folder in the project. These folders come first on a check's PATH."""
    present: list[str]
    """The other usual programs that are on it."""
    absent: list[str]

    @staticmethod
    def of(project: Project) -> "CheckEnvironment":
        own = _own_programs(project)
        others = sorted(_USUAL_PROGRAMS.difference(*own.values()))
        path = environment().get("PATH", os.defpath)
        present = [name for name in others if shutil.which(name, path=path)]
        return CheckEnvironment(
            system=platform.system().replace("Darwin", "macOS"),
            time_limit=duration(project.config.limits.check_time),
            is_sandboxed=project.config.sandbox.enabled,
            own_programs={folder: names[:_MOST_OWN_PROGRAMS] for folder, names in own.items()},
            present=present,
            absent=[name for name in others if name not in present],
        )


def _own_programs(project: Project) -> dict[str, list[str]]:
    found = {}
    for language in LANGUAGES:
        if language.runtime.program_folders:
            for folder in language.runtime.program_folders(project.root):
                if names := sorted(path.name for path in folder.glob("*") if shutil.which(path)):
                    found[project.name(folder)] = names
    return found
