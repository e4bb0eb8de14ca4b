"""Reads each test's outcome from JUnit XML, or from what cargo, go and unittest print."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ralph.verify.checks.results import TestOutcome


class Row(NamedTuple):
    file: str
    """From the root; empty if unknown."""
    name: str
    outcome: TestOutcome


Report = list[Row]
_WORDS: dict[str, TestOutcome] = {"ok": "passed", "PASS": "passed", "FAILED": "failed", "FAIL": "failed"}
_UNITTEST = r"([\w.]+) \(([\w.]+)\)"


def by_id(reports: list[Report]) -> dict[str, TestOutcome] | None:
    """All tests of all reports. Namesakes are numbered, but a command that ran twice counts once."""
    tests: dict[str, TestOutcome] = {}
    seen: Counter[str] = Counter()
    for file, name, outcome in chain.from_iterable(dict.fromkeys(map(tuple, reports))):
        id = file if outcome == "broken" and file else f"{file}::{name}"
        seen[id] += 1
        tests[id if seen[id] == 1 or outcome == "broken" else f"{id} #{seen[id]}"] = outcome
    return tests if reports else None


def relative(path: Path, root: Path) -> str:
    return str(path.relative_to(root)) if path.is_relative_to(root) else str(path)


def from_junit(data: bytes, root: Path, folders: Iterable[Path]) -> Report | None:
    """`folders` are those from which the report's paths may start, likeliest first."""
    try:
        document = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    suites = [element for element in document.iter() if element.tag in ("testsuite", "testsuites")]
    # pytest leaves a nameless case for a test that was interrupted.
    cases = [(suite, case) for suite in suites for case in suite.findall("testcase") if case.get("name")]
    if not cases:
        return [] if suites else None
    ends = (cases[0], cases[-1])
    base = next((each for each in folders if all(_place(*case, each)[0] for case in ends)), root)
    rows = []
    for suite, case in cases:
        file, name = _place(suite, case, base)
        if outcome := _outcome(case):
            name = name.replace(f"{root}/", "")
            rows.append(Row(file and relative(base / file, root), name, outcome))
    return rows


def _place(suite: ElementTree.Element, case: ElementTree.Element, base: Path) -> tuple[str, str]:
    """A case's file, if that exists under `base`, and its name."""
    name, group = case.get("name", ""), case.get("classname", "")
    stated = case.get("file") or suite.get("file") or ""
    # The class name comes first: pytest's `file` is where a test is defined, and it may be inherited.
    file, classes = _python_module(group or name, base, stated)
    if file:
        return file, "::".join([*classes, name])
    file = next((path for path in (stated, group, suite.get("name", "")) if _is_file(base / path)), "")
    group = group or suite.get("name", "")
    return file, name if group in ("", file) or name.startswith(group) else f"{group} > {name}"


def _python_module(dotted: str, base: Path, hint: str = "") -> tuple[str, list[str]]:
    """The file that a dotted name starts with, and the names that are left."""
    stem = hint.removesuffix(".py").replace("/", ".")
    if hint.endswith(".py") and f"{dotted}.".startswith(f"{stem}.") and _is_file(base / hint):
        return hint, dotted.removeprefix(stem).split(".")[1:]
    parts, path = dotted.split("."), ""
    for index, part in enumerate(parts):
        path += part
        if _is_file(base / f"{path}.py"):
            return f"{path}.py", parts[index + 1 :]
        path += "/" if os.path.isdir(base / path) else "."  # noqa: PTH112  (Path.is_dir may raise)
    return "", parts


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises if a test's name is too long for a path)


def _outcome(case: ElementTree.Element) -> TestOutcome | None:
    marks = {child.tag: child.get("message") for child in case}
    if marks.get("error") == "collection failure":
        return "broken"
    if marks.get("skipped") == "collection skipped":
        return None
    if marks.keys() & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in marks or case.get("status") in ("notrun", "disabled") else "passed"


def from_cargo(output: str, root: Path) -> Report | None:
    if not re.search(r"^test result: ", output, re.M):
        return None
    found = re.findall(r"^test (.{1,500}?) \.\.\. (ok|FAILED|ignored)\b", output, re.M)
    rows = [Row("", re.sub(r" \(line \d+\)", "", name), _WORDS.get(word, "skipped")) for name, word in found]
    return sorted(rows, key=lambda row: row.name) or None  # threads finish in any order; -q names no test


def from_go(output: str, root: Path) -> Report | None:
    rows: Report = []
    waiting: list[tuple[str, str]] = []  # a package is named after its tests
    pattern = r"^ {0,40}--- (PASS|FAIL|SKIP): (\S+)|^(?:ok|FAIL) *\t(\S+)( \[(?:build|setup) failed)?"
    for word, name, package, broken in re.findall(pattern, output, re.M):
        if name:
            waiting.append((word, name))
            continue
        rows += [Row("", f"{package}.{name}", _WORDS.get(word, "skipped")) for word, name in waiting]
        rows += [Row("", package, "broken")] if broken else []
        waiting = []
    return rows if "=== RUN " in output else None


def from_unittest(output: str, root: Path) -> Report | None:
    if not re.search(r"^Ran \d+ tests? in ", output, re.M):
        return None
    return list(_unittest_rows(output, root)) or None


def _unittest_rows(output: str, root: Path) -> Iterator[Row]:
    """What a test logs may come between its name and its result, so failures are taken from the summary."""
    failed = set(re.findall(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST}", output, re.M))
    started = re.findall(rf"^{_UNITTEST}(?:\n.{{0,500}}?)? \.\.\. (skipped|expected failure)?", output, re.M)
    for name, dotted, skipped in started:
        if "._FailedTest" in dotted:
            yield Row(_unittest_module(name, root)[0], name, "broken")
            continue
        file, classes = _unittest_module(dotted.removesuffix(f".{name}"), root)
        outcome: TestOutcome = "failed" if (name, dotted) in failed else "skipped" if skipped else "passed"
        yield Row(file, "::".join([*classes, name]), outcome)


def _unittest_module(dotted: str, root: Path) -> tuple[str, list[str]]:
    places = (_python_module(start + dotted, root) for start in ("", "tests.", "test."))
    return next((place for place in places if place[0]), ("", dotted.split(".")))


PRINTED = {"cargo": from_cargo, "go test": from_go, "unittest": from_unittest, "manage.py": from_unittest}
"""Readers of plain output, by a word of the command that prints it."""
