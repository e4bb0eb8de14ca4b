"""Sets up the scripts beside this file for a run of a check, and reads what reporter.cjs has recorded."""

import json
import re
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ralph.model.base import Model
from ralph.model.text import count, listed
from ralph.project.languages.node.failures import failure_in
from ralph.project.languages.support.failures import Failure, FailureSite
from ralph.project.languages.support.reports import (
    Probe,
    ProbedRun,
    Remarks,
    Report,
    ReportedTest,
    TestOutcome,
    from_root,
)
from ralph.system.bounded import start_of

COMMAND = re.compile(r"\bplaywright(@\S+)? test(?!\S)")
TOOL_NAME = "playwright test"
_SCRIPTS = sorted(Path(__file__).parent.glob("*.cjs"))
_LONGEST_REPORT = 64 << 20
_SECONDS_FOR_A_PORT = 1
_SECONDS_FOR_A_SHARED_PORT = 120
_ONE_AT_A_TIME = threading.Lock()
"""A project's web server usually has a fixed port, which all workspaces would want at once."""


class _Test(Model):
    file: Path
    name: str
    outcome: TestOutcome | None = None
    """None if it did not run, or never reached the app."""
    error: str = ""
    is_flaky: bool = False
    attachments: list[Path] = []


class _Recorded(Model):
    """One run of `playwright test`."""

    tests: list[_Test]
    status: str = ""
    """Empty until it has ended."""
    has_errors: bool = False
    """Other than those of its tests."""
    server_failed: bool = False
    taken_address: str = ""
    left_out: list[str] = []
    """The projects whose browser is not installed."""

    @property
    def unfinished(self) -> str:
        if self.taken_address:
            return f"another program answers at {self.taken_address}. Stop it"
        if self.server_failed:
            return "Playwright's web server did not start, so no spec ran. Mend that"
        if any(test.outcome == "broken" for test in self.tests):
            return "Playwright runs no spec while one of its files is at fault. Mend that file"
        if unseen := [test for test in self.tests if not test.outcome]:
            return f"{count(len(unseen), 'spec')} did not run, or never reached the app. Mend what stops that"
        if self.has_errors or self.status not in ("passed", "failed"):
            return "Playwright failed outside its specs. Mend that"
        return ""


class PlaywrightProbe(Probe):
    refusals = ()

    def __init__(self, run: ProbedRun) -> None:
        self._run = run
        self._folder = run.scratch / "playwright"
        self._folder.mkdir()
        self.variables: Mapping[str, str] = {}  # NodeProbe's script loads these
        for script in _SCRIPTS:
            (self._folder / script.name).write_bytes(script.read_bytes())
        settings = {
            "browser": run.means.browser,
            "seconds": run.means.seconds,
            "secondsForAPort": _SECONDS_FOR_A_SHARED_PORT if run.means.is_shared else _SECONDS_FOR_A_PORT,
        }
        (self._folder / "settings.json").write_text(json.dumps(settings))
        if any(COMMAND.search(command) for command in run.trace.commands):
            run.cleanup.enter_context(_ONE_AT_A_TIME)

    def reports(self, output: str) -> list[Report]:
        """A run that failed before any spec could show anything gives no report, not an empty one."""
        reports = []
        for recorded in self._recorded if self._run.wants_reports else ():
            report = [self._reported(test, test.outcome) for test in recorded.tests if test.outcome]
            if report or not recorded.unfinished:
                reports.append(report)
        return reports

    def ended(self) -> list[str]:
        return [TOOL_NAME for recorded in self._recorded if not recorded.unfinished]

    def remarks(self) -> Remarks:
        warnings = []
        runs = self._recorded
        if left_out := [name for recorded in runs for name in recorded.left_out]:
            warnings.append(
                f"Playwright projects left out, as their browser is not installed: {listed(left_out)}. "
                "`npx playwright install` gets it."
            )
        if flaky := [test.name for recorded in runs for test in recorded.tests if test.is_flaky]:
            warnings.append(f"Specs that passed only when Playwright tried them again: {listed(flaky)}")
        return Remarks(
            unfinished=next((recorded.unfinished for recorded in runs if recorded.unfinished), ""),
            taken_address=next((recorded.taken_address for recorded in runs if recorded.taken_address), ""),
            warnings=tuple(warnings),
        )

    @cached_property
    def _recorded(self) -> list[_Recorded]:
        runs = []
        for path in sorted(self._folder.glob("*.run")):
            try:
                runs.append(_Recorded.model_validate(json.loads(start_of(path, _LONGEST_REPORT) or b"")))
            except ValueError:  # it was cut short by a kill
                continue
        return runs

    def _reported(self, test: _Test, outcome: TestOutcome) -> ReportedTest:
        root = self._run.root
        file, failure = from_root(test.file, root), Failure()
        if outcome in ("failed", "broken"):
            failure = failure_in(test.error, FailureSite(root, file, is_loading=outcome == "broken"))
        return ReportedTest(file, test.name, outcome, failure, tuple(test.attachments))
