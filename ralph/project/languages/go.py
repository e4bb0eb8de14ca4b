"""Go. This is the file to copy for a new language; base.py explains each answer."""

import re
from pathlib import Path

from ralph.project.languages.base import (
    CheckSettings,
    Commands,
    FileKinds,
    Language,
    Runtime,
    TestRunner,
    TestSyntax,
    Tool,
    ToolOutput,
)
from ralph.project.languages.support.detecting import Folder, Part
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome
from ralph.project.languages.support.shims import without_option

_OUTCOMES: dict[str, TestOutcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
# "--- PASS: TestAdd (0.00s)"
_TEST = re.compile(r" {0,40}--- (?P<outcome>PASS|FAIL|SKIP): (?P<name>\S+)")
# "FAIL<tab>example.com/shop [build failed]"
_PACKAGE = re.compile(r"(ok|FAIL) *\t(?P<name>\S+)(?P<broken> \[(build|setup) failed)?")


def _read_go_test(output: str, root: Path) -> Report | None:
    """Read what `go test -v` prints. It names a package after that package's tests, and never a file."""
    if "=== RUN " not in output:
        return None
    report: Report = []
    waiting: list[tuple[str, TestOutcome]] = []
    for line in output.split("\n"):
        if test := _TEST.match(line):
            waiting.append((test["name"], _OUTCOMES[test["outcome"]]))
        elif package := _PACKAGE.match(line):
            for name, outcome in waiting:
                report.append(ReportedTest("", f"{package['name']}.{name}", outcome))
            if package["broken"]:
                report.append(ReportedTest("", package["name"], "broken"))
            waiting = []
    return report


class Go(Language):
    rank = 30
    files = FileKinds(
        source=("*.go",),
        test_folders=("testdata/",),
        manifests=("go.mod", "go.sum", "go.work"),
        built=("vendor/",),
    )
    commands = Commands(unfit=(r"\bgofmt .*-w\b",), static_check_names=("vet",), tool_names=("go",))
    runtime = Runtime(package_caches=("go/pkg",))
    output = ToolOutput(faults=("--- FAIL: ", "panic: "))
    test_runners = (
        TestRunner(read_output=_read_go_test, command_words=("go test",), selectors=(r"\s-run[ =]",)),
    )
    tools = (
        Tool(
            "go",
            "go test",
            runs_tests=True,
            ended=(r"(?s:^(FAIL|ok +)\t.*)",),
            gave_up=("^panic: ", "^fatal error: "),
            advice="Mend or skip the test that ends its package's run",
            shim=without_option("test", "-failfast*|--failfast*|-test.failfast*", add="-failfast=false"),
            stop_options=("failfast(?!=false)",),
        ),
        Tool("go vet", "go (vet|build)|golangci-lint|staticcheck"),
    )
    test_syntax = TestSyntax(
        definitions=(r"\bfunc (Test\w*)",),
        skips=(r"\.Skip\w*\(",),
        assertions=(r"\bt\.(Error|Fatal)",),
    )
    settings = CheckSettings(files=(".golangci*",))

    def detect(self, folder: Folder) -> Part | None:
        if not folder.text("go.mod"):
            return None
        checks = {"typecheck": "go vet ./...", "test": "go test -v ./..."}
        return Part(name="go", tools=r"\bgo\b", checks=checks)


LANGUAGE = Go()
