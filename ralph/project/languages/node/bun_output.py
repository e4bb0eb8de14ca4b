"""Reads each test's outcome from what `bun test` prints when it has no terminal."""

import glob
import re
from collections.abc import Iterable
from itertools import dropwhile, takewhile
from pathlib import Path

from ralph.project.languages.node.failures import failure_in
from ralph.project.languages.support.failures import Failure, FailureSite
from ralph.project.languages.support.junit import is_file
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome

SUMMARY = r"^Ran \d+ tests? across \d+ files?"
_OUTCOMES: dict[str, TestOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped", "todo": "skipped"}
# "src/cart.test.ts:", which is "::group::src/cart.test.ts:" on GitHub Actions
_FILE = re.compile(r"(?:::group::)?(?P<name>[^\s|][^|]*\.[cm]?[jt]sx?):")
# "(pass) cart > adds [0.05ms]"
_TEST = re.compile(r"\((?P<outcome>pass|fail|skip|todo)\) (?P<name>.*?)(?: \[[\d.]+m?s\])?")
_ERROR = re.compile(r"\w*[Ee]rror: ")
# After a long run, the tests that did not pass are listed once more.
_RECAP = re.compile(r"\d+ tests? (failed|skipped|todo):")


def read_bun_test(output: str, root: Path) -> Report | None:
    if not re.search(SUMMARY, output, re.M):
        return None
    report: Report = []
    file = None
    printed: list[str] = []  # Bun prints a test's error before its name
    lines = output.split("\n")
    for index, line in enumerate(lines):
        if header := _FILE.fullmatch(line):
            file, printed = _from_root(header["name"], root), []
        elif _RECAP.fullmatch(line) or re.match(SUMMARY, line):
            file = None
        elif file is None:
            continue
        elif test := _TEST.fullmatch(line):
            failure = _failure(printed, FailureSite(root, file)) if test["outcome"] == "fail" else Failure()
            report.append(ReportedTest(file, test["name"], _OUTCOMES[test["outcome"]], failure))
            printed = []
        elif line == "# Unhandled error between tests":
            boxed = takewhile(lambda line: not line.startswith("-----"), lines[index + 2 :])
            failure = _failure(boxed, FailureSite(root, file, is_loading=True))
            report.append(ReportedTest(file, "", "broken", failure))
        else:
            printed.append(line)
    names_passes = any(test.outcome == "passed" for test in report)
    if not names_passes and re.search(r"^ *[1-9]\d* pass$", output, re.M):  # as with --dots
        return None
    return report


def _failure(lines: Iterable[str], site: FailureSite) -> Failure:
    """Before the error come the lines of source around it, and whatever the test printed."""
    return failure_in("\n".join(dropwhile(lambda line: not _ERROR.match(line), lines)), site)


def _from_root(name: str, root: Path) -> str:
    """Bun names a file from the folder that it ran in, which may be that of a workspace."""
    if is_file(root / name) or Path(name).is_absolute():
        return name
    found = [path for above in ("*", "*/*") for path in root.glob(f"{above}/{glob.escape(name)}")]
    found = [path for path in found if "node_modules" not in path.relative_to(root).parts]
    return str(found[0].relative_to(root)) if len(found) == 1 else name
