"""Gets Node's test runners to run every test and report on each, by preloading probe.cjs into Node."""

import json
from collections.abc import Mapping
from pathlib import Path

from ralph.project.languages.node.failures import failure_in
from ralph.project.languages.support.failures import Failure, FailureSite
from ralph.project.languages.support.reading import text_of
from ralph.project.languages.support.reports import Probe, ProbedRun, Report, ReportedTest, from_root
from ralph.system.bounded import start_of

_LONGEST_REPORT = 16 << 20
_SCRIPT = Path(__file__).with_name("probe.cjs")


class NodeProbe(Probe):
    refusals = ("Cannot find module", "Failed to load", "resource:")  # a Node that may not read the script

    def __init__(self, run: ProbedRun) -> None:
        self._run = run
        script = run.scratch / _SCRIPT.name
        script.write_bytes(_SCRIPT.read_bytes())
        preload = f"--require {json.dumps(str(script), ensure_ascii=False)}"
        self.variables: Mapping[str, str] = {"NODE_OPTIONS": preload}
        settings = {
            "preload": preload,
            "wantsReports": run.wants_reports,
            "tasks": sorted(run.trace.workspace_scripts),
            "only": run.narrowing and [str(run.root / file) for file in run.narrowing.files],
            "testsOnly": run.narrowing and run.narrowing.tests_only,
            "isForALinter": run.narrowing and run.narrowing.is_for_a_linter,
        }
        (run.scratch / "settings.json").write_text(json.dumps(settings))

    def reports(self, output: str) -> list[Report]:
        reports = []
        for path in sorted(self._run.scratch.glob("*.report")):
            try:
                reports.append(self._read(path))
            except (ValueError, TypeError, RecursionError):  # it was cut short by a kill
                continue
        return reports

    def ended(self) -> list[str]:
        return text_of(self._run.scratch / "ended").splitlines()

    def _read(self, path: Path) -> Report:
        root, report = self._run.root, []
        for absolute, name, outcome, error in json.loads(start_of(path, _LONGEST_REPORT) or b""):
            file, failure = from_root(Path(absolute), root), Failure()
            if outcome in ("failed", "broken"):
                failure = failure_in(error, FailureSite(root, file, is_loading=outcome == "broken"))
            report.append(ReportedTest(file, name.replace(f"{root}/", ""), outcome, failure))
        return report
