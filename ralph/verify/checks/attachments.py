"""Keeps the screenshots and traces that tests have left, beside the log of their check."""

import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ralph.project.languages.support.reports import Report, ReportedTest
from ralph.verify.checks.results import CheckResult

_MOST_KEPT = 60
_MOST_SHOWN = 12
_LARGEST = 30 << 20
_LONGEST_TITLE = 80


def keep(reports: list[Report], log: Path | None, root: Path) -> list[Report]:
    """The same reports, with each attachment copied or dropped. Failures and recent edits come first."""
    tests = [test for report in reports for test in report if test.attachments]
    if not tests:
        return reports
    tests.sort(key=lambda test: (test.outcome != "failed", -_last_edit(root / test.file)))
    copies: dict[Path, Path] = {}
    for test in tests:
        for path in test.attachments:
            if log and len(copies) < _MOST_KEPT and path.is_file() and path.stat().st_size <= _LARGEST:
                copies[path] = shutil.copyfile(path, log.with_name(_name(log, len(copies) + 1, test, path)))

    def with_copies(test: ReportedTest) -> ReportedTest:
        return test._replace(attachments=tuple(copies[path] for path in test.attachments if path in copies))

    return [list(map(with_copies, report)) for report in reports]


def of_tests(results: Iterable[CheckResult], is_wanted: Callable[[str], bool], logs: Path) -> list[str]:
    """For a verdict's `files`. A result that was remembered has left its files in another folder."""
    names = [
        name
        for result in results
        for test, its_names in sorted(
            result.attachments.items(), key=lambda each: each[0] not in result.causes
        )
        for name in its_names
        if is_wanted(test) and (logs / name).exists()
    ]
    return names[:_MOST_SHOWN]


def _name(log: Path, number: int, test: ReportedTest, path: Path) -> str:
    title = re.sub(r"\W+", "-", test.name).encode()[:_LONGEST_TITLE].decode(errors="ignore").strip("-")
    ending = ".trace.zip" if path.suffix == ".zip" else ".png"
    return f"{log.stem}--{number}-{title}{ending}"


def _last_edit(path: Path) -> float:
    return path.stat().st_mtime if path.is_file() else 0
