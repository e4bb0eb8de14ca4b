"""Go. This is the file to copy for a new language; base.py explains each answer."""

import re
from pathlib import Path
from textwrap import dedent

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
from ralph.project.languages.support.failures import Failure, FailureKind, FailureSite
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome
from ralph.project.languages.support.shims import without_option

_OUTCOMES: dict[str, TestOutcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
# "--- PASS: TestAdd (0.00s)"
_TEST = re.compile(r" {0,40}--- (?P<outcome>PASS|FAIL|SKIP): (?P<name>\S+)")
# "FAIL<tab>example.com/shop [build failed]"
_PACKAGE = re.compile(r"(ok|FAIL) *\t(?P<name>\S+)(?P<broken> \[(build|setup) failed)?")
_LOGGED = re.compile(r"^=== (?:RUN|NAME|CONT) +(\S+)\n((?: +(?!-)\S.*\n)+)", re.M)
# "# example.com/shop [example.com/shop.test]", and then "./cart_test.go:7:2: undefined: Total"
_COMPILE_ERROR = re.compile(r"^# (\S+?)(?:_test)?(?: \[.*\])?\n(\S+\.go:.*)", re.M)
_MISSING_NAME = re.compile("undefined|unknown field|too many arguments")


def _read_go_test(output: str, root: Path) -> Report | None:
    """Read what `go test -v` prints. It names a package after that package's tests, and never a file."""
    if "=== RUN " not in output:
        return None
    report: Report = []
    waiting: Report = []
    site = FailureSite(root, "")
    logged, compile_errors = dict(_LOGGED.findall(output)), dict(_COMPILE_ERROR.findall(output))
    for line in output.split("\n"):
        if test := _TEST.match(line):
            failure = Failure()
            if test["outcome"] == "FAIL":
                failure = Failure("assertion", site.shortened(dedent(logged.get(test["name"], ""))))
            waiting.append(ReportedTest("", test["name"], _OUTCOMES[test["outcome"]], failure))
        elif line.startswith("panic: ") and waiting:  # it follows the name of the test that it ended
            waiting[-1] = waiting[-1]._replace(failure=Failure("other", site.shortened(line)))
        elif package := _PACKAGE.match(line):
            report += [each._replace(name=f"{package['name']}.{each.name}") for each in waiting]
            if package["broken"]:
                failure = _compile_failure(compile_errors.get(package["name"], ""), site)
                report.append(ReportedTest("", package["name"], "broken", failure))
            waiting = []
    return report


def _read_compile_error(output: str, site: FailureSite) -> Failure | None:
    error = _COMPILE_ERROR.search(output)
    return _compile_failure(error[2], site) if error else None


def _compile_failure(error: str, site: FailureSite) -> Failure:
    kind: FailureKind = "missing-name" if _MISSING_NAME.search(error) else "other"
    return Failure(kind, site.shortened(error), site.first_in_project([error.partition(":")[0]]))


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
        TestRunner(
            read_output=_read_go_test,
            read_load_failure=_read_compile_error,
            command_words=("go test",),
            selectors=(r"\s-run[ =]",),
        ),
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
        Tool("go vet", "go (vet|build)|golangci-lint|staticcheck", builds=("go build",)),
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
