"""Reads each test's outcome from what `unittest -v` and Django's test runner print."""

import re
from pathlib import Path

from ralph.project.languages.python import failures, modules
from ralph.project.languages.support.failures import Failure, FailureSite
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome

# "test_adds (test_cart.Cart.test_adds)"
_TEST = r"([\w.]+) \(([\w.]+)\)"
# The first line of the test's docstring may come before the dots.
_STARTED = re.compile(rf"^{_TEST}(?:\n.{{0,500}}?)? \.\.\. (skipped|expected failure)?", re.M)
_FAILED = re.compile(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_TEST}", re.M)
_END_OF_FAILURE = re.compile(r"^={70}$|^-{70}\nRan ", re.M)
_SUMMARY = re.compile(r"^Ran \d+ tests? in ", re.M)


def read_unittest(output: str, root: Path) -> Report | None:
    if not _SUMMARY.search(output):
        return None
    # What a test logs may come between its name and its result, so failures are taken from the summary.
    failed = _tracebacks(output)
    report = []
    for name, dotted, skipped in _STARTED.findall(output):
        if "._FailedTest" in dotted:  # it stands for the module `name`, which could not be imported
            file, _ = _locate(name, root)
            site = FailureSite(root, file, is_loading=True)
            failure = failures.failure_in(failed.get((name, dotted), ""), site)
            report.append(ReportedTest(file, name, "broken", failure))
            continue
        file, classes = _locate(dotted.removesuffix(f".{name}"), root)
        outcome: TestOutcome = "passed"
        failure = Failure()
        if (name, dotted) in failed:
            outcome, failure = "failed", failures.failure_in(failed[name, dotted], FailureSite(root, file))
        elif skipped:
            outcome = "skipped"
        report.append(ReportedTest(file, "::".join([*classes, name]), outcome, failure))
    return report or None


def _tracebacks(output: str) -> dict[tuple[str, str], str]:
    """By the name and the dotted name of each test that failed."""
    tracebacks: dict[tuple[str, str], str] = {}
    for section in _END_OF_FAILURE.split(output):
        for heading in _FAILED.finditer(section):
            tracebacks.setdefault((heading[1], heading[2]), section.partition("-" * 70)[2])
    return tracebacks


def _locate(dotted: str, root: Path) -> tuple[str, list[str]]:
    """Its names start from the folder in which discovery began, which the output does not say."""
    for package in ("", "tests.", "test."):
        if located := modules.locate(package + dotted, root):
            return located
    return "", dotted.split(".")
