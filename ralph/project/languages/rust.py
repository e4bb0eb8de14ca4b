"""Rust, with Cargo."""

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
    ToolOutput,
)
from ralph.project.languages.support.detecting import Folder, Part
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome

_OUTCOMES: dict[str, TestOutcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
# "test cart::adds ... ok"
_TEST = re.compile(r"^test (.{1,500}?) \.\.\. (ok|FAILED|ignored)\b", re.M)
_SUMMARY = re.compile(r"^test result: ", re.M)
_DOCTEST_LINE = re.compile(r" \(line \d+\)")


def _read_cargo_test(output: str, root: Path) -> Report | None:
    if not _SUMMARY.search(output):
        return None
    report = [
        ReportedTest("", _DOCTEST_LINE.sub("", name), _OUTCOMES[word]) for name, word in _TEST.findall(output)
    ]
    if not report:  # with -q it names no test
        return None
    return sorted(report, key=lambda test: test.name)  # its threads finish in any order


class Rust(Language):
    rank = 40
    files = FileKinds(
        source=("*.rs",),
        manifests=("Cargo.toml", "Cargo.lock"),
        detected_from=("{,.}clippy.toml",),
        never_committed=(re.compile(r"^target/(debug|release|tmp|CACHEDIR|\.rustc_info)"),),
        built=("target/",),
    )
    commands = Commands(
        unfit=(r"\bcargo (watch|dev)\b",), static_check_names=("clippy",), tool_names=("cargo",)
    )
    runtime = Runtime(variables={"CARGO_TERM_COLOR": "never"}, package_caches=(".cargo/registry",))
    output = ToolOutput(
        faults=(r"(fatal )?error\[\w+\]: ", r"thread '.*panicked"),
        summaries=(
            "test result: ",
            r"error: (could not compile|aborting due|test failed|\d+ targets? failed)",
        ),
        volatile=(r"(?<=') \(\d+\)(?= panicked)",),  # the id in "thread 'main' (4711) panicked"
    )
    test_runners = (
        TestRunner(read_output=_read_cargo_test, command_words=("cargo",), selectors=("cargo test ",)),
    )
    test_syntax = TestSyntax(
        definitions=(r"test\]\s+[\w ]*?(\w+)\(",),  # after #[test] or #[tokio::test]
        skips=(r"#\[ignore",),
        inline={".rs": r"^#\[cfg\(test\)\]\s*mod \w+ *\{"},
    )
    settings = CheckSettings(files=(".cargo/config{,.toml}", "clippy.toml"))

    def detect(self, folder: Folder) -> Part | None:
        manifest = folder.text("Cargo.toml")
        if not manifest:
            return None
        scope = " --workspace" if "[workspace]" in manifest else ""
        checks = {"typecheck": f"cargo check{scope}", "test": f"cargo test{scope} --no-fail-fast"}
        if "lints.clippy" in manifest or folder.text("clippy.toml") or folder.text(".clippy.toml"):
            checks["lint"] = f"cargo clippy{scope}"
        return Part(name="rust", tools=r"\bcargo\b", checks=checks)


LANGUAGE = Rust()
