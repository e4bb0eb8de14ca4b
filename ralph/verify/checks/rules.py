"""Pure rules for reading a check's result beside its result on the base."""

from collections import Counter

from ralph.model.config import Check
from ralph.model.text import count, duration, listed
from ralph.model.verdict import Stage, Verdict
from ralph.verify.browser import BrowserResult
from ralph.verify.checks.results import CheckResult

NO_TESTS_COLLECTED = 5
"""The exit code with which pytest and unittest say so."""
_MOST_FAILURES_NAMED = 50


def file_of(test: str) -> str:
    return test.partition("::")[0]


def named(tests: list[str], most: int = 5) -> str:
    return listed([test.removeprefix("::") for test in tests], most)  # Go and Rust do not say the file


def tests_that(result: CheckResult | None, *outcomes: str) -> list[str]:
    tests = (result and result.tests) or {}
    return [test for test, outcome in tests.items() if outcome in outcomes]


def failing(result: CheckResult | None) -> list[str]:
    return tests_that(result, "failed", "broken")


def failures(result: CheckResult) -> list[str]:
    """By test, else by diagnostic."""
    return failing(result) or result.diagnostics or [f"exit code {result.code}"]


def fault(result: CheckResult, base: CheckResult | None = None, *, own: bool = False) -> str | None:
    """What is wrong with the result, if anything. A story's `own` check has to run a test if it runs any."""
    if result.timed_out:
        return f"timed out after {duration(result.seconds)}"
    if tests := failing(result):
        return f"{count(len(tests), 'test')} failed: {named(tests, 3)}"
    if result.code:
        return f"exit code {result.code}" + (f": {result.diagnostics[0][:160]}" if result.diagnostics else "")
    if tests_that(result, "passed"):
        return None
    if tests_that(base, "passed", "failed", "broken"):
        return "it exited 0 but ran no tests, though it reported tests before the attempt"
    if own and (result.tests is not None or (base and base.tests is not None)):
        return "it exited 0 but ran no tests"
    return None


def only_known_failures(result: CheckResult, base: CheckResult | None) -> bool:
    """Whether it fails, but for nothing that the base did not fail for."""
    if base is None or result.timed_out or base.timed_out or not fault(base) or not fault(result):
        return False
    if tests := failing(result):
        known = set(failing(base))
        return all(test in known or file_of(test) in known for test in tests)
    if base.tests and not result.tests:
        return False
    return result.code != 0 and within(failures(result), base.diagnostics or failures(base))


def within(some: list[str], others: list[str]) -> bool:
    return not Counter(some) - Counter(others)


def check_verdict(
    name: str, check: Check, result: CheckResult, problem: str | None, stage: Stage = "check"
) -> Verdict:
    passed = len(tests_that(result, "passed"))
    return Verdict(
        name=name,
        stage=stage,
        ok=problem is None,
        summary=problem or (f"{count(passed, 'test')} passed" if passed else "passed"),
        detail=result.excerpt if problem else "",
        command=check.run,
        seconds=round(result.seconds, 2),
        failures=(failing(result) + result.diagnostics)[:_MOST_FAILURES_NAMED] if problem else [],
    )


def browser_verdict(name: str, result: BrowserResult, known_errors: list[str] | None) -> Verdict:
    """Page errors fail it too, unless they are known. None means that all of them are."""
    errors = [error for error in result.page_errors if known_errors is not None and error not in known_errors]
    problem = result.failure or (f"the page had an error: {errors[0]}" if errors else "")
    details = [*(f"Page error: {error}" for error in errors if error not in result.detail), result.detail]
    old_errors = [error for error in result.page_errors if error not in errors]
    return Verdict(
        name=name,
        stage="browser",
        ok=not problem,
        summary=problem or "all steps passed",
        detail="\n".join(details).strip() if problem else "",
        seconds=round(result.seconds, 2),
        failures=[result.failure, *errors] if problem else [],
        warnings=[f"Console error: {error}" for error in result.console_errors[:10]]
        + [f"Page error that the base had too: {error}" for error in old_errors[:10]],
        files=result.files,
    )
