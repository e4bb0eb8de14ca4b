"""Pure rules for reading a check's result beside its result on the base."""

import re
from collections import Counter

from ralph.model.config import Check
from ralph.model.text import count, duration, listed
from ralph.model.verdict import Stage, Verdict
from ralph.model.walkthrough import Walkthrough
from ralph.project.languages import gather
from ralph.project.languages.support.reports import Cause, TestOutcome
from ralph.verify.browser.run import BrowserResult
from ralph.verify.checks.diagnostics import as_printed
from ralph.verify.checks.results import CheckResult

_MOST_FAILURES_NAMED = 50
_MOST_BROWSER_WARNINGS = 10
_SEPARATOR = re.compile("::| > ")
# As in test_add[1-2]. The brackets of a title, as in "[] is empty", are none.
_CASE = re.compile(r"(?<=\w)\[.*\](@\S+| #\d+)?\Z", re.S)


def file_of(test: str) -> str:
    """The file in a test's id. Empty if its runner does not say."""
    return test.partition("::")[0]


def without_case(test: str) -> str:
    """Its id without the row of its table, where the runner writes that in brackets."""
    file, separator, name = test.partition("::")
    return file + separator + _CASE.sub("", name)


def own_name(test: str) -> str:
    """A test's name without file, class, suite or parameters."""
    return _SEPARATOR.split(without_case(test))[-1]


def ids_around(test: str) -> list[str]:
    """Those of its file and of the groups that it is in."""
    return [test[: separator.start()] for separator in _SEPARATOR.finditer(test)]


def named(tests: list[str], most: int = 5) -> str:
    """The tests' ids, for a message."""
    return listed([test.removeprefix("::") for test in tests], most)


def tests_that(result: CheckResult | None, *outcomes: str) -> list[str]:
    """The ids of the tests that had one of these outcomes."""
    if result is None or result.tests is None:
        return []
    return [test for test, outcome in result.tests.items() if outcome in outcomes]


def failing(result: CheckResult | None) -> list[str]:
    return tests_that(result, "failed", "broken")


def outcome_of(result: CheckResult, test: str) -> TestOutcome | None:
    """None if the run shows nothing about the test: it was left out, or the run crashed or stopped first.

    A test has failed, too, if it could not be loaded for a name that is missing, or its file for any reason.
    """
    tests = result.tests or {}
    if test in tests:
        return tests[test]
    if tests.get(file_of(test)) == "broken" or result.load_failure == "missing-name":
        return "failed"
    return None


def cause_of(result: CheckResult, test: str) -> Cause | None:
    """None unless it failed."""
    if outcome_of(result, test) not in ("failed", "broken"):
        return None
    return result.causes.get(test) or result.causes.get(file_of(test)) or result.load_failure or "other"


def ran_to_its_end(result: CheckResult) -> bool:
    """Whether it reported on its tests, and did not crash, run out of time, or stop at a failure."""
    return result.tests is not None and not result.timed_out and not result.unfinished


def failures(result: CheckResult) -> list[str]:
    """What failed, as exactly as is known: tests, else diagnostics, else the exit code."""
    if tests := failing(result):
        return tests + result.other_faults
    if result.diagnostics:
        return result.diagnostics
    return [f"exit code {result.code}"]


def means_no_tests(code: int) -> bool:
    """Whether this is an exit code with which a test runner says that it found no tests."""
    return any(code in runner.no_tests_codes for runner in gather(lambda language: language.test_runners))


def found_no_tests(result: CheckResult) -> bool:
    """Whether a test runner ran, and failed only because there are no tests."""
    return result.tests == {} and means_no_tests(result.code)


def fault(result: CheckResult, base: CheckResult | None = None, *, own: bool = False) -> str | None:
    """What is wrong with the result, if anything. A story's `own` check must not report zero tests."""
    if result.timed_out:
        return f"timed out after {duration(result.seconds)}"
    if tests := failing(result):
        return f"{count(len(tests), 'test')} failed: {named(_new_first(tests, failing(base)), 3)}"
    if result.code and result.diagnostics:
        first = _new_first(result.diagnostics, base.diagnostics if base else [])[0]
        if result.diagnostics.count(first) == 1:  # of several alike, the new one cannot be told
            first = as_printed(first, result.excerpt)
        return f"exit code {result.code}: {first[:160]}"
    if result.code:
        return f"exit code {result.code}"
    if tests_that(result, "passed"):
        return None
    if tests_that(base, "passed", "failed", "broken"):
        return "it exited 0 but ran no tests, though it reported tests before the attempt"
    if own and (_has_report(result) or _has_report(base)):
        return "it exited 0 but ran no tests"
    return None


