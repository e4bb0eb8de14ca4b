"""Runs one check, and says what it showed: its exit code, each test's outcome, and the faults."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ralph.model.config import Check
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.reading import reader
from ralph.project.languages.support.reports import Report
from ralph.project.tracing import trace_command
from ralph.system.process import Finished, Shell
from ralph.verify.checks import runtime, test_reports
from ralph.verify.checks.diagnostics import diagnostics, excerpt
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing

_PLAIN_PROGRAMS = {
    *("true", "false", ":", "exit", "test", "["),
    *("echo", "printf", "grep", "cat", "cmp", "diff", "ls"),
}
"""These start no test runner and keep no cache."""
_TIMEOUT_CODE = 124


def run_check(
    check: Check,
    shell: Shell,
    *,
    log: Path | None,
    only: Collection[str] | None = None,
    known_files: Collection[str] = (),
) -> CheckResult:
    """With `only`, run just those test files where the runner allows. `known_files` are all of them."""
    shell = replace(shell, env=runtime.check_variables(shell.env))
    done, reports = _run(check, shell, log, only, known_files)
    result = _result(done, reports, shell.cwd)
    was_narrowed = only is not None and result.tests is not None and not check.junit
    no_test_is_to_blame = result.code != 0 and not result.timed_out and not failing(result)
    if was_narrowed and no_test_is_to_blame:
        # The narrowing may be: by a coverage threshold, or a runner that is left with nothing.
        return run_check(check, shell, log=log)
    return result


def _run(
    check: Check, shell: Shell, log: Path | None, only: Collection[str] | None, known_files: Collection[str]
) -> tuple[Finished, list[Report]]:
    def run_with(variables: dict[str, str]) -> Finished:
        command = runtime.with_own_tools_first(check.run, shell.cwd)
        return shell.with_env(variables).sh(command, log=log, timeout=check.timeout)

    root = shell.cwd.resolve()
    trace = trace_command(check.run, reader(shell.cwd))
    if not check.junit and _is_plain(trace):
        return run_with({}), []
    with runtime.fresh_caches(shell.cwd, check.run) as cache_variables:
        if check.junit:
            junit_files = test_reports.watch_junit_files(check.junit, root, trace)
            done = run_with(cache_variables)
            return done, junit_files.reports(done.output)
        with test_reports.probing(root, trace, only, known_files) as probes:
            done = run_with(cache_variables | probes.variables(shell.env))
            if not done.ok and probes.were_refused(done.output):
                return run_with(cache_variables), []
            probed = probes.reports(done.output)
    if not probed:
        return done, test_reports.printed_reports(done.output, root, started_by=None)
    # The probed tests may print what looks like another runner's report.
    return done, probed + test_reports.printed_reports(done.output, root, started_by=trace)


def _is_plain(trace: CommandTrace) -> bool:
    programs = {command.partition(" ")[0].strip("'") for command in trace.commands}
    return programs <= _PLAIN_PROGRAMS


def _result(done: Finished, reports: list[Report], root: Path) -> CheckResult:
    code, timed_out = done.code, done.ending == "timeout"
    if timed_out and not code:  # a program may answer the signal that ends it by exiting 0
        code = _TIMEOUT_CODE
    tests = test_reports.outcomes_by_id(reports)
    result = CheckResult(code=code, timed_out=timed_out, seconds=done.seconds, tests=tests)
    if done.ok:
        return result
    faults = {"diagnostics": diagnostics(done.output, root), "excerpt": excerpt(done.output, failing(result))}
    return result.model_copy(update=faults)
