"""Sorts a diff into the code that is judged and the things that judge it: tests and their machinery."""

import re
import shlex
from functools import cached_property
from pathlib import PurePosixPath

from ralph.model.config import Check
from ralph.project import file_kinds
from ralph.project.languages import is_manifest
from ralph.project.languages.shell import CommandTrace, reach
from ralph.system.git import TreeEntry
from ralph.verify.checks.rules import file_of
from ralph.verify.tampering import config_files
from ralph.verify.verification import Verification

Entries = dict[str, TreeEntry | None]

_IDLE = re.compile(r"\s*(true|false|:|exit|echo|printf|set|cd|#.*|)(\s|$)")
_LOOKS = re.compile(r"(grep|test|'?\[|cat|wc|ls)\W")
_READS_ONLY = re.compile(rf"{_LOOKS.pattern}|(\S*python\S* -m |npx |uv run )?(mypy|pyright|ruff|tsc)\W")
_ENTRY_POINT = re.compile(r"(^|/)(app|main|__main__|index|cli|server|manage)\.\w+$")
_TOOLS = re.compile(r"(.*/)?(scripts|tools|\.?ci|hack)/")
_ASSERTS = re.compile(
    r"""^assert\b|["'](node:)?assert\b|\bgrep -\w*q|^\s*(test|\[\[?|diff|cmp|pytest) """, re.M
)
_LOADS = "setupFiles|globalSetup|pytest_plugins|extends"
_LOADERS = [f":(glob){name}" for name in ("*.config.*", "tsconfig*.json", "conftest.py", "test*/conftest.py")]


