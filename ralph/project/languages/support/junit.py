"""Reads JUnit XML, in the dialects of the runners that write it."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ralph.project.languages.support.failures import Failure, FailureReader, FailureSite
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.reports import JunitLocator, Report, ReportedTest, TestOutcome, from_root
from ralph.system import xml_outline

_ROOTDIR = re.compile(r"^rootdir: ([^,\n]+)", re.M)
_ASSERTION_TYPE = re.compile("assert|expectation|comparison", re.I)
_SPELLED_COLOUR = re.compile(r"#x1B\[[\d;]*m")  # XML cannot hold an escape, so pytest spells it out
_PATH_LIKE = re.compile(r"[\w@./-]{1,200}")


class _Case(NamedTuple):
    suite: ElementTree.Element
    element: ElementTree.Element


@dataclass(frozen=True)
class JunitReader:
    """Reads the XML that one run of a check has written, and finds each test's file."""

    root: Path
    trace: CommandTrace
    locators: Sequence[JunitLocator]
    failure_readers: Sequence[FailureReader]

    def read(self, data: bytes, near: Path, output: str) -> Report | None:
        """None if it is no JUnit XML. Its paths are likeliest to start from `near` or a folder above."""
        try:
            document = ElementTree.fromstring(data.lstrip())
        except (ElementTree.ParseError, LookupError, ValueError):
            return None
        suites = [element for element in document.iter() if element.tag in ("testsuite", "testsuites")]
        if not suites:
            return None
        cases = list(_cases(suites))
        if not cases:
            return []
        base = self._base_of(cases, self._possible_bases(near, output))
        report = []
        for case in cases:
            outcome = _outcome(case.element)
            if outcome is None:
                continue
            file, name = self._file_and_name(case, base)
            if outcome == "failed" and name == file:  # Vitest's case for a file that it cannot load
                outcome = "broken"
            if file:
                file = from_root(base / file, self.root)
            failure = Failure()
            if outcome in ("failed", "broken"):
                site = FailureSite(self.root, file, is_loading=outcome == "broken", folders=(near, base))
                failure = self._failure(case.element, site)
            report.append(ReportedTest(file, name.replace(f"{self.root}/", ""), outcome, failure))
        return report

    def _failure(self, case: ElementTree.Element, site: FailureSite) -> Failure:
        element = next(child for child in case if child.tag in ("failure", "error"))
        message = _SPELLED_COLOUR.sub("", element.get("message", ""))
        text = _SPELLED_COLOUR.sub("", element.text or "").strip()
        for read in self.failure_readers:
            if failure := read(text or message, site):
                return failure
        is_assertion = _ASSERTION_TYPE.search(element.get("type", ""))
        return Failure("assertion" if is_assertion else "other", site.shortened(message or text))

    def _base_of(self, cases: list[_Case], folders: Iterable[Path]) -> Path:
        """The first folder that has the files of both the first and the last case."""
        for folder in folders:
            if all(self._file_and_name(case, folder)[0] for case in (cases[0], cases[-1])):
                return folder
        return self.root

    def _possible_bases(self, near: Path, output: str) -> Iterator[Path]:
        """Where a report's paths may start from, likeliest first. The XML does not say."""
        root = self.root
        for folder in (near, *near.parents):
            if folder.is_relative_to(root):
                yield folder
        for printed in _ROOTDIR.findall(output):  # pytest prints it, unless it is told to be quiet
            yield Path(printed)
        for word in dict.fromkeys(_PATH_LIKE.findall(" ".join(self.trace.commands))):
            for folder in (root / word, *(root / word).parents):
                if root in folder.parents:
                    yield folder
        for name in sorted(self.trace.folders):
            yield root / name
        yield from sorted(root.glob("[!.]*/"))
        yield from sorted(root.glob("[!.]*/[!.]*/"))

    def _file_and_name(self, case: _Case, base: Path) -> tuple[str, str]:
        """A case's file, or "" if that is not under `base`, and its name."""
        name, class_name = case.element.get("name", ""), case.element.get("classname", "")
        suite_name = case.suite.get("name", "")
        stated_file = case.element.get("file") or case.suite.get("file") or ""
        # The class name comes first: pytest's `file` is where a test is defined, and it may be inherited.
        for locate in self.locators:
            if located := locate(class_name or name, base, stated_file):
                file, classes = located
                return file, "::".join([*classes, name])
        file = next((path for path in (stated_file, class_name, suite_name) if is_file(base / path)), "")
        group = class_name or suite_name
        if group in ("", file) or name.startswith(group):
            return file, name
        return file, f"{group} > {name}"


class JunitFiles:
    """The XML files that a command writes by itself. Make this before the command runs."""

    def __init__(self, patterns: list[str], reader: JunitReader) -> None:
        self._patterns = patterns
        self._reader = reader
        self._stamps_before = self._stamps()

    def reports(self, output: str) -> list[Report]:
        """The files that the command left as they were do not count."""
        reports = []
        for path, stamp in sorted(self._stamps().items()):
            if stamp == self._stamps_before.get(path):
                continue
            report = self._reader.read(xml_outline.of_file(path), path.parent, output)
            if report is not None:
                reports.append(report)
        return reports

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        root = self._reader.root
        paths = []
        for pattern in self._patterns:
            names = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207  (may be absolute)
            paths += [root / name for name in (*names, pattern)]
        return {path: (path.stat().st_ctime_ns, path.stat().st_ino) for path in paths if path.is_file()}


def is_file(path: Path) -> bool:
    """Unlike Path.is_file, this does not raise when a test's name is too long for a path."""
    return os.path.isfile(path)  # noqa: PTH113


def _cases(suites: list[ElementTree.Element]) -> Iterator[_Case]:
    for suite in suites:
        for element in suite.findall("testcase"):
            if element.get("name"):  # pytest leaves a nameless case for a test that was interrupted
                yield _Case(suite, element)


def _outcome(case: ElementTree.Element) -> TestOutcome | None:
    """None for a case that is no test. pytest writes one for a file that it skips, or cannot load."""
    messages = {child.tag: child.get("message") for child in case}
    if messages.get("error") == "collection failure":
        return "broken"
    if messages.get("skipped") == "collection skipped":
        return None
    if "failure" in messages or "error" in messages:
        return "failed"
    if "skipped" in messages or case.get("status") in ("notrun", "disabled"):
        return "skipped"
    return "passed"
