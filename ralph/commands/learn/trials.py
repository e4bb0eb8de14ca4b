"""Trying each entry of a proposal in the checkout, as a run would, and leaving the files as they were."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ralph.commands.app_trial import has_browser, output_of, try_app
from ralph.commands.learn.proposal import Entry, laid_over
from ralph.commands.plan.display import show_event
from ralph.model import placeholders
from ralph.model.config import Config
from ralph.model.text import duration, listed, one_line
from ralph.project import config_errors, runner_files
from ralph.project.locations import Project
from ralph.project.toolchain import with_time_limit
from ralph.project.workspace.disturbance import return_head
from ralph.project.workspace.ignored_copies import ignored_files_kept
from ralph.project.workspace.watched import WatchedFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system import disk, files
from ralph.system.process import Cancel, Shell
from ralph.verify.check_runner import log_path
from ralph.verify.checks.diagnostics import diagnostics
from ralph.verify.checks.rules import failing
from ralph.verify.checks.run import AddressTaken, run_check
from ralph.verify.environment import Environments
from ralph.views.checklist import show_result, trying, with_output

_WHAT_IS_PUT_BACK = "what changed while the commands were tried"


@dataclass(frozen=True)
class Trial:
    entry: Entry
    failure: str = ""
    """Why it does not work, in one line. Empty if it does."""


def logs_of(project: Project) -> Path:
    return project.state_dir / "learn/tried"


def try_all(project: Project, entries: list[Entry], cancel: Cancel) -> tuple[list[Trial], list[Trial]]:
    """The trials of the entries, and of the configured checks that those have neither tried nor replaced.

    Each is tried with the settings of the entries before it that work.
    """
    trials: list[Trial] = []
    files.remove(logs_of(project))
    own = runner_files.for_prd(project, None)
    environments = Environments(project.git, project.config, own, project.secrets, show_event, cancel)

    def try_out(entry: Entry, logs: Path) -> Trial:
        working = [trial.entry for trial in trials if not trial.failure]
        settings = laid_over(project.config.model_dump(exclude_unset=True), [*working, entry])
        try:
            config = Config.model_validate(settings)
        except ValidationError as error:
            why = (
                f"cannot be tried: {_failed_need(entry, trials) or config_errors.explain(error.errors()[0])}"
            )
            return Trial(entry, _fails(entry.table, ".".join(entry.path), why, ""))
        before = workspace.tree
        failure = _Bench(config, environment.shell, logs).try_out(entry)
        workspace.files.snapshot()
        if entry.table != "workspace":
            _undo_rewrites(workspace, before)
        return Trial(entry, failure)

    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        environment = environments.open(project.git, fresh=False, folder=Path(folder))
        workspace = environment.workspace
        with _left_as_it_was(workspace):
            for entry in entries:
                trials.append(try_out(entry, logs_of(project)))
            old_checks = _old_checks(project.config, trials)
            return trials, [try_out(entry, logs_of(project) / "old") for entry in old_checks]


def _failed_need(entry: Entry, trials: list[Trial]) -> str:
    """Names a service whose port it uses, and which has failed its trial."""
    failed = {trial.entry.path for trial in trials if trial.failure}
    for name in placeholders.services_named_in(json.dumps(entry.values)):
        if ("services", name) in failed:
            return f"it needs the service {name}, which does not work"
    return ""


def _old_checks(config: Config, trials: list[Trial]) -> Iterator[Entry]:
    tried = {trial.entry.path: trial for trial in trials}
    for name, check in (config.checks or {}).items():
        trial = tried.get(("checks", name))
        if trial is None or (trial.failure and trial.entry.values["run"] != check.run):
            yield Entry("checks", name, {"run": check.run})


@contextlib.contextmanager
def _left_as_it_was(workspace: Workspace) -> Iterator[None]:
    """Only what is installed or built stays. All that is put back is saved first."""
    index = WatchedFiles(workspace.git.git_dir, ["index"])
    tree, staged = workspace.files.snapshot(), workspace.user_git.staged_tree()
    with ignored_files_kept(workspace):
        try:
            yield
        finally:
            workspace.head.look()
            workspace.files.snapshot()
            if workspace.head.has_moved:
                return_head(workspace, folded=False)
            workspace.restore(tree, _WHAT_IS_PUT_BACK)
            if workspace.user_git.staged_tree() != staged:
                index.overwrite(index.changed())


def _undo_rewrites(workspace: Workspace, before: str) -> None:
    """A formatter must not make a later check pass. New files stay for now, as that may need a build."""
    rewritten = {path: old for path, old, _ in workspace.git.changes(before, workspace.tree) if old}
    if rewritten:
        workspace.restore(workspace.git.edited(workspace.tree, rewritten), "what that command rewrote")


@dataclass(frozen=True)
class _Bench:
    """Each trial shows how it went, and returns why it failed, or nothing."""

    config: Config
    shell: Shell
    logs: Path

    def try_out(self, entry: Entry) -> str:
        self.logs.mkdir(parents=True, exist_ok=True)
        trial = {
            "workspace": self._set_up,
            "checks": self._check,
            "services": self._service,
            "browser": self._dev_server,
        }[entry.table]
        failure = trial(entry)
        if failure:  # on a full disk that shows nothing
            disk.require_room(self.shell.cwd)
        return failure

    def _set_up(self, entry: Entry) -> str:
        command, limit = entry.values["setup"], self.config.limits.check_time
        what = f"`{one_line(command)}`"
        with trying("set-up", what):
            done = self.shell.sh(command, log=self.logs / "set-up.log", timeout=limit)
        if done.ok:
            return _works("set-up", f"{what} passes in {duration(done.seconds)}")
        if done.ending == "timeout":
            return _fails("set-up", what, f"did not end within {duration(limit)}", done.output)
        return _fails("set-up", what, f"exits with {done.code}", done.output, self._first_fault(done.output))

    def _check(self, entry: Entry) -> str:
        assert self.config.checks and entry.name is not None
        check = with_time_limit(self.config.checks[entry.name], self.config)
        what = f"{one_line(entry.name)}: `{one_line(check.run)}`"
        try:
            with trying("checks", what):
                result = run_check(check, self.shell, log=log_path(self.logs, f"check {entry.name}"))
        except AddressTaken as taken:
            return _fails("checks", what, "finds its address taken", taken.ending.message)
        if result.timed_out:
            return _fails("checks", what, f"did not end within {duration(check.timeout)}", result.excerpt)
        if result.code == 0:
            return _works("checks", f"{what} passes in {duration(result.seconds)}")
        cause = listed(failing(result), 2) or self._first_fault(result.excerpt)
        return _fails("checks", what, f"exits with {result.code}", result.excerpt, cause)

    def _service(self, entry: Entry) -> str:
        settings, what = self.config.browser, f"{entry.name}: `{one_line(entry.values['start'])}`"
        names = list(self.config.services)
        so_far = {name: self.config.services[name] for name in names[: names.index(entry.path[-1]) + 1]}
        with trying("services", what):
            result = try_app(settings, so_far, self.shell, self.logs, with_app=False)
        if result.failure:
            output = output_of(result)
            return _fails(
                "services", what, f"does not start. {result.failure}", output, self._first_fault(output)
            )
        return _works("services", f"{what} is ready in {duration(result.seconds)}")

    def _dev_server(self, entry: Entry) -> str:
        settings, what = self.config.browser, f"`{one_line(entry.values['start'])}`"
        with trying("browser", what):
            result = try_app(settings, self.config.services, self.shell, self.logs)
        if result.failure:
            output = output_of(result)
            cause = "" if result.started else self._first_fault(output)
            return _fails("browser", what, f"does not serve the app. {result.failure}", output, cause)
        if result.advice:
            show_result("warn", "browser", result.advice)
        if result.page_errors:  # a run tolerates those that are there before the story
            show_result("warn", "browser", with_output("The page has errors:", "\n".join(result.page_errors)))
        if not has_browser(settings):
            return _works("browser", f"{what} answers. No page was loaded, as there is no browser")
        return _works("browser", f"{what} serves the first page in {duration(result.seconds)}")

    def _first_fault(self, output: str) -> str:
        return next(iter(diagnostics(output, self.shell.cwd)), "")


def _works(topic: str, text: str) -> str:
    show_result("ok", topic, text)
    return ""


def _fails(topic: str, what: str, how: str, output: str, cause: str = "") -> str:
    show_result("FAIL", topic, with_output(f"{what} {how}", output))
    return f"{how.rstrip('.')}: {cause}" if cause else how
