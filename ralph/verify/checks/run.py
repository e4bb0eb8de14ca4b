"""Runs one check, and says what it showed: its exit code, each test's outcome, and the faults."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ralph.model.config import Check
from ralph.model.text import plain
from ralph.project.languages.part import reader
from ralph.project.languages.python import VENVS
from ralph.project.languages.shell import CommandTrace, reach
from ralph.system.process import Finished, Shell
from ralph.verify.checks import caches
from ralph.verify.checks.diagnostics import diagnostics, excerpt
from ralph.verify.checks.probes import JunitFiles, Probes
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.test_reports import PRINTED, Report, by_id

_QUIET = {"CI": "true", "NO_COLOR": "1", "CARGO_TERM_COLOR": "never"}
_NOT_INHERITED = {
    *("FORCE_COLOR", "CLICOLOR_FORCE", "PY_COLORS"),
    "PYTHONDONTWRITEBYTECODE",  # with a private cache, every library would be compiled on every run
    *("PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT"),  # a check is no part of a test that started ralph
}
_START_NOTHING = {
    "true",
    "false",
    ":",
    "exit",
    "test",
    "[",
    "echo",
    "printf",
    "grep",
    "cat",
    "cmp",
    "diff",
    "ls",
}


def run_check(
    check: Check,
    shell: Shell,
    *,
    log: Path | None,
    only: Collection[str] | None = None,
    known_files: Collection[str] = (),
) -> CheckResult:
    """With `only`, run just those test files where the runner allows. `known_files` are all of them."""
    env = {name: value for name, value in shell.env.items() if name not in _NOT_INHERITED}
    shell = replace(shell, env=env | _QUIET)
    reached = reach(check.run, reader(shell.cwd))
    result = _result(shell.cwd, *_run(check, shell, log, reached, only, known_files))
    narrowed = only is not None and result.tests is not None and not check.junit
    if narrowed and result.code and not result.timed_out and not _failing(result):
        # No test is to blame, so the narrowing may be: a coverage threshold, or a runner left with nothing.
        return run_check(check, shell, log=log)
    return result


def _run(
    check: Check,
    shell: Shell,
    log: Path | None,
    reached: CommandTrace,
    only: Collection[str] | None,
    known_files: Collection[str],
) -> tuple[Finished, list[Report]]:
    def start(env: dict[str, str]) -> Finished:
        return shell.with_env(env).sh(_own_tools_first(shell.cwd) + check.run, log=log, timeout=check.timeout)

    root = shell.cwd.resolve()
    if not check.junit and all(
        line.partition(" ")[0].strip("'") in _START_NOTHING for line in reached.commands
    ):
        return start({}), []
    with caches.fresh(shell.cwd, check.run) as env:
        if check.junit:
            junit = JunitFiles(root, [check.junit], reached)
            done = start(env)
            return done, junit.reports(done.output)
        with Probes(root, reached, only, known_files) as probes:
            done = start(env | probes.environment(shell.env))
            if not done.ok and probes.were_refused(done.output):
                return start(env), []
            reports = probes.reports(done.output)
    return done, reports + _printed(done.output, root, reached if reports else None)


def _own_tools_first(root: Path) -> str:
    """Shell text rather than a variable, so that ralph never finds bash or the sandbox in these folders."""
    venvs = [root / name / "bin" for name in VENVS if (root / name / "bin/python").exists()]
    folders = [str(folder) for folder in (*venvs[:1], root / "node_modules/.bin") if folder.is_dir()]
    return f'PATH={shlex.quote(":".join(folders))}:"$PATH"; ' if folders else ""


def _printed(output: str, root: Path, reached: CommandTrace | None) -> list[Report]:
    """Given what the command reaches, believe only those runners: other tests may print the same words."""
    commands = "\n".join(reached.commands) if reached else " ".join(PRINTED)
    readers = dict.fromkeys(read for word, read in PRINTED.items() if word in commands)
    text = plain(output) if readers else ""
    return [report for read in readers if (report := read(text, root)) is not None]


def _result(root: Path, done: Finished, reports: list[Report]) -> CheckResult:
    timed_out = done.ending == "timeout"
    # A program may answer the signal that ends it by exiting 0.
    code = done.code or (124 if timed_out else 0)
    result = CheckResult(code=code, timed_out=timed_out, seconds=done.seconds, tests=by_id(reports))
    if done.ok:
        return result
    faults = {
        "diagnostics": diagnostics(done.output, root),
        "excerpt": excerpt(done.output, _failing(result)),
    }
    return result.model_copy(update=faults)


def _failing(result: CheckResult) -> list[str]:
    return [id for id, outcome in (result.tests or {}).items() if outcome in ("failed", "broken")]
