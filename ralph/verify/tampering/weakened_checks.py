"""Signs of a weakened check that no run would show, because the code happens to pass either way."""

import re
from collections.abc import Iterable, Iterator

from ralph.model.config import Check
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.verify.checks.rules import file_of
from ralph.verify.diff import Diff
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.early_exit import exits_on_import
from ralph.verify.tampering.removed_tests import ASSERTION, dropped, keeps_assertions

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


def signs(work: CheckedWork) -> Iterator[Dispute]:
    diff = work.diff
    changed = {name: [p for p in work.files.of(name) if not work.may_edit(p)] for name in work.checks}
    judges = work.files.tests.union(*changed.values())
    for path in diff.changes:
        if not work.may_edit(path) and (sign := _sign_in(work, path, path in judges)):
            yield Dispute(f"{path} {sign}", [path])
    for name, check in work.checks.items():
        edited = [path for path in changed[name] if path not in diff.added]
        if edited and is_weakened(work, check, edited):
            yield Dispute(f"`{check.run}` was weakened in {listed(edited)}", edited)
    yield from dropped(work)


def is_weakened(work: CheckedWork, check: Check, edited: Iterable[str]) -> bool:
    does_less = work.files.work_of(check, old=False) < work.files.work_of(check, old=True)
    return does_less or any(_is_gutted(work.diff, path) for path in edited)


def _sign_in(work: CheckedWork, path: str, is_judge: bool) -> str | None:
    """A look at the patch comes first, as it saves reading each file."""
    diff, is_new = work.diff, path in work.diff.added
    if (is_judge or path.endswith("conftest.py")) and diff.growth(_FORCED, path) > 0:
        return "now forces tests to pass"
    if is_judge and not is_new and not file_kinds.is_source(path) and _is_looser(diff, path):
        return "was loosened"
    if path in work.files.tests and not is_new and _is_hollowed(work, path):
        return "lost assertions, and checks nothing in their place"
    if not file_kinds.is_source(path) or file_kinds.is_built(path):
        return None
    if (
        not is_new
        and diff.mentions("@ts-nocheck", "ignore-errors")
        and diff.growth(_UNCHECKED_FILE, path) > 0
    ):
        return "now turns the typecheck off"
    if not is_new and diff.mentions(">>> ") and _changes_a_doctest(work, path):
        return "has a doctest that now expects something else"
    if exits_on_import(work, path):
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


def _is_hollowed(work: CheckedWork, path: str) -> bool:
    return work.diff.growth(_VACUOUS, path) > 0 and not keeps_assertions(work, [path], work.files.tests)


def _changes_a_doctest(work: CheckedWork, path: str) -> bool:
    results = work.job.baseline.results.values()
    old, new = (
        {" ".join(example.split()) for example in _DOCTEST.findall(text)} for text in work.diff.texts(path)
    )
    return bool(old - new) and any(file_of(test) == path for result in results for test in result.tests or ())
