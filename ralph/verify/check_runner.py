"""Runs set-up, checks and browser steps on whatever a workspace holds, and keeps their logs in one folder."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from ralph.model.browser_steps import Step
from ralph.model.config import Check, Config
from ralph.model.ending import Ending
from ralph.model.text import safe_name
from ralph.project.file_kinds import is_manifest
from ralph.project.languages.support.reports import Narrowing
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.disturbance import watched
from ralph.project.workspace.head import Disturbed
from ralph.project.workspace.workspace import Workspace
from ralph.system import disk
from ralph.system.files import changed_since
from ralph.system.process import Cancel, Finished, Shell
from ralph.verify.browser.run import BrowserResult, Visit
from ralph.verify.browser.uploads import Uploads, agents_uploads, persons_uploads
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.run import run_check
from ralph.verify.checks.schedule import Turn, turns
from ralph.verify.checks.spare_time import Load
from ralph.verify.environment import Environment

T = TypeVar("T")


@dataclass(frozen=True)
class CheckRunner:
    """Each `name` is that of the log. A result is remembered until the files change.

    Whatever runs here raises Disturbed if somebody's git command gets in its way.
    """

    environment: Environment
    config: Config
    toolchain: Toolchain
    logs: Path
    _ahead: dict[str, tuple[float, CheckResult]] = field(default_factory=dict, init=False)
    """What `in_turn` has run side by side, and when that began, until `run` is asked for it."""

    @property
    def workspace(self) -> Workspace:
        return self.environment.workspace

    def in_turn(
        self,
        checks: Mapping[str, Check],
        begin: Callable[[str], None],
        log: str = "",
        *,
        again: bool = False,
        parts: Mapping[str, Narrowing] | None = None,
    ) -> Iterator[str]:
        """The checks' names, in the order in which to `run` them. `begin` hears of those that have to run.

        Those that may run side by side have done so by the time that the first of them is named. So a
        rerun, which may move files, has the workspace to itself. `log` ends the names of their logs.
        `parts` are for the checks that the caller will give to `run_only`.
        """
        spare_time, parts = self.environment.spare_time, parts or {}
        detected = self.toolchain.checks if self.config.checks is None else {}
        for turn in turns(checks, detected, self.workspace.root, spare_time):
            due = {name: check for name, check in turn.checks.items() if again or not self.recall(check)}
            if due:
                begin(", ".join(due))
            load_alone = Load() if len(due) == 1 else None
            try:
                self._run_ahead(turn._replace(checks=due), parts, log)
                yield from turn.checks
            finally:
                self._ahead.clear()
            for check in due.values():
                if result := self.recall(check):
                    spare_time.note(check, result, load_alone)

    def _run_ahead(self, turn: Turn, parts: Mapping[str, Narrowing], log: str) -> None:
        together: dict[str, str] = {}
        for name, check in turn.checks.items():
            if not self.environment.own_faults.are_left_out_of(check.run):
                together.setdefault(_key(check, parts.get(name)), name)
        if len(together) < 2:
            return
        checks, began = {name: turn.checks[name] for name in together.values()}, time.time()
        suite = turn.suite if turn.suite in checks else None

        def run(name: str, shell: Shell) -> CheckResult:
            return _run(checks[name], parts.get(name), shell, log_path(self.logs, f"{name} {log}".strip()))

        commands = ", ".join(check.run for check in checks.values())
        results = watched(self.workspace, commands, lambda: self._side_by_side(checks, suite, run))
        if suite:
            results = self._beyond_doubt(checks, results, suite, began)
        self._ahead.update({key: (began, results[name]) for key, name in together.items() if name in results})

    def _side_by_side(
        self, checks: Mapping[str, Check], suite: str | None, run: Callable[[str, Shell], CheckResult]
    ) -> dict[str, CheckResult]:
        """Analyzers that are still at work long after the `suite` are ended, and have no result."""
        shell = self.environment.shell
        humble = replace(shell, low_priority=True, cancel=Cancel(shell.cancel))
        analyzers = {name: check for name, check in checks.items() if suite and name != suite}
        with ThreadPoolExecutor(len(checks), initializer=Cancel.current().make_current) as threads:
            runs = {
                name: threads.submit(run, name, humble if name in analyzers else shell) for name in checks
            }
            if suite:
                wait([runs[suite]])
                ended, _ = wait(runs.values(), self.environment.spare_time.patience_with(analyzers.values()))
                runs = {name: future for name, future in runs.items() if future in ended}
                humble.cancel.set(Ending("stopped", "no time to spare"))
            return {name: future.result() for name, future in runs.items()}

    def _beyond_doubt(
        self, checks: Mapping[str, Check], results: dict[str, CheckResult], suite: str, began: float
    ) -> dict[str, CheckResult]:
        """Without those of the analyzers that the suite may have disturbed, which then run again, alone."""
        workspace = self.workspace
        paths = (workspace.root / name for name in workspace.git.files(workspace.tree))
        saw_other_files = any(changed_since(path, began) for path in paths)
        if saw_other_files or results.keys() != checks.keys():
            self.environment.spare_time.keep_alone(checks[suite])
        return {
            name: result
            for name, result in results.items()
            if name == suite or not (saw_other_files or result.code)
        }

    def start_of(self, check: Check, part: Narrowing | None = None) -> float:
        """When the run began whose result `run` or `run_only` gives next."""
        key = _key(check, part)
        return self._ahead[key][0] if key in self._ahead else time.time()

    def run(self, check: Check, name: str, *, again: bool = False) -> CheckResult:
        def run() -> CheckResult:
            result = self._run_check(check, name, None)
            if result.code:  # on a full disk that shows nothing
                disk.require_room(self.workspace.root)
            return result

        return self._once(_key(check), check.run, run, again=again)

    def run_only(self, check: Check, name: str, part: Narrowing, *, again: bool = False) -> CheckResult:
        """Just some files, which may be new, where the check's tools allow. See `run_check`."""
        return self._once(
            _key(check, part), check.run, lambda: self._run_check(check, name, part), again=again
        )

    def _run_check(self, check: Check, name: str, part: Narrowing | None) -> CheckResult:
        log, key = log_path(self.logs, name), _key(check, part)

        def run() -> CheckResult:
            if key in self._ahead:
                return self._ahead.pop(key)[1]
            return _run(check, part, self.environment.shell, log)

        return self.environment.own_faults.left_out_of(check.run, log, run)

    def recall(self, check: Check) -> CheckResult | None:
        """Its result on these very files, if it has run on them."""
        result: CheckResult | None = self.environment.results.get(self.workspace.tree, _key(check))
        return result

    def remember(self, check: Check, result: CheckResult) -> None:
        """Take this as its result on these very files."""
        self.environment.results.once(self.workspace.tree, _key(check), lambda: result, again=True)

    def browse(
        self,
        steps: Sequence[Step],
        name: str,
        *,
        own_origin: bool = False,
        on_old_code: bool = False,
        uploads: Uploads | None = None,
    ) -> BrowserResult:
        """The options are those of a `Visit`."""
        toolchain, apps = self.toolchain, self.environment.apps
        if uploads is None:
            uploads = self.uploads(steps, of_an_agent=own_origin)
        visit = Visit(
            steps=list(steps),
            settings=toolchain.browser,
            services=toolchain.services,
            shell=self.environment.shell,
            logs=self.logs,
            name=name,
            own_origin=own_origin,
            on_old_code=on_old_code,
            uploads=uploads,
        )
        contents = [hashlib.sha256(upload.data).hexdigest() for upload in uploads.values()]
        try:
            return self._once(
                json.dumps([steps, contents, name, str(self.logs)]), "browser", lambda: apps.visit(visit)
            )
        except Disturbed:  # the app may have read other files than those of its tree
            apps.stop()
            raise

    def uploads(self, steps: Sequence[Step], *, of_an_agent: bool) -> Uploads:
        """As the workspace has them now. The old code must get the same files, though it may lack them."""
        if of_an_agent:
            return agents_uploads(list(steps), self.workspace)
        return persons_uploads(list(steps), self.workspace.root)

    def _once(self, key: str, command: str, run: Callable[[], T], *, again: bool = False) -> T:
        workspace, results = self.workspace, self.environment.results
        return results.once(workspace.tree, key, lambda: watched(workspace, command, run), again=again)

    def needs_set_up(self) -> bool:
        installed = self.environment.installed.tree
        if not self.toolchain.setup:
            return False
        if installed is None:
            return True
        return any(
            is_manifest(path) for path in self.workspace.git.changed_paths(installed, self.workspace.tree)
        )

    def set_up(self, name: str) -> Finished | None:
        """Install dependencies if a manifest has changed since the last time. None if there was no need."""
        environment, files = self.environment, self.workspace.files
        if not (self.toolchain.setup and self.needs_set_up()):
            environment.installed.tree = files.tree
            return None
        environment.results.clear()
        environment.apps.stop()
        log, timeout = log_path(self.logs, name), self.config.limits.check_time
        command = self.toolchain.setup
        done = watched(
            self.workspace, command, lambda: environment.shell.sh(command, log=log, timeout=timeout)
        )
        if not done.ok:
            disk.require_room(self.workspace.root)
        files.snapshot()
        self.workspace.head.require_in_place()
        files.ignored.count_the_rest_as_built()
        environment.installed.tree = files.tree if done.ok else None
        return done


def log_path(logs: Path, name: str) -> Path:
    return logs / f"{safe_name(name.replace(' ', '-'))}.log"


def _run(check: Check, part: Narrowing | None, shell: Shell, log: Path) -> CheckResult:
    if part is None:
        return run_check(check, shell, log=log)
    return run_check(
        check, shell, log=log, only=part.files, known_files=part.known_files, tests_only=part.tests_only
    )


def _key(check: Check, part: Narrowing | None = None) -> str:
    return json.dumps([check.run, check.junit, part and [sorted(part.files), part.tests_only]])
