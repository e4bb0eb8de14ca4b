"""Rust, with Cargo."""

import re
import tomllib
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
from ralph.project.languages.support.failures import Failure, FailureKind, FailureSite
from ralph.project.languages.support.places import Changes, Places
from ralph.project.languages.support.reading import parsed, table, text_of
from ralph.project.languages.support.reports import Report, ReportedTest, TestOutcome
from ralph.project.languages.support.shims import without_option

_OUTCOMES: dict[str, TestOutcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
# "test cart::adds ... ok"
_TEST = re.compile(r"^test (.{1,500}?) \.\.\. (ok|FAILED|ignored)\b", re.M)
_SUMMARY = re.compile(r"^test result: ", re.M)
_DOCTEST_LINE = re.compile(r" \(line \d+\)")
_PRINTED = re.compile(r"^---- (.{1,500}) stdout ----\n((?:(?!---- |failures:$).*\n)*)", re.M)
_PANIC = re.compile(r"^thread '.* panicked at .*\n", re.M)
_BACKTRACE = re.compile("note: run with|stack backtrace:")
_COMPILE_ERROR = re.compile(r"^error(\[(?P<code>E\d+)\])?: (?P<message>.*)\n +--> (?P<file>[^:\n]+)", re.M)
# An argument, trait, type, struct, value, field, import, path, variant or method that is not there.
_MISSING_NAME_CODES = {f"E{code:04}" for code in (61, 405, 412, 422, 425, 432, 433, 531, 560, 599, 609)}
# Each setting under [build], and the variables that override it.
_BUILD_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}


def _read_cargo_test(output: str, root: Path) -> Report | None:
    if not _SUMMARY.search(output):
        return None
    printed = dict(_PRINTED.findall(output))
    report = []
    for name, word in _TEST.findall(output):
        failure = Failure()
        if word == "FAILED":
            failure = _failure(printed.get(name.removesuffix(" - should panic"), ""), FailureSite(root, ""))
        report.append(ReportedTest("", _DOCTEST_LINE.sub("", name), _OUTCOMES[word], failure))
    if not report:  # with -q it names no test
        return None
    return sorted(report, key=lambda test: test.name)  # its threads finish in any order


def _failure(printed: str, site: FailureSite) -> Failure:
    """It names no file, as one file may hold both the code and its tests."""
    message = _BACKTRACE.split(_PANIC.split(printed)[-1])[0].strip()
    is_assertion = message.startswith("assertion") or "did not panic as expected" in message
    return Failure("assertion" if is_assertion else "other", site.shortened(message))


def _read_compile_error(output: str, site: FailureSite) -> Failure | None:
    error = _COMPILE_ERROR.search(output)
    if not error or "error: could not compile" not in output:
        return None
    kind: FailureKind = "missing-name" if error["code"] in _MISSING_NAME_CODES else "other"
    return Failure(kind, site.shortened(error["message"]), site.first_in_project([error["file"]]))


def _own_build_folders(places: Places) -> Changes:
    """Cargo takes two checkouts for one project, and a build for current if it is newer than the source."""
    if not places.is_temporary and not places.checkouts:
        return {}
    changes: Changes = {}
    for setting, variables in _BUILD_FOLDERS.items():
        folder = _chosen_folder(setting, variables, places)
        if folder is None or not places.is_outside(folder):
            continue
        own = places.root / "target" if places.is_temporary else folder / f"ralph-{places.private.name}"
        changes[variables[0]] = str(own)
        changes |= {name: str(own) for name in variables if name in places.variables}
    return changes


def _chosen_folder(setting: str, variables: tuple[str, ...], places: Places) -> Path | None:
    """As Cargo finds it: in a variable, else in the nearest settings that have it."""
    for name in variables:
        if value := places.variables.get(name):
            return places.root / value
    home = Path(places.variables.get("CARGO_HOME") or Path.home() / ".cargo")
    above = [folder / ".cargo" for folder in (places.root, *places.root.parents)]
    for folder in (*sorted(places.root.glob("*/.cargo")), *above, home):
        settings = parsed(tomllib.loads, text_of(folder / "config") or text_of(folder / "config.toml"))
        if value := table(settings, "build").get(setting):
            return folder.parent / str(value).replace("{cargo-cache-home}", str(home))
    return None


class Rust(Language):
    rank = 40
    files = FileKinds(
        source=("*.rs",),
        manifests=("Cargo.toml", "Cargo.lock"),
        detected_from=("{,.}clippy.toml",),
        never_committed=(
            re.compile(r"^target/((\w+-[\w.-]+/)?(debug|release)|doc/|tmp|CACHEDIR|\.rustc_info)"),
        ),
        built=("target/",),
    )
    commands = Commands(
        unfit=(r"\bcargo (watch|dev)\b",), static_check_names=("clippy",), tool_names=("cargo",)
    )
    runtime = Runtime(
        variables={"CARGO_TERM_COLOR": "never"},
        package_caches=(".cargo/registry",),
        own_places=_own_build_folders,
    )
    output = ToolOutput(
        faults=(r"(fatal )?error\[\w+\]: ", r"thread '.*panicked"),
        summaries=(
            "test result: ",
            r"error: (could not compile|aborting due|test failed|\d+ targets? failed)",
        ),
        volatile=(r"(?<=') \(\d+\)(?= panicked)",),  # the id in "thread 'main' (4711) panicked"
    )
    test_runners = (
        TestRunner(
            read_output=_read_cargo_test,
            read_load_failure=_read_compile_error,
            command_words=("cargo",),
            selectors=("cargo test ",),
        ),
    )
    tools = (
        Tool(
            "cargo",
            r"cargo (\+\S+ )?test",
            runs_tests=True,
            ended=("(?s:^test result: .*)",),
            gave_up=(
                r"^error: (doc)?test failed(?![\s\S]*^error: \d+ targets? failed)",
                "^error: could not compile",
                r"didn't exit successfully: .*\(signal",
            ),
            advice="Give it --no-fail-fast, and mend any test that does not compile or that crashes",
            shim=without_option("test", "--no-fail-fast", add="--no-fail-fast"),
        ),
        Tool("cargo check", r"cargo (\+\S+ )?(check|build|clippy)", builds=(" build",)),
        Tool("cargo fmt", r"cargo (\+\S+ )?fmt", ended=("(?s:^Diff in .*)",)),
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
