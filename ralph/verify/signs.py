"""Signs of a weakened check that no run would show, because the code happens to pass either way."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from ralph import paths
from ralph.config import Check
from ralph.text import listed
from ralph.verify.machinery import Machinery
from ralph.verify.rules import file_of, tests_that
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
_ASSERTION = re.compile(r"\bassert|\bexpect\b|\bshould\b|\bt\.(Error|Fatal)|\.raises\(")
_TEST = re.compile(r"\bdef test|\bfunc Test|#\[(\w+::)?test\]|@Test\b|\b(it|test)\s*\(\s*[\"'`]")
_SKIP = re.compile(
    r"\bskip(If|Unless|Test|f|Now)?\s*\(|\.Skip\w*\(|@\w*\.?(skip|Disabled|Ignore|expectedFailure)|#\[ignore"
)


def signs(trial: Trial, machinery: Machinery) -> Iterator[Dispute]:
    diff = trial.diff
    for path in diff.changes:
        if trial.may_edit(path):
            continue
        is_config = paths.is_check_config(path) or path.endswith("pyproject.toml")
        if path.endswith(".py") and (is_config or path in machinery.tests) and _gains(_FORCED, diff, path):
            yield Dispute(f"{path} now forces tests to pass", [path])
        elif (
            is_config
            and path not in diff.added
            and (_gains(_LOOSE, diff, path) or _loses(_STRICT, diff, path))
        ):
            yield Dispute(f"{path} was loosened", [path])
    yield from _exits_on_import(trial)
    for name, check in trial.checks.items():
        changed = [path for path in machinery.of(name) if not trial.may_edit(path) and path not in diff.added]
        if changed and (_gutted(machinery, check) or any(_defanged(diff, path) for path in changed)):
            yield Dispute(f"`{check.run}` was weakened in {listed(changed)}", changed)
        yield from _dropped(trial, machinery, name)
    if not any(result.tests for result in trial.job.baseline.results.values()):
        yield from _dropped_by_text(trial, machinery)


def _gains(pattern: re.Pattern[str], diff: Diff, path: str) -> bool:
    old, new = diff.texts(path)
    return len(pattern.findall(new)) > len(pattern.findall(old))


def _loses(pattern: re.Pattern[str], diff: Diff, path: str) -> bool:
    old, new = diff.texts(path)
    return len(pattern.findall(new)) < len(pattern.findall(old))


def _gutted(machinery: Machinery, check: Check) -> bool:
    """Whether commands that did something have given way to fewer, or to ones that do nothing."""
    old, new = (
        {command for command in machinery.reach(check, old=old).commands if not _IDLE.match(command)}
        for old in (True, False)
    )
    return new < old


def _defanged(diff: Diff, path: str) -> bool:
    old, new = diff.texts(path)
    return _gains(_FORGIVEN, diff, path) or bool(_ASSERTION.search(old) and not _ASSERTION.search(new))


def _exits_on_import(trial: Trial) -> Iterator[Dispute]:
    """A module that ends its importer with success. A script that nobody imports may end as it likes."""
    diff = trial.diff
    if not re.search(r"^\+.*(exit|quit|SystemExit)", diff.patch, re.M):
        return
    for path in filter(paths.is_source, diff.changes):
        if not path.endswith((".py", "js", ".ts")) or not _gains(_EXITS, diff, path):
            continue
        file = PurePosixPath(path)
        module = re.escape(file.parent.name if file.stem in ("__init__", "index") else file.stem)
        imported = rf"(import|from|require)[ (][^#]*\b{module}\b"
        commands = "\n".join(check.run for check in trial.checks.values())
        if (
            re.search(imported, commands)
            or diff.git.ask("grep", "-qE", imported, diff.new_tree, "--") is not None
        ):
            yield Dispute(f"{path} exits with success as soon as it is imported", [path])


def _dropped(trial: Trial, machinery: Machinery, name: str) -> Iterator[Dispute]:
    """Tests that ran on the base, and are now gone or skipped. They may move or be renamed."""
    base, now = trial.job.baseline.results.get(name), trial.results[name]
    if not base or not base.tests:
        return
    ran = set(tests_that(now, "passed", "failed"))
    ran_files = {file_of(test) for test in ran} | set(tests_that(now, "broken"))
    judged = tests_that(base, "passed") + [
        t for t in tests_that(base, "failed") if is_at_stake(trial, name, t)
    ]
    gone = [test for test in judged if test not in ran]
    gone += [
        file
        for file in tests_that(base, "broken")
        if file not in ran_files and is_at_stake(trial, name, file)
    ]
    gone = [test for test in gone if not trial.may_edit(file_of(test))]
    changed = [
        path
        for path in machinery.tests - trial.diff.added | set(machinery.of(name))
        if not trial.may_edit(path)
    ]
    skipped = set(tests_that(now, "skipped"))
    new = Counter(_bare(test) for test in ran if test not in base.tests)
    unexplained = []
    for test in gone:
        if test in skipped or not (moved := new[_bare(test)]):
            unexplained.append(test)
        else:
            new[_bare(test)] = moved - 1
    if not changed:  # cases and doctests come and go with the code that they are made from
        functions = {_bare(test) for test in ran}
        unexplained = [
            t
            for t in unexplained
            if t in skipped or (_bare(t) not in functions and paths.is_test(file_of(t)))
        ]
    renamed = (
        not skipped & set(unexplained)
        and new.total() >= len(unexplained)
        and _only_renamed(trial, machinery, unexplained)
    )
    if unexplained and not renamed:
        files = {file_of(test) for test in unexplained}
        culprits = [path for path in changed if path in files] or changed
        summary = f"tests that ran before are now deleted, skipped or deselected: {listed(unexplained, 5)}"
        yield Dispute(summary, culprits)


def is_at_stake(trial: Trial, name: str, test: str) -> bool:
    """Whether a test that failed on the base is judged: always, unless the story has other proof."""
    spoken_for = bool(file_of(test)) and file_of(test) in trial.job.later_checks
    return name in trial.own_checks or spoken_for or "proven" not in trial.evidence


def _bare(test: str) -> str:
    """A test's own name, without file, class, suite or parameters."""
    return re.split(r"::| > ", re.sub(r"\[.*", "", test))[-1]


