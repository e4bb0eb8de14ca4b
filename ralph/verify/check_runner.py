"""Runs set-up, checks and browser steps on whatever a workspace holds, and keeps their logs in one folder."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ralph.model.browser_steps import Step
from ralph.model.config import Check, Config
from ralph.model.text import safe_name
from ralph.project.file_kinds import is_manifest
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.disturbance import watched
from ralph.project.workspace.head import Disturbed
from ralph.project.workspace.workspace import Workspace
from ralph.system import disk
from ralph.system.process import Finished
from ralph.verify.browser import BrowserResult, Visit
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.run import run_check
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

    @property
    def workspace(self) -> Workspace:
        return self.environment.workspace

    def run(self, check: Check, name: str, *, again: bool = False) -> CheckResult:
        def run() -> CheckResult:
            result = self._run_check(check, name)
            if result.code:  # on a full disk that shows nothing
                disk.require_room(self.workspace.root)
            return result

        return self._once(_key(check), check.run, run, again=again)

    def run_only(
        self,
        check: Check,
        name: str,
        files: Collection[str],
        known: Collection[str],
        *,
        tests_only: bool = False,
    ) -> CheckResult:
        """Just these test files, which may be new, where the test runner allows. See `run_check`."""
        return watched(
            self.workspace, check.run, lambda: self._run_check(check, name, files, known, tests_only)
        )

    def _run_check(
        self,
        check: Check,
        name: str,
        only: Collection[str] | None = None,
        known: Collection[str] = (),
        tests_only: bool = False,
    ) -> CheckResult:
        log, shell = log_path(self.logs, name), self.environment.shell

        def run() -> CheckResult:
            return run_check(check, shell, log=log, only=only, known_files=known, tests_only=tests_only)

        return self.environment.own_faults.left_out_of(check.run, log, run)

    def recall(self, check: Check) -> CheckResult | None:
        """Its result on these very files, if it has run on them."""
        result: CheckResult | None = self.environment.results.get(self.workspace.tree, _key(check))
        return result

    def remember(self, check: Check, result: CheckResult) -> None:
        """Take this as its result on these very files."""
        self.environment.results.once(self.workspace.tree, _key(check), lambda: result, again=True)

    def browse(
        self, steps: Sequence[Step], name: str, *, own_origin: bool = False, on_old_code: bool = False
    ) -> BrowserResult:
        """The options are those of a `Visit`."""
        toolchain, apps = self.toolchain, self.environment.apps
        visit = Visit(
            steps=list(steps),
            settings=toolchain.browser,
            services=toolchain.services,
            shell=self.environment.shell,
            logs=self.logs,
            name=name,
            own_origin=own_origin,
            on_old_code=on_old_code,
        )
        try:
            return self._once(json.dumps([steps, name, str(self.logs)]), "browser", lambda: apps.visit(visit))
        except Disturbed:  # the app may have read other files than those of its tree
            apps.stop()
            raise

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


def _key(check: Check) -> str:
    return json.dumps([check.run, check.junit])
