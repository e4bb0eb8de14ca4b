"""Collects each test's outcome from the languages' test runners: by probe, from JUnit XML, or as printed."""

import contextlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ralph.model.text import plain
from ralph.project.languages import gather
from ralph.project.languages.support.failures import FailureSite
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.junit import JunitFiles, JunitReader
from ralph.project.languages.support.reports import (
    Means,
    Narrowing,
    Probe,
    ProbedRun,
    Remarks,
    Report,
    ReportedTest,
)

_RUNNERS = gather(lambda language: language.test_runners)


@dataclass(frozen=True)
class Probes:
    """The probes of all runners, for one run of a check."""

    probes: list[Probe]
    scratch: Path

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        variables: dict[str, str] = {}
        for probe in self.probes:
            for name, addition in probe.variables.items():
                value = variables.get(name, inherited.get(name, ""))
                separator = os.pathsep if name.endswith("PATH") else " "
                variables[name] = separator.join(filter(None, [value, addition]))
        return variables

    def were_refused(self, output: str) -> bool:
        """Whether a runner complains of something in the probes' folder."""
        for probe in self.probes:
            for refusal in probe.refusals:
                if re.search(f"{re.escape(refusal)}.{{0,200}}{re.escape(self.scratch.name)}", output):
                    return True
        return False

    def reports(self, output: str) -> list[Report]:
        reports = []
        for probe in self.probes:
            reports += probe.reports(output)
        return reports

    def ended(self) -> list[str]:
        return [name for probe in self.probes for name in probe.ended()]

    def remarks(self) -> Remarks:
        return sum((probe.remarks() for probe in self.probes), Remarks())


@contextlib.contextmanager
def probing(
    root: Path,
    trace: CommandTrace,
    narrowing: Narrowing | None,
    means: Means,
    *,
    wants_reports: bool,
    insists: bool,
) -> Iterator[Probes]:
    with tempfile.TemporaryDirectory(prefix="ralph_check_") as folder, contextlib.ExitStack() as cleanup:
        run = ProbedRun(
            root, trace, narrowing, Path(folder).resolve(), cleanup, means, wants_reports, insists
        )
        yield Probes([runner.probe(run) for runner in _RUNNERS if runner.probe], run.scratch)


def watch_junit_files(pattern: str, root: Path, trace: CommandTrace) -> JunitFiles:
    """For a check that says where it writes JUnit XML. Call this before the check runs."""
    locators = [runner.locate_in_junit for runner in _RUNNERS if runner.locate_in_junit]
    failure_readers = [runner.read_failure for runner in _RUNNERS if runner.read_failure]
    return JunitFiles([pattern], JunitReader(root, trace, locators, failure_readers))


def printed_reports(output: str, root: Path, started_by: CommandTrace | None) -> list[Report]:
    """The reports in a check's output. Given a trace, only runners that it starts are believed."""
    runners = _RUNNERS
    if started_by is not None:
        commands = "\n".join(started_by.commands)
        runners = [runner for runner in runners if any(word in commands for word in runner.command_words)]
    readers = [runner.read_output for runner in runners if runner.read_output]
    if not readers:
        return []
    text = plain(output)
    # Stored results list the tests in this order, and a message names the first few.
    reports = [read(text, root) for read in reversed(readers)]
    return [report for report in reports if report is not None]


def load_failure(output: str, root: Path) -> ReportedTest | None:
    """What kept a runner from loading any test, if its output says so."""
    for runner in _RUNNERS:
        if runner.read_load_failure and (
            failure := runner.read_load_failure(plain(output), FailureSite(root, ""))
        ):
            return ReportedTest("", "", "broken", failure)
    return None


def by_id(reports: list[Report]) -> dict[str, ReportedTest]:
    """All tests of all reports, by their ids in `CheckResult.tests`. Tests of the same name are numbered."""
    # A command that ran twice counts once.
    distinct = {tuple((test.file, test.name, test.outcome) for test in report): report for report in reports}
    tests: dict[str, ReportedTest] = {}
    seen: Counter[str] = Counter()
    for report in distinct.values():
        for test in report:
            id = f"{test.file}::{test.name}"
            if test.outcome == "broken" and test.file:
                id = test.file
            seen[id] += 1
            if seen[id] > 1 and test.outcome != "broken":
                id = f"{id} #{seen[id]}"
            tests[id] = test
    return tests
