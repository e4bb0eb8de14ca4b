"""Runs tests on other versions of the code, and remembers how each did, so that none runs twice on one."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Collection, Iterator
from typing import Literal, NamedTuple

from ralph.project import file_kinds, syntax
from ralph.project.workspace.disturbance import watched
from ralph.system import disk, files
from ralph.verify.check_runner import log_path
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import cause_of, failing, fault, file_of, outcome_of, tests_that
from ralph.verify.checks.run import run_check
from ralph.verify.noticing.changed_code import ChangedFunction
from ralph.verify.tampering.checked_work import CheckedWork

Seen = Literal["passed", "failed", "missing-name", "no-result"]
"""`missing-name` is a failure before the test came to any behaviour, which a hollow test would have too."""

_OLD_CODE = "old code"
_SPARE_SECONDS = 5


class Witness(NamedTuple):
    """A test that passes on the work, and a check that runs it."""

    check: str
    test: str
    """Empty for the whole of a check that reports no single tests."""

    @property
    def file(self) -> str:
        return file_of(self.test)


class Trials:
    """Get one from `trials_of`."""

    def __init__(self, work: CheckedWork) -> None:
        self._work, self._workspace = work, work.verification.workspace
        results = work.verification.environment.results
        self._seen: dict[tuple[str, ...], Seen] = results.once(_code_key(work), "trials", dict)
        self.mutant_seconds = 0.0
        self.last_files: dict[str, list[str]] = {}
        """By check that has run: the test files of its last run."""

    def on_old_code(self, witnesses: Collection[Witness]) -> dict[Witness, Seen]:
        def run(name: str, only: list[str]) -> CheckResult:
            old_code = self._work.files.old_code(name)
            if not old_code:
                return self._work.results[name]
            return self._work.cross_run(name, _OLD_CODE, old_code, only=only)

        return self._find_out(_OLD_CODE, witnesses, run, seen_on_old_code)

    def without(self, function: ChangedFunction, witnesses: Collection[Witness]) -> dict[Witness, Seen]:
        """How they do with this function emptied."""

        def run(name: str, only: list[str]) -> CheckResult | None:
            return self._run_mutant(function, name, only)

        return self._find_out(function.id, witnesses, run, _seen_on_mutant)

    def recall(self, function: ChangedFunction, witness: Witness) -> Seen | None:
        return self._seen.get(self._key(function.id, witness))

    def _find_out(
        self,
        version: str,
        witnesses: Collection[Witness],
        run: Callable[[str, list[str]], CheckResult | None],
        read: Callable[[CheckResult, str], Seen],
    ) -> dict[Witness, Seen]:
        for name in dict.fromkeys(witness.check for witness in witnesses):
            wanted = [w for w in witnesses if w.check == name and self._key(version, w) not in self._seen]
            if not wanted:
                continue
            paths = {witness.file for witness in wanted}
            only = self.last_files[name] = [] if "" in paths else sorted(paths)
            result = run(name, only)
            passed = tests_that(self._work.results[name], "passed")
            neighbours = [Witness(name, test) for test in passed if not only or file_of(test) in paths]
            for witness in (*wanted, *neighbours):
                seen = read(result, witness.test) if result else "no-result"
                self._seen.setdefault(self._key(version, witness), seen)
        return {witness: self._seen[self._key(version, witness)] for witness in witnesses}

    def _key(self, version: str, witness: Witness) -> tuple[str, ...]:
        """What an outcome depends on besides the code: the test's own file, or else all files."""
        diff = self._work.diff
        if not witness.file:
            return version, self._work.checks[witness.check].run, witness.test, diff.new_tree
        change = diff.changes.get(witness.file)
        return version, witness.test, change.new.blob if change and change.new else ""

    def _run_mutant(self, function: ChangedFunction, name: str, only: list[str]) -> CheckResult | None:
        on_disk = files.read(self._workspace.root / function.path) or b""
        text = syntax.emptied(function.path, on_disk.decode(errors="surrogateescape"), function.name)
        if text is None:
            return None
        mutant = text.encode(errors="surrogateescape")
        if mutant == on_disk:  # it does nothing as it is
            return self._work.results[name]
        if len(mutant) == len(on_disk):  # to some caches, the same size in the same second is the same file
            mutant += b"\n"
        with self._workspace.with_mutant(function.path, mutant):
            result = self.run(name, f"{function.name} emptied", only)
        self.mutant_seconds += result.seconds
        return result

    def run(self, name: str, label: str, only: list[str]) -> CheckResult:
        """Past the runner's memory, which goes by git's tree, and so cannot tell a mutant from the work."""
        verification, now = self._work.verification, self._work.results[name]
        verification.begin("cross-run", f"{name}, {label}")
        check = self._work.checks[name]
        patience = min(check.timeout, 2 * now.seconds + _SPARE_SECONDS)  # an emptied function may hang a test
        check = check.model_copy(update={"timeout": patience})
        shell, log = verification.environment.shell, log_path(verification.logs, f"{name} {label}")
        known = {file_of(test) for test in now.tests or ()} - {""}

        def run() -> CheckResult:
            return run_check(check, shell, log=log, only=only or None, known_files=known, tests_only=True)

        own_faults = verification.environment.own_faults
        result = watched(self._workspace, check.run, lambda: own_faults.left_out_of(check.run, log, run))
        if result.code:
            disk.require_room(self._workspace.root)
        return result


@contextlib.contextmanager
def trials_of(work: CheckedWork) -> Iterator[Trials]:
    """A check may build the code before it tests it. What it built of another version does not stay."""
    trials, began, workspace = Trials(work), time.time(), work.verification.workspace
    ignored = workspace.files.ignored
    try:
        yield trials
    except BaseException:
        for path in filter(file_kinds.is_built, ignored.sources_written_since(began)):
            files.remove(workspace.root / path)
        raise
    if trials.last_files and ignored.sources_written_since(began):
        for name, only in trials.last_files.items():
            trials.run(name, "built again", only)
        workspace.restore_after_checks(workspace.tree)


def _code_key(work: CheckedWork) -> str:
    """It stays the same if only files of tests are added or changed, as by a reviewer."""
    changes = [
        change
        for path, change in sorted(work.diff.changes.items())
        if not file_kinds.is_test_case(path) and path not in work.job.own
    ]
    return hashlib.sha256(repr((work.diff.old_tree, changes)).encode()).hexdigest()


def seen_on_old_code(result: CheckResult, test: str) -> Seen:
    if not test:
        return _seen_as_a_whole(result)
    outcome = outcome_of(result, test)
    if outcome == "passed":
        return "passed"
    if outcome == "failed":
        has_run = test in (result.tests or ())
        return "failed" if has_run and cause_of(result, test) in ("assertion", "other") else "missing-name"
    if outcome == "skipped" and _lost_its_set_up(result, test):
        return "missing-name"
    return "no-result"


def _lost_its_set_up(result: CheckResult, test: str) -> bool:
    """Where the set-up of a file or a group fails, Vitest blames that, and calls its tests skipped."""
    return any(test.startswith((f"{failed}::", f"{failed} > ")) for failed in failing(result))


def _seen_on_mutant(result: CheckResult, test: str) -> Seen:
    """A file that no longer loads is a crash: its tests have noticed nothing."""
    if not test:
        return _seen_as_a_whole(result)
    outcome = (result.tests or {}).get(test)
    if outcome == "passed" or outcome == "failed":
        return outcome
    return "no-result"


def _seen_as_a_whole(result: CheckResult) -> Seen:
    if result.timed_out:
        return "no-result"
    return "failed" if fault(result) else "passed"
