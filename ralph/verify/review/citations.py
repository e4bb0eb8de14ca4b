"""Finds the tests that a citation means, among those that a runner has reported."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ralph.project.languages.support.reports import TestOutcome
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import file_of

_PRECEDENCE = ("skipped", "passed", "failed", "broken")
_BETWEEN_NAMES = re.compile(r"\s*(?:::|>|›)\s*|\s+")


def spelled(citation: str, root: Path, paths: Collection[str]) -> str:
    """With its file as a path from the root. It may be given from the folder in which a check runs."""
    citation = citation.strip().removeprefix(f"{root}/").removeprefix("./")
    file = file_of(citation)
    longer = [path for path in paths if path.endswith(f"/{file}")]
    if len(longer) == 1 and not (root / file).exists():
        return longer[0] + citation.removeprefix(file)
    return citation


def meant_by(citation: str, reported: Collection[str]) -> list[str]:
    """A citation may name one test, its cases, a group of tests, or a file. It may leave out the group."""
    if citation in reported:
        return [citation]
    file, _, name = citation.partition("::")
    if not name:
        return [test for test in reported if file and file_of(test) == file]
    in_the_file = [test for test in reported if file_of(test) in (file, "")]  # some runners name no file
    cited = _words(name)
    names = {test: _words(test.partition("::")[2]) for test in in_the_file}
    names_without_case = {test: _words(test.partition("::")[2].partition("[")[0]) for test in in_the_file}
    for matches in (
        [test for test in in_the_file if cited in (names[test], names_without_case[test])],
        [test for test in in_the_file if names_without_case[test][-len(cited) :] == cited],
        [test for test in in_the_file if names[test][: len(cited)] == cited],
    ):
        if matches:
            return matches
    return [file] if file in reported else []  # which could not be loaded


def _words(name: str) -> list[str]:
    return _BETWEEN_NAMES.split(name.strip())


def all_outcomes(results: Iterable[CheckResult]) -> dict[str, TestOutcome]:
    """Of a test that several checks report, a failure counts first, and then a pass."""
    outcomes = [each for result in results for each in (result.tests or {}).items()]
    return dict(sorted(outcomes, key=lambda each: _PRECEDENCE.index(each[1])))


def is_reportable(path: str, reported: Iterable[str]) -> bool:
    """Whether any check reports on single tests in files of its kind."""
    suffixes = {Path(file_of(test)).suffix for test in reported}
    return Path(path).suffix in suffixes or "" in suffixes


def has_passed(citation: str, outcomes: Mapping[str, TestOutcome]) -> bool:
    """Whether it means some tests, and all of them have passed."""
    return {outcomes[test] for test in meant_by(citation, outcomes)} == {"passed"}
