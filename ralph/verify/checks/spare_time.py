"""A suite of tests often waits, or uses one core of many. Linters and typecheckers can run in that time."""

import os
import time
from collections.abc import Iterable

from ralph.model.config import Check
from ralph.verify.checks.results import CheckResult

_LONG_ENOUGH = 5  # seconds
_MOST_OF_THE_CORES = 0.75
_SLACK = 5  # seconds


class Load:
    """How busy the programs that ralph runs from now on keep the machine."""

    def __init__(self) -> None:
        self._began, self._used = time.monotonic(), _processor_seconds()

    @property
    def share_of_the_cores(self) -> float:
        seconds = time.monotonic() - self._began
        return (_processor_seconds() - self._used) / (seconds * (os.cpu_count() or 1))


def _processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


class SpareTime:
    """What the rounds so far have shown of each command. Before the first, none runs beside another."""

    def __init__(self) -> None:
        self._passed: dict[str, bool] = {}
        self._leaves_time: dict[str, bool] = {}
        self._needs_quiet: set[str] = set()
        self._seconds: dict[str, float] = {}
        """At the usual priority."""

    def note(self, check: Check, result: CheckResult, load_alone: Load | None) -> None:
        self._passed[check.run] = result.code == 0
        self._seconds.setdefault(check.run, result.seconds)
        if load_alone:
            self._seconds[check.run] = result.seconds
            is_long = result.seconds >= _LONG_ENOUGH
            self._leaves_time[check.run] = is_long and load_alone.share_of_the_cores <= _MOST_OF_THE_CORES

    def keep_alone(self, suite: Check) -> None:
        """It has a flaky test or writes to the project's files, or the machine has no time to spare."""
        self._needs_quiet.add(suite.run)

    def is_left_by(self, suite: Check) -> bool:
        return self._leaves_time.get(suite.run, False) and suite.run not in self._needs_quiet

    def is_of_use_to(self, analyzer: Check) -> bool:
        """Not if it is likely to fail, as it would then have to run again."""
        return self._passed.get(analyzer.run, False)

    def patience_with(self, analyzers: Iterable[Check]) -> float:
        """The seconds to wait for them after the suite: little more than they would take from the start.

        On a busy machine the lowest priority gets next to no time, and only root could raise it again.
        """
        return max(self._seconds[analyzer.run] for analyzer in analyzers) + _SLACK