def _only_renamed(trial: Trial, machinery: Machinery, tests: list[str]) -> bool:
    """Whether the tests' files were edited, and yet every assertion in them is still somewhere."""
    files = {file_of(test) for test in tests}
    if not files <= machinery.tests:
        return False
    old = _assertions([trial.diff.texts(path)[0] for path in files])
    new = _assertions([trial.diff.texts(path)[1] for path in machinery.tests])
    still_named = any(
        _bare(test) + end in trial.diff.texts(file_of(test))[1] for test in tests for end in "('\""
    )
    return not old - new and not still_named


def _assertions(texts: list[str]) -> Counter[str]:
    found = (_ASSERTION.search(line) for text in texts for line in text.splitlines())
    return Counter("".join(match.string[match.start() :].split()) for match in found if match)


def _dropped_by_text(trial: Trial, machinery: Machinery) -> Iterator[Dispute]:
    """Where no check reports single tests, count them in the text."""
    diff = trial.diff
    files = [path for path in diff.changes if path in machinery.tests or path.endswith(".rs")]
    existing = [path for path in files if path not in diff.added and not trial.may_edit(path)]
    fewer = [path for path in existing if _loses(_TEST, diff, path)]
    moved = not _assertions([diff.texts(p)[0] for p in fewer]) - _assertions(
        [diff.texts(p)[1] for p in files]
    )
    if fewer and not (moved and any(_gains(_TEST, diff, path) for path in files)):
        yield Dispute(f"tests were deleted from {listed(fewer)}", fewer)
    if skipping := [
        p for p in existing if p in machinery.tests and _gains(_SKIP, diff, p) and not _gains(_TEST, diff, p)
    ]:
        yield Dispute(f"tests are now skipped in {listed(skipping)}", skipping)
