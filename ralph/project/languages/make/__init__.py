"""Make. It has no source or tests of its own: its targets start the tools of other languages."""

import re

from ralph.project.languages.base import CheckSettings, Commands, FileKinds, Language, TestRunner, ToolOutput
from ralph.project.languages.make import detection
from ralph.project.languages.make.commands import follow_make
from ralph.project.languages.make.probe import MakeProbe
from ralph.project.languages.support.detecting import Folder, Part
from ralph.project.languages.support.following import CommandTrace

_ANY_MAKEFILE = re.compile(r"(?i:makefile|\.mk)$")


def _shadows(trace: CommandTrace, new_files: set[str]) -> set[str]:
    """A new makefile may be read in place of the old one, and a file named like a target stands for it."""
    if not any(_ANY_MAKEFILE.search(path) for path in trace.executed):
        return set()
    targets = set()
    for command in trace.commands:
        if command.startswith("make "):
            targets.update(command.split())
    return {path for path in new_files if _ANY_MAKEFILE.search(path) or path in targets}


class Make(Language):
    files = FileKinds(detected_from=("GNUmakefile", "Makefile", "makefile", "?*.mk"))
    commands = Commands(
        followers={"make": follow_make, "gmake": follow_make},
        task_runners=("make",),
        usual_programs=("make",),
    )
    test_runners = (TestRunner(probe=MakeProbe),)
    output = ToolOutput(
        failed_tasks=(r"g?make(\[\d+\])?: \*\*\* ",),
        summaries=(r"make(\[\d+\])?: (Entering|Leaving)",),
        volatile=(r"(?<=Makefile)((:\d+)+|\(\d+,\d+\))",),  # the line number in "Makefile:12"
    )
    settings = CheckSettings(
        task_files=("*Makefile", "*makefile", "*.mk"),
        recipes=(_ANY_MAKEFILE,),
        shadows=_shadows,
    )

    def tasks(self, folder: Folder) -> list[str]:
        return detection.targets(folder)

    def revise(self, root: Folder, parts: list[Part]) -> list[Part]:
        return detection.with_targets(root, parts)


LANGUAGE = Make()