class CheckFiles:
    def __init__(self, verification: Verification) -> None:
        self._verification, self.diff = verification, verification.diff
        self._reached: dict[tuple[str, bool], CommandTrace] = {}
        self.snapshots = {path for path in self.diff.changes if file_kinds.is_snapshot(path)}
        results = verification.job.baseline.results.values()
        reported = {
            file_of(test) for result in results for test in result.tests or () if _is_no_doctest(test)
        }
        self.tests = {path for path in self.diff.changes if file_kinds.is_test(path) or path in reported}
        self.tests -= self.snapshots

    # Tests

    @cached_property
    def inline(self) -> dict[str, tuple[tuple[str, str], tuple[str, str]]]:
        """Source files whose own module of tests has changed: their code and tests, before and after."""
        rust = [path for path in self.diff.changes.keys() - self.tests if path.endswith(".rs")]
        parts = {path: [config_files.rust_parts(text) for text in self.diff.texts(path)] for path in rust}
        return {
            path: (old, new) for path, (old, new) in parts.items() if old[0] and new[0] and old[1] != new[1]
        }

    def old_tests(self) -> Entries:
        """What turns the candidate into the new code with the old tests."""
        whole = {path: self.diff.changes[path].old for path in self.tests}
        return whole | {path: self._stored(new[0] + old[1]) for path, (old, new) in self.inline.items()}

    def old_code(self, name: str) -> Entries:
        """What turns it into the old code, with the new tests and all that they need in order to run."""
        changes, scripts = self.diff.changes, self.reach(self._verification.checks[name], old=False).executed
        kept = self.tests | self.snapshots | set(self.of(name)) | set(filter(file_kinds.is_checker, scripts))
        kept |= {path for path in changes if file_kinds.is_check_config(path) or is_manifest(path)}
        whole = {path: change.old for path, change in changes.items() if path not in kept}
        return whole | {path: self._stored(old[0] + new[1]) for path, (old, new) in self.inline.items()}

    # Machinery

    def of(self, name: str) -> Entries:
        """The check's machinery that the attempt changed, each file as it would be without that change."""
        check, is_own = self._verification.checks[name], name in self._verification.own_checks
        if not self.diff.changes:
            return {}
        has_settings = not is_own or not all(map(_LOOKS.match, self.work_of(check, old=True)))
        return self._as_they_were(
            self._used_by(check, is_own) | (self._settings if has_settings else set()), check
        )

    def particular_to(self, check: Check) -> Entries:
        """The same for another story's check, without the settings that all checks share."""
        return self._as_they_were(self._used_by(check, is_own=True), check)

    def _as_they_were(self, found: set[str], check: Check) -> Entries:
        reached, entries = self.reach(check), Entries()
        for path, change in self.diff.changes.items():
            if path in found:
                old, new = self.diff.texts(path)
                scripts = {script for file, script in reached.scripts if file == path} | reached.everywhere
                is_edit = change.old and change.new
                merged = config_files.with_old_settings(path, old, new, scripts) if is_edit else old
                if merged == old or merged != new:
                    entries[path] = change.old if merged == old else self._stored(merged)
        return entries

    def _used_by(self, check: Check, is_own: bool) -> set[str]:
        """Its scripts, the configuration that it names, and its expected output."""
        diff, reached, named = self.diff, self.reach(check), self.named_by(check)
        found = {path for path in reached.executed & diff.changes.keys() if self.judges(path, check, is_own)}
        found |= reached.configs | {file for file, _ in reached.scripts} - diff.added
        if any(map(_is_makefile, reached.executed)):  # a new file may shadow it, or stand for a target
            targets = {word for line in reached.commands if line.startswith("make ") for word in line.split()}
            found |= {path for path in diff.added if _is_makefile(path) or path in targets}
        data = {path for path in named - self.snapshots - diff.added if not file_kinds.is_source(path)}
        found |= {path for path in data if file_kinds.is_checker(path)}
        return found | (data & self._compared_with_output(check) if is_own else self._helpers(check))

    def _compared_with_output(self, check: Check) -> set[str]:
        """Files that `diff` or `cmp` holds against something that the repository does not have."""
        found = set()
        for program, *words in map(shlex.split, self.reach(check).commands):
            if program in ("diff", "cmp"):
                files = {name for word in words if self.diff.old(name := word.removeprefix("./")) is not None}
                found |= files if len(files) == 1 else set()
        return {path for path in found if not file_kinds.is_paperwork(path)}

    def _helpers(self, check: Check) -> set[str]:
        """What a script in a folder of tools imports from there, or finds in a folder below."""
        diff, executed = self.diff, self.reach(check).executed
        found = set()
        for script in filter(_TOOLS.match, executed):
            folder = PurePosixPath(script).parent
            for path in map(PurePosixPath, diff.changes.keys() - diff.added - executed):
                if path.is_relative_to(folder) and file_kinds.is_source(str(path)):
                    word = re.escape(path.relative_to(folder).parts[0].partition(".")[0])
                    if re.search(rf"(import|from|require|for \w+ in)\b.*\b{word}\b", diff.texts(script)[0]):
                        found.add(str(path))
        return found

    @cached_property
    def _settings(self) -> set[str]:
        """The changed files that may configure any check. A new stub stands in for its module."""
        diff = self.diff
        edited = diff.changes.keys() - diff.added
        manifests = {
            path for path in edited if PurePosixPath(path).name in ("package.json", "pyproject.toml")
        }
        stubs = {path for path in diff.added if path.endswith(".pyi") and diff.new(path[:-1]) is not None}
        return (
            manifests
            | stubs
            | set(filter(file_kinds.is_check_config, diff.changes))
            | self._loaded_by_settings
        )

    def judges(self, script: str, check: Check, is_own: bool) -> bool:
        """Whether a script that the check runs decides it, rather than being the product on trial."""
        if file_kinds.is_test(script) or _is_makefile(script) or (not is_own and _is_tool(script, check)):
            return True
        reached, name = self.reach(check), re.escape(PurePosixPath(script).name)
        callers = "\n".join([check.run, *(self.diff.texts(path)[0] for path in reached.executed - {script})])
        if re.search(
            rf"{name}[^\n;&|]*(\|(?!\|| *tee)|(?<!2)>(?! */dev/null))|(\$\(|`)[^\n)]*{name}", callers
        ):
            return False  # something else looks at its output
        is_entry_point = bool(_ENTRY_POINT.search(script))
        if not is_own:
            return script in check.run or not is_entry_point
        is_bare = any(re.search(rf"{name}'?$", command) for command in reached.commands)
        text, is_checker = self.diff.texts(script)[0], file_kinds.is_checker(script)
        signs = [
            is_bare,
            is_checker,
            bool(_ASSERTS.search(text) or (is_checker and re.search(r"\bassert\b", text))),
        ]
        return not is_entry_point and (
            sum(signs) >= 2 or (is_bare and not self._verification.job.policy.own_checks_must_pass)
        )

    @cached_property
    def _loaded_by_settings(self) -> set[str]:
        """Set-up files, plugins and base configurations."""
        diff = self.diff
        if not (edited := diff.changes.keys() - diff.added - self.tests):
            return set()
        lines = diff.git.grep(diff.old_tree, _LOADS, _LOADERS, lines_after=3)
        values = re.findall(rf"""(?:{_LOADS})\w*["']?\s*[:=]\s*(\[[^]]*]|\([^)]*\)|\S+)""", lines)
        words = re.findall(r"""["'](?:\./|<rootDir>/)?([^"']+)""", " ".join(values))
        return edited & {name for word in words for name in (word, word + ".json", _as_module(word))}

    # What a check does

    def reach(self, check: Check, *, old: bool = True) -> CommandTrace:
        if (check.run, old) not in self._reached:
            self._reached[check.run, old] = reach(check.run, self.diff.old if old else self.diff.new)
        return self._reached[check.run, old]

    def work_of(self, check: Check, *, old: bool) -> set[str]:
        """The commands that it reaches, less those that do nothing."""
        return {command for command in self.reach(check, old=old).commands if not _IDLE.match(command)}

    def only_reads(self, check: Check) -> bool:
        """To `grep` or a typechecker, a file of tests is just another file."""
        return all(_READS_ONLY.match(command) for command in self.work_of(check, old=True))

    def named_by(self, check: Check) -> set[str]:
        """The changed files that the check's commands name, as a path or as a Python module."""
        words = self._words(check)
        return self.diff.changes.keys() & {*words, *map(_as_module, words)}

    def tests_named_by(self, check: Check) -> set[str]:
        """The changed tests that it names, or that lie in a folder that it names."""
        folders = tuple(f"{word.rstrip('/')}/" for word in self._words(check))
        return self.tests & self.named_by(check) | {path for path in self.tests if path.startswith(folders)}

    def _words(self, check: Check) -> set[str]:
        commands = " ".join([check.run, *self.reach(check).commands])
        return {word.removeprefix("./") for word in re.findall(r"[^\s\"'=:;|&<>()]+", commands)}

    def _stored(self, text: str) -> TreeEntry:
        return self.diff.git.store(text.encode())


def _is_no_doctest(test: str) -> bool:
    return "::test" in test.lower()


def _is_tool(script: str, check: Check) -> bool:
    return script in check.run and bool(_TOOLS.match(script) or file_kinds.is_checker(script))


def _is_makefile(path: str) -> bool:
    return path.lower().endswith(("makefile", ".mk"))


def _as_module(word: str) -> str:
    return word.replace(".", "/") + ".py"
