"""Gets make to go on with the targets that do not depend on one that has failed."""

from collections.abc import Mapping

from ralph.project.languages.support.reports import Probe, ProbedRun, Report


class MakeProbe(Probe):
    refusals = ()

    def __init__(self, run: ProbedRun) -> None:
        starts_make = any(word.endswith("make") for line in run.trace.commands for word in line.split())
        self.variables: Mapping[str, str] = {"MAKEFLAGS": "-k"} if starts_make else {}

    def reports(self, output: str) -> list[Report]:
        return []
