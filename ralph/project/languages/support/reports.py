"""How a test runner's results reach ralph: as a report on each test, for which it may need a probe."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from ralph.project.languages.support.failures import Failure
from ralph.project.languages.support.following import CommandTrace

TestOutcome = Literal["passed", "failed", "skipped", "broken"]
"""`broken` is a whole file that could not be loaded."""

Cause = Literal["assertion", "missing-name", "own-error", "other"]
"""Why a test failed, or a file could not be loaded.

- `assertion`: it ran, and an expectation about behaviour was not met.
- `missing-name`: a module, export, attribute or keyword argument of the code under test does not exist.
- `own-error`: it erred in its own code, as with a syntax error, an undefined name or an unknown fixture.
- `other`: the code under test raised, time ran out, or the runner does not say.
"""


class ReportedTest(NamedTuple):
    file: str
    """From the root; empty if unknown."""
    name: str
    outcome: TestOutcome
    failure: Failure = Failure()
    """For one that is failed or broken."""
    attachments: tuple[Path, ...] = ()
    """Its screenshots and traces."""


Report = list[ReportedTest]
"""The tests of one run of one runner."""

JunitLocator = Callable[[str, Path, str], tuple[str, list[str]] | None]
"""Takes a test's class name, a folder, and the file that the XML states, if any. Gives the test's file
under that folder and the classes around the test, or None if there is no such file."""


@dataclass(frozen=True)
class Narrowing:
    """The part of a check that has to run. It never adds a file that the check would not collect."""

    files: Collection[str]
    known_files: Collection[str]
    """The test files that the check has reported on, for a runner that is told what to leave out."""
    tests_only: bool = False
    """Linters and typecheckers need not run."""

    @property
    def is_for_a_linter(self) -> bool:
        return not any(self.known_files)


@dataclass(frozen=True)
class Means:
    """What a run has at its disposal."""

    seconds: float
    browser: str = ""
    """The path of a Chromium, for a runner that lacks its own."""
    is_shared: bool = False
    """Other attempts run beside it, and may hold a port for a while."""


@dataclass(frozen=True)
class Remarks:
    """What a probe has seen of a run, besides its tests."""

    unfinished: str = ""
    """If it left something unchecked: why, and what a person can do about that."""
    taken_address: str = ""
    """Where another program answered, when the runner was about to start the app there."""
    warnings: tuple[str, ...] = ()

    def __add__(self, other: "Remarks") -> "Remarks":
        return Remarks(
            self.unfinished or other.unfinished,
            self.taken_address or other.taken_address,
            self.warnings + other.warnings,
        )


@dataclass(frozen=True)
class ProbedRun:
    """A run of a check that is about to start."""

    root: Path
    trace: CommandTrace
    narrowing: Narrowing | None
    """None if all tests are to run."""
    scratch: Path
    """A temporary folder that all probes share."""
    cleanup: ExitStack
    """Closed when the run's reports have been read."""
    means: Means
    wants_reports: bool = True
    """If not, the check writes its own, and a probe only has to make the runner go on after a failure."""
    insists: bool = True
    """False on a second try, after a runner refused. A probe then does without what it can spare."""


class Probe(Protocol):
    """Gets a runner to report on each test, and to go on after a failure.

    It works through the environment, which any wrapper passes on.
    """

    variables: Mapping[str, str]
    """Each value is added to the end of that variable: after a colon in a PATH, and else after a space."""
    refusals: tuple[str, ...]
    """What a runner that will not take the probe prints, before the scratch folder's name. The check
    then runs again: without insisting, and then without probes."""

    def reports(self, output: str) -> list[Report]:
        """What the runners reported, once the check has ended with this output."""

    def ended(self) -> list[str]:
        """A program's name for each time that it was seen to come to its end. Ask after `reports`."""
        return []

    def remarks(self) -> Remarks:
        return Remarks()


def from_root(path: Path, root: Path) -> str:
    """The path as a report gives it: relative to the root, unless it lies outside."""
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return str(path)
