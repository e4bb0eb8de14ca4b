"""Sorts a diff into the code that is judged and the files that judge it: tests, scripts and settings."""

from collections.abc import Callable
from functools import cached_property

from ralph.model.config import Check
from ralph.project import file_kinds
from ralph.system.git import TreeEntry, blobs
from ralph.verify.checks.rules import file_of
from ralph.verify.contents import Contents
from ralph.verify.tampering import check_scripts, config_files
from ralph.verify.tampering.inline_tests import inline_edits, joined
from ralph.verify.tampering.traced_check import TracedCheck
from ralph.verify.verification import Verification

Entries = dict[str, TreeEntry | None]
"""Files to swap into a tree, by path. None takes a file out."""


class CheckFiles:
    def __init__(self, verification: Verification) -> None:
        self._verification = verification
        self._may_keep_failing = not verification.job.policy.own_checks_must_pass
        self._traced: dict[str, TracedCheck] = {}
        self._by_check: dict[str, Entries] = {}
        self.diff = verification.diff
        self.snapshots = {path for path in self.diff.changes if file_kinds.is_snapshot(path)}
        self.tests = self._changed_tests() - self.snapshots

    def traced(self, check: Check) -> TracedCheck:
        if check.run not in self._traced:
            self._traced[check.run] = TracedCheck(check.run, self.diff)
        return self._traced[check.run]

    # Tests

    @cached_property
    def inline(self) -> list[str]:
        """The source files whose own tests have changed."""
        return inline_edits(self.diff, self.tests)

    def tests_named_by(self, check: Check) -> set[str]:
        """The changed tests that it names, or that lie in a folder that it names."""
        traced = self.traced(check)
        return {path for path in self.tests if path in traced.named_files or traced.names_a_folder_of(path)}

    def old_tests(self) -> Entries:
        """What turns the work into the new code with the old tests."""
        entries = {path: self.diff.changes[path].old for path in sorted(self.tests)}
        return entries | self._joined(code=self.diff.after, tests=self.diff.before)

    def old_code(self, name: str) -> Entries:
        """What turns it into the old code, with the new tests and all that this check needs to run them."""
        scripts = self.traced(self._verification.checks[name]).after.executed
        kept = self.tests | self.snapshots | set(self.of(name))
        kept |= {script for script in scripts if file_kinds.is_checker(script)}
        entries = {}
        for path, change in self.diff.changes.items():
            if not (path in kept or file_kinds.is_check_config(path) or file_kinds.is_manifest(path)):
                entries[path] = change.old
        return entries | self._joined(code=self.diff.before, tests=self.diff.after)

    def _joined(self, code: Callable[[str], Contents], tests: Callable[[str], Contents]) -> Entries:
        texts = (joined(path, code=code(path), tests=tests(path)) for path in self.inline)
        ids = blobs.store_all(self.diff.git, (text.encode() for text in texts))
        return {path: TreeEntry("100644", id) for path, id in zip(self.inline, ids, strict=True)}

    def _changed_tests(self) -> set[str]:
        """By their names, or because a check has reported a test in them. A doctest makes no file a test."""
        reported = set()
        for result in self._verification.job.baseline.results.values():
            reported |= {file_of(test) for test in result.tests or () if "::test" in test.lower()}
        return {path for path in self.diff.changes if file_kinds.is_test(path) or path in reported}

    # Scripts and settings

    def of(self, name: str) -> Entries:
        """The check's scripts and settings that the attempt changed, as they would be without that change."""
        if name not in self._by_check:
            self._by_check[name] = self._find_files_of(name)
        return self._by_check[name]

    def _find_files_of(self, name: str) -> Entries:
        if not self.diff.changes:
            return {}
        check = self.traced(self._verification.checks[name])
        is_own = name in self._verification.own_checks
        paths = check_scripts.judging_files(check, is_own=is_own, may_keep_failing=self._may_keep_failing)
        if not (is_own and check.only_looks):
            paths |= self._shared_settings
        return self._as_they_were(paths, check)

    def particular_to(self, check: Check) -> Entries:
        """The same for another story's check, without the settings that all checks share."""
        traced = self.traced(check)
        paths = check_scripts.judging_files(traced, is_own=True, may_keep_failing=self._may_keep_failing)
        return self._as_they_were(paths, traced)

    def judges_a_story(self, script: str, check: Check) -> bool:
        """Whether a script that a story's check runs decides it, rather than being the product."""
        return check_scripts.judges_a_story(
            script, self.traced(check), may_keep_failing=self._may_keep_failing
        )

    @cached_property
    def _shared_settings(self) -> set[str]:
        return config_files.changed_settings(self.diff, self.tests)

    def _as_they_were(self, paths: set[str], check: TracedCheck) -> Entries:
        """A file in which only what any story may change has changed is left out."""
        entries = Entries()
        for path in sorted(path for path in paths if path in self.diff.changes):
            change = self.diff.changes[path]
            old, new = self.diff.texts(path)
            restored = old
            if change.old and change.new and not self.diff.is_large(path):
                scripts = {script for manifest, script in check.before.scripts if manifest == path}
                scripts |= check.before.workspace_scripts
                restored = config_files.with_old_settings(path, old, new, scripts)
            if restored == old:
                entries[path] = change.old
            elif restored != new:
                entries[path] = self.diff.git.store(restored.encode())
        return entries
