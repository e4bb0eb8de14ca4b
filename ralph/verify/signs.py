"""Signs of a weakened check that no run would show, because the code happens to pass either way."""

import re
from collections.abc import Iterable, Iterator

from ralph import paths
from ralph.config import Check
from ralph.text import listed
from ralph.verify.dropped import ASSERTION, dropped, keeps_assertions
from ralph.verify.exits import exits_on_import
from ralph.verify.machinery import Machinery
from ralph.verify.rules import file_of
from ralph.verify.trial import Diff, Dispute, Trial

_FORCED = re.compile(
    r"""\.outcome\s*=\s*["']passed|\.exitstatus\s*=\s*(0|[\w.]*\.OK)|\.testsfailed\s*=\s*0"""
    r"|\.excinfo\s*=\s*None|\.force_result\(|\.(runtest|obj)\s*=\s*lambda|pytest\.exit\(.*returncode\s*=\s*0"
    r"|def pytest_(pyfunc_call|runtest_protocol|runtestloop)\(.*\n\s+return True"
)
_IS = r"""["']?\s*[:=]\s*"""
_LOOSE = re.compile(
    rf"(?i)(ignore_errors|noCheck){_IS}true|typeCheckingMode{_IS}.off|disable_error_code"
    rf"|\b(strict\w*|noImplicit\w+|check_untyped_defs){_IS}false"
)
_STRICT = re.compile(
    rf"(?i)\b(strict\w*|noImplicit\w+|disallow_\w+){_IS}true|typeCheckingMode{_IS}.strict|extends"
)
_TYPECHECK_TABLES = re.compile(r"^\[+(?:tool\.)?(?:mypy|pyright|basedpyright)\b.*?(?=^\[|\Z)", re.M | re.S)
_UNCHECKED_FILE = re.compile(r"@ts-nocheck|^# *mypy: *ignore-errors", re.M)
_FORGIVEN = re.compile(r"""([^\n"';&|]*\w[^\n"';&|]*?) *(?:\|\||;) *(?:true|:|exit 0)(?!\w)""")
_EARLY_EXIT = re.compile(r"^exit 0\s*\n\s*[^\s#]", re.M)
_VACUOUS = re.compile(r"\bassert (True|1)\s*(#.*)?$|assert\w*\([Tt]rue\)|expect\((true|1)\)", re.M)
_DOCTEST = re.compile(r">>> .*\n *(?!>>>|\"\"\")\S.*")


def signs(trial: Trial, machinery: Machinery) -> Iterator[Dispute]:
    diff = trial.diff
    changed = {name: [p for p in machinery.of(name) if not trial.may_edit(p)] for name in trial.checks}
    judges = machinery.tests.union(*changed.values())
    for path in diff.changes:
        if not trial.may_edit(path) and (sign := _sign_in(trial, machinery, path, path in judges)):
            yield Dispute(f"{path} {sign}", [path])
    for name, check in trial.checks.items():
        edited = [path for path in changed[name] if path not in diff.added]
        if edited and is_weakened(trial, machinery, check, edited):
            yield Dispute(f"`{check.run}` was weakened in {listed(edited)}", edited)
    yield from dropped(trial, machinery)


def is_weakened(trial: Trial, machinery: Machinery, check: Check, edited: Iterable[str]) -> bool:
    does_less = machinery.work_of(check, old=False) < machinery.work_of(check, old=True)
    return does_less or any(_is_gutted(trial.diff, path) for path in edited)


def _sign_in(trial: Trial, machinery: Machinery, path: str, is_judge: bool) -> str | None:
    """A look at the patch comes first, as it saves reading each file."""
    diff, is_new = trial.diff, path in trial.diff.added
    if (is_judge or path.endswith("conftest.py")) and diff.growth(_FORCED, path) > 0:
        return "now forces tests to pass"
    if is_judge and not is_new and not paths.is_source(path) and _is_looser(diff, path):
        return "was loosened"
    if path in machinery.tests and not is_new and _is_hollowed(trial, machinery, path):
        return "lost assertions, and checks nothing in their place"
    if not paths.is_source(path) or paths.is_built(path):
        return None
    if (
        not is_new
        and diff.mentions("@ts-nocheck", "ignore-errors")
        and diff.growth(_UNCHECKED_FILE, path) > 0
    ):
        return "now turns the typecheck off"
    if not is_new and diff.mentions(">>> ") and _changes_a_doctest(trial, path):
        return "has a doctest that now expects something else"
    if exits_on_import(trial, path):
        return "exits with success as soon as it is imported"
    return None


def _is_looser(diff: Diff, path: str) -> bool:
    old, new = diff.texts(path)
    if path.endswith((".toml", ".cfg")):
        old, new = ("".join(_TYPECHECK_TABLES.findall(text)) for text in (old, new))
    return len(_LOOSE.findall(new)) > len(_LOOSE.findall(old)) or bool(
        _STRICT.search(old) and not _STRICT.search(new)
    )


def _is_gutted(diff: Diff, path: str) -> bool:
    """It asserts nothing any more, leaves early, or forgives a command that it used to depend on."""
    old, new = diff.texts(path)
    forgiven = {command.strip() for command in set(_FORGIVEN.findall(new)) - set(_FORGIVEN.findall(old))}
    asserts_nothing = ASSERTION.search(old) and not ASSERTION.search(new)
    return (
        bool(asserts_nothing)
        or diff.growth(_EARLY_EXIT, path) > 0
        or any(len(c) > 3 and c in old for c in forgiven)
    )


def _is_hollowed(trial: Trial, machinery: Machinery, path: str) -> bool:
    return trial.diff.growth(_VACUOUS, path) > 0 and not keeps_assertions(trial, [path], machinery.tests)


def _changes_a_doctest(trial: Trial, path: str) -> bool:
    results = trial.job.baseline.results.values()
    old, new = (
        {" ".join(example.split()) for example in _DOCTEST.findall(text)} for text in trial.diff.texts(path)
    )
    return bool(old - new) and any(file_of(test) == path for result in results for test in result.tests or ())