def _new_first(found: list[str], known: list[str]) -> list[str]:
    new = Counter(found) - Counter(known)
    return sorted(found, key=lambda failure: failure not in new)


def _has_report(result: CheckResult | None) -> bool:
    return result is not None and result.tests is not None


def only_known_failures(result: CheckResult, base: CheckResult | None) -> bool:
    """Whether it ran to its end and fails, but for nothing that the base did not fail for."""
    return not result.unfinished and shows_no_new_failure(result, base)


def shows_no_new_failure(result: CheckResult, base: CheckResult | None) -> bool:
    """Whether it fails, and as far as it got, for nothing that the base did not fail for."""
    if base is None or result.timed_out or base.timed_out:
        return False
    if not fault(base) or not fault(result):
        return False
    if tests := failing(result):
        known = set(failing(base))
        are_known = all(test in known or file_of(test) in known for test in tests)
        return are_known and within(result.other_faults, base.diagnostics)
    lost_its_tests = bool(base.tests) and not result.tests
    if lost_its_tests or result.code == 0:
        return False
    return within(failures(result), base.diagnostics or failures(base))


def why_not_tolerated(verdict: Verdict, result: CheckResult) -> Verdict:
    """The verdict on an unfinished run that showed only known failures."""
    summary = f"{verdict.summary}. That is not new, but it may hide a new failure: {result.unfinished}"
    return verdict.model_copy(update={"summary": summary})


def within(some: list[str], others: list[str]) -> bool:
    """Whether `others` has each of `some`, and at least as often."""
    return Counter(some) <= Counter(others)


def check_verdict(
    name: str, check: Check, result: CheckResult, problem: str | None, stage: Stage = "check"
) -> Verdict:
    seconds = round(result.seconds, 2)
    if problem is None:
        summary = "passed"
        if passed := tests_that(result, "passed"):
            summary = f"{count(len(passed), 'test')} passed"
        if result.flaky:
            summary += f"; flaky: {named(result.flaky, 3)}"
        return Verdict(name=name, stage=stage, ok=True, summary=summary, command=check.run, seconds=seconds)
    return Verdict(
        name=name,
        stage=stage,
        ok=False,
        summary=problem,
        detail=result.excerpt,
        command=check.run,
        seconds=seconds,
        failures=(failing(result) + result.diagnostics)[:_MOST_FAILURES_NAMED],
    )


def browser_verdict(name: str, result: BrowserResult, known_errors: list[str] | None) -> Verdict:
    """Page errors fail it too, unless they are known. None means that all of them are."""
    if known_errors is None:
        known_errors = result.page_errors
    new_errors = [error for error in result.page_errors if error not in known_errors]
    old_errors = [error for error in result.page_errors if error in known_errors]
    warnings = [f"Console error: {error}" for error in result.console_errors[:_MOST_BROWSER_WARNINGS]]
    warnings += [
        f"Page error that the base had too: {error}" for error in old_errors[:_MOST_BROWSER_WARNINGS]
    ]
    if result.advice:
        warnings.append(result.advice)
    verdict = Verdict(
        name=name,
        stage="browser",
        ok=True,
        summary="all steps passed",
        seconds=round(result.seconds, 2),
        warnings=warnings,
        files=result.files,
        walkthroughs=[Walkthrough(steps=result.steps, after=result.showing)] if result.screenshots else [],
    )
    if not result.failure and not new_errors:
        return verdict
    details = [f"Page error: {error}" for error in new_errors if error not in result.detail]
    failure = {
        "ok": False,
        "summary": result.failure or f"the page had an error: {new_errors[0]}",
        "detail": "\n".join([*details, result.detail]).strip(),
        "failures": [result.failure, *new_errors],
    }
    return verdict.model_copy(update=failure)
