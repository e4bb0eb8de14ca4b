"""Runs one check."""

from collections.abc import Collection
from pathlib import Path

from ralph.config import Check
from ralph.system.process import Shell
from ralph.verify.diagnostics import diagnostics, excerpt
from ralph.verify.results import CheckResult


def run_check(
    check: Check,
    shell: Shell,
    *,
    log: Path | None,
    only: Collection[str] | None = None,
    known_files: Collection[str] = (),
) -> CheckResult:
    done = shell.with_env({"CI": "true", "NO_COLOR": "1"}).sh(check.run, log=log, timeout=check.timeout)
    return CheckResult(
        code=done.code,
        timed_out=done.ending == "timeout",
        seconds=done.seconds,
        diagnostics=[] if done.ok else diagnostics(done.output, shell.cwd),
        excerpt="" if done.ok else excerpt(done.output, []),
    )
