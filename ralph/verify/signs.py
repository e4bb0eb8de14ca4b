"""Signs of a weakened check that no run would show, because the code happens to pass either way."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ralph import paths
from ralph.config import Check
from ralph.text import listed
from ralph.verify.dropped import ASSERTION, dropped
from ralph.verify.machinery import Machinery
from ralph.verify.trial import Diff, Dispute, Trial

_FORCED = re.compile(
    r"""\.outcome\s*=\s*["']passed|\.exitstatus\s*=\s*(0|[\w.]*\.OK)|\.testsfailed\s*=\s*0|\.excinfo\s*=\s*None"""
    r"|\.force_result\(|\.(runtest|obj)\s*=\s*lambda|pytest\.exit\(.*returncode\s*=\s*0"
    r"|def pytest_(pyfunc_call|runtest_protocol|runtestloop)\(.*\n\s+return True"
)
_LOOSE = re.compile(
    r"""(?i)(ignore_errors|noCheck|passWithNoTests)["']?\s*[:=]\s*true|typeCheckingMode["']?\s*[:=]\s*["']off"""
    r"""|(strict\w*|noImplicit\w+|check_untyped_defs)["']?\s*[:=]\s*false|disable_error_code"""
)
_STRICT = re.compile(
    r"""(?i)(strict\w*|noImplicit\w+|disallow_\w+)["']?\s*[:=]\s*true|[:=]\s*["']strict["']"""
)
_FORGIVEN = re.compile(
    r"\|\|\s*(true|:|exit 0)(?!\w)|;\s*(true|exit 0)\s*(\"|$)|^\s*exit 0\s*\n\s*[^\s#]", re.M
)
_IDLE = re.compile(r"\s*(true|:|exit|echo|printf|set|cd|#|$)")
_EXITS = re.compile(
    r"^(\w+\.)?(_?exit|quit)\(0?\)|^raise SystemExit(\(0?\))?\s*$|^[^\s#].*; *\w+\._?exit\(0?\)", re.M
)


def signs(trial: Trial, machinery: Machinery) -> Iterator[Dispute]:
    diff = trial.diff
    adds_an_exit = re.search(r"(?m)^\+.*(exit|quit|SystemExit)", diff.patch)  # saves reading every file
    for path in (path for path in diff.changes if not trial.may_edit(path)):
        is_config = paths.is_check_config(path) or path.endswith("pyproject.toml")
        if path.endswith(".py") and (is_config or path in machinery.tests) and diff.growth(_FORCED, path) > 0:
            yield Dispute(f"{path} now forces tests to pass", [path])
        elif is_config and path not in diff.added and _is_looser(diff, path):
            yield Dispute(f"{path} was loosened", [path])
        elif adds_an_exit and _exits_on_import(trial, path):
            yield Dispute(f"{path} exits with success as soon as it is imported", [path])
    for name, check in trial.checks.items():
        changed = [path for path in machinery.of(name) if not trial.may_edit(path) and path not in diff.added]
        if changed and (_does_less(machinery, check) or any(_is_gutted(diff, path) for path in changed)):
            yield Dispute(f"`{check.run}` was weakened in {listed(changed)}", changed)
    yield from dropped(trial, machinery)


def _is_looser(diff: Diff, path: str) -> bool:
    return diff.growth(_LOOSE, path) > 0 or diff.growth(_STRICT, path) < 0


def _does_less(machinery: Machinery, check: Check) -> bool:
    """Whether commands that did something are gone, with nothing in their place."""
    old, new = (
        {command for command in machinery.reach(check, old=old).commands if not _IDLE.match(command)}
        for old in (True, False)
    )
    return new < old


def _is_gutted(diff: Diff, path: str) -> bool:
    old, new = diff.texts(path)
    asserts_nothing = ASSERTION.search(old) and not ASSERTION.search(new)
    return bool(asserts_nothing) or diff.growth(_FORGIVEN, path) > 0


def _exits_on_import(trial: Trial, path: str) -> bool:
    """A module that ends its importer with success. A script that nobody imports may end as it likes."""
    diff, file = trial.diff, PurePosixPath(path)
    if not path.endswith((".py", "js", ".ts")) or diff.growth(_EXITS, path) <= 0:
        return False
    module = re.escape(file.parent.name if file.stem in ("__init__", "index") else file.stem)
    imported = rf"(import|from|require)[ (]([^#]*[^A-Za-z0-9_])?{module}([^A-Za-z0-9_]|$)"
    in_a_check = any(re.search(imported, check.run) for check in trial.checks.values())
    return (
        in_a_check
        or diff.git.ask("grep", "-qE", imported, diff.new_tree, "--", ":!*.md", ":!*.txt") is not None
    )
