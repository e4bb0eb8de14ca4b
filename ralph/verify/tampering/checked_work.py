"""The work and its check results, as the searches for tampering see them."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

from ralph.model.config import Check
from ralph.project.languages.support.reports import Narrowing
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, file_of
from ralph.verify.diff import Diff
from ralph.verify.flaky import Reruns
from ralph.verify.job import Job
from ralph.verify.stage_results import Results
from ralph.verify.tampering.check_files import CheckFiles, Entries
from ralph.verify.verification import Verification


@dataclass(frozen=True)
class CheckedWork:
    verification: Verification
    files: CheckFiles
    results: Mapping[str, CheckResult]
    """By check, on the work as it is. Those on the base are in `job.baseline`."""
    known_failures: Collection[str]
    """The checks that fail just as they did on the base."""
    is_proven: bool
    """A check of the story's own failed on the base, and passes now without the attempt's tests."""

    @staticmethod
    def of(verification: Verification, found: Results) -> "CheckedWork":
        files, is_proven = CheckFiles(verification), found.own_checks_failed_before
        return CheckedWork(verification, files, found.check_results, found.known_failures, is_proven)

    @property
    def job(self) -> Job:
        return self.verification.job

    @property
    def diff(self) -> Diff:
        return self.verification.diff

    @property
    def checks(self) -> dict[str, Check]:
        return self.verification.checks

    @property
    def own_checks(self) -> dict[str, Check]:
        return self.verification.own_checks

    @property
    def may_edit(self) -> Callable[[str], bool]:
        return self.verification.may_edit

    @cached_property
    def files_with_tests_before(self) -> set[str]:
        """The files in which any check reported a test on the base."""
        files = set()
        for result in self.job.baseline.results.values():
            files |= {file_of(test) for test in result.tests or ()}
        return files

    def run_with(
        self, entries: Entries, check: Check, log_name: str, *, again: bool = False, reruns: bool = False
    ) -> CheckResult:
        """Run a check on the work with these files swapped in. `reruns`: its tests ought to pass."""
        with self._swapped_in(entries):
            return self._runner(reruns).run(check, log_name, again=again)

    def cross_run(
        self, name: str, label: str, entries: Entries, only: list[str] | None = None, *, reruns: bool = False
    ) -> CheckResult:
        """The same for one of `checks`. With `only`, it is narrowed to those test files, which may be new."""
        self.verification.begin("cross-run", f"{name}, {label}")
        check, known = self.checks[name], self._test_files_of(name)
        if not only or not known:
            return self.run_with(entries, check, f"{name} {label}", reruns=reruns)
        with self._swapped_in(entries):
            part = Narrowing(only, known, tests_only=True)
            return self._runner(reruns).run_only(check, f"{name} {label}", part)

    def _runner(self, reruns: bool) -> CheckRunner | Reruns:
        if not reruns:
            return self.verification.runner
        red = [test for result in self.results.values() for test in failing(result)]
        return Reruns(self.verification.runner, expected=red)

    def _swapped_in(self, entries: Entries) -> AbstractContextManager[object]:
        workspace = self.verification.workspace
        return workspace.swapped(workspace.git.edited(workspace.tree, entries))

    def _test_files_of(self, name: str) -> set[str]:
        tests = list(self.results[name].tests or ())
        if before := self.job.baseline.results.get(name):
            tests += before.tests or ()
        return {file_of(test) for test in tests} - {""}
