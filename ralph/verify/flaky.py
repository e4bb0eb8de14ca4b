"""Runs a test that has failed again, to tell a flaky one from a real failure.

The result that stands is always that of one real run, and a failure gives way only to a run of the whole
check. The failing files run first by themselves, so that a real failure costs little.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ralph.model.config import Check
from ralph.model.events import Notice, StageStarted
from ralph.project.languages import gather
from ralph.project.languages.support.reading import reader
from ralph.project.languages.support.reports import Narrowing
from ralph.project.tracing import trace_command
from ralph.system import files
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks import rules
from ralph.verify.checks.narrowing import only_analyzes
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, file_of
from ralph.verify.checks.run import is_plain


@dataclass(frozen=True)
class Reruns:
    """Runs checks as a CheckRunner does, and their failing tests again."""

    runner: CheckRunner
    expected: Collection[str] = ()
    """Tests whose failure is no news, and so not worth another run."""
    only: Collection[str] | None = None
    """If given, the failure of any other test is no news either."""
    own: Callable[[CheckResult], Collection[str]] = lambda _: ()
    """The tests of a run that the attempt answers for. If one fails, that stands."""
    without_tests: bool = False
    """Also give a second run to a check that names no failing test. Not where an attempt is judged."""
    ahead_of_code: bool = False
    """Tests may have been written before their code, so a name that is missing is no matter of chance."""

    def run(self, check: Check, name: str, *, again: bool = False) -> CheckResult:
        began = self.runner.start_of(check)
        first = self.runner.run(check, name, again=again)
        if first.was_rerun:
            return first
        result = self._settled(check, name, first, began)
        if result is not first:
            self.runner.remember(check, result)
        return result

    def run_only(self, check: Check, name: str, part: Narrowing) -> CheckResult:
        """If a test turns out flaky, the result is that of the whole check."""
        began = self.runner.start_of(check, part)
        first = self.runner.run_only(check, name, part)
        return self._settled(check, name, first, began, part.known_files)

    def _settled(
        self, check: Check, name: str, first: CheckResult, began: float, known: Collection[str] = ()
    ) -> CheckResult:
        if not self.runner.config.limits.reruns or first.timed_out:
            return first
        if self._suspects(first):
            result = self._rerun_tests(check, name, first, began, known)
        elif strays := self._files_with_stray_errors(first):
            result = self._rerun_whole(check, name, first, began, strays)
        elif self.without_tests and self._may_be_flaky_as_a_whole(check, first):
            result = self._rerun_whole(check, name, first, began, [f"`{check.run}`"])
        else:
            return first
        if result.flaky:
            self.runner.environment.spare_time.keep_alone(check)
            workspace = self.runner.workspace
            message = f"Failed, and then passed on the same code, so flaky: {rules.named(result.flaky)}"
            workspace.emit(
                Notice(story=workspace.claim.story, level="warning", message=message, flaky=result.flaky)
            )
        return result.model_copy(update={"was_rerun": True})

    def _suspects(self, result: CheckResult) -> list[str]:
        red = [test for test in failing(result) if test not in self.expected]
        red = [test for test in red if self.only is None or test in self.only]
        if not red or not set(self.own(result)).isdisjoint(red):
            return []
        return [test for test in red if not self._lacks_a_name(result, test)]

    def _lacks_a_name(self, result: CheckResult, test: str) -> bool:
        """An import does not turn up by chance. What a test reads from an object may, as in a race."""
        if rules.cause_of(result, test) != "missing-name":
            return False
        return test == file_of(test) or (self.ahead_of_code and test in result.missing_names)

    def _files_with_stray_errors(self, result: CheckResult) -> list[str]:
        """Every test has passed, but these left an error behind, such as an unhandled rejection."""
        if not result.code or failing(result) or self.only is not None:
            return []
        runners = gather(lambda language: language.test_runners)
        patterns = [pattern for runner in runners for pattern in runner.stray_errors]
        named = tuple(f"/{path}" for pattern in patterns for path in re.findall(pattern, result.excerpt))
        paths = sorted(path for path in set(map(file_of, result.tests or ())) if f"/{path}".endswith(named))
        return paths if paths and set(self.own(result)).isdisjoint(paths) else []

    def _rerun_tests(
        self, check: Check, name: str, result: CheckResult, began: float, known: Collection[str]
    ) -> CheckResult:
        known = {*known, *map(file_of, result.tests or ())}
        failed: dict[str, None] = {}
        passed_alone: set[str] = set()
        for number in range(1, self.runner.config.limits.reruns + 1):
            if not (suspects := self._suspects(result)):
                break
            failed |= dict.fromkeys(suspects)
            paths = set(map(file_of, suspects))
            can_narrow = not check.junit and "" not in known and paths < known
            if can_narrow and passed_alone.isdisjoint(suspects):
                log = self._prepare(name, f"rerun {number}, failed files", began)
                alone = self.runner.run_only(check, log, Narrowing(paths, known, tests_only=True), again=True)
                passed_alone.update(test for test in suspects if _has_passed(alone, test))
                if alone.timed_out:
                    break
                if passed_alone.isdisjoint(suspects):
                    continue
            whole = self.runner.run(check, self._prepare(name, f"rerun {number}", began), again=True)
            if whole.timed_out:
                break
            if _accounts_for(whole, result):
                result = whole
        return result.model_copy(update={"flaky": [test for test in failed if _has_passed(result, test)]})

    def _may_be_flaky_as_a_whole(self, check: Check, result: CheckResult) -> bool:
        """Not a linter or a typechecker, nor a command that only looks at files."""
        if not result.code or failing(result) or result.load_failure or rules.found_no_tests(result):
            return False
        if rules.within(rules.failures(result), list(self.expected)):
            return False
        root = self.runner.workspace.root
        return not is_plain(trace_command(check.run, reader(root))) and not only_analyzes(check.run, root)

    def _rerun_whole(
        self, check: Check, name: str, first: CheckResult, began: float, suspects: list[str]
    ) -> CheckResult:
        """Once, as it cannot be narrowed."""
        second = self.runner.run(check, self._prepare(name, "rerun", began), again=True)
        if rules.fault(second, first):
            return first
        return second.model_copy(update={"flaky": suspects})

    def _prepare(self, name: str, label: str, began: float) -> str:
        """A test must not pass thanks to a file that its own failure wrote. Returns a name for the log."""
        workspace = self.runner.workspace
        workspace.emit(StageStarted(story=workspace.claim.story, stage="check", name=f"{name}, {label}"))
        new = filter(workspace.files.ignored.is_work, workspace.git.status().untracked)
        if written := [path for path in new if files.changed_since(workspace.root / path, began)]:
            without = workspace.git.edited(workspace.files.snapshot(), dict.fromkeys(written))
            workspace.head.require_in_place()
            workspace.restore(without, "what changed while the checks ran", expected=workspace.check_output)
        return f"{name} {label}"


def _has_passed(result: CheckResult, test: str) -> bool:
    """`test` may be a file that would not load, or a group whose set-up failed."""
    tests = result.tests or {}
    if test in tests:
        return tests[test] == "passed"
    inside = {outcome for id, outcome in tests.items() if id.startswith((f"{test}::", f"{test} > "))}
    return "passed" in inside and inside <= {"passed", "skipped"}


def _accounts_for(rerun: CheckResult, earlier: CheckResult) -> bool:
    """A run that crashed, or that skipped a test which had failed, shows nothing about it."""
    return all(test in failing(rerun) or _has_passed(rerun, test) for test in failing(earlier))
