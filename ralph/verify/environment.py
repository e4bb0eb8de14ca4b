"""A workspace, with all that it takes to run agents and checks in it."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from ralph import agents
from ralph.model.browser_steps import Step
from ralph.model.config import BrowserSettings, Check, Config
from ralph.model.events import Emit
from ralph.model.story import Story
from ralph.model.verdict import Verdict
from ralph.project import file_kinds
from ralph.project.languages import is_manifest
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.git_config_guard import GitConfigGuard
from ralph.project.workspace.hooks import Hooks
from ralph.project.workspace.workspace import Workspace
from ralph.system import files, sandbox
from ralph.system.git import Git
from ralph.system.process import Cancel, Finished, Shell
from ralph.system.secrets import Secrets
from ralph.verify.browser import BrowserResult, run_steps
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.run import run_check

T = TypeVar("T")
_TREES_REMEMBERED = 8
_PACKAGE_CACHES = (".cache", ".npm", ".bun/install", ".local/share/pnpm", ".cargo/registry", "go/pkg")


@dataclass(frozen=True)
class Candidate:
    """What a verifier judges. `root` holds its files, and `files` are those that differ from `base`."""

    story: Story
    root: Path
    base: str
    files: list[str]


Verifier = Callable[[Candidate], Verdict | bool]


@dataclass
class Environment:
    """Results are remembered by the tree that they were seen on, so no check runs twice on the same code."""

    workspace: Workspace
    shell: Shell
    git_config: GitConfigGuard
    installed: str | None
    """The tree whose dependencies are installed here. None in a fresh worktree."""
    hooks: Hooks | None = None
    hook_shell: Shell | None = None
    verifiers: Sequence[Verifier] = ()
    outages: agents.Outages = field(default_factory=agents.Outages)
    branches: dict[str, str] = field(default_factory=dict)
    """Where the other branches were when the run began, should an agent commit on one."""
    _remembered: dict[str, dict[str, Any]] = field(default_factory=dict)

    def confine(self, config: Config, own: RunnerFiles) -> None:
        """From now on, start everything in the sandbox."""
        root, git = self.workspace.root, self.workspace.user_git
        protected = file_kinds.matcher(config.protect)
        folders = [pattern.removesuffix("**").strip("/") for pattern in config.protect]
        tracked = filter(protected, git.files(self.workspace.tree)) if config.protect else ()
        whole = [name for name in folders if name and not set(name) & set("*?[!") and (root / name).exists()]
        single = [name for name in tracked if not any(name.startswith(f"{folder}/") for folder in whole)]
        frozen = [files.cache_dir(), *(root / name for name in (*own.frozen, *whole, *single))]
        used = filter(None, (config.agent, config.agent.fallback, config.review.agent))
        writable = [
            files.cache_dir() / "pycache",
            *(path for agent in used for path in agents.state_paths(agent)),
        ]
        writable += [Path.home() / name for name in _PACKAGE_CACHES]

        def confined(more_writable: list[Path], read_only: list[Path]) -> Shell:
            wrap = sandbox.wrapper(
                config.sandbox, root, writable=writable + more_writable, read_only=frozen + read_only
            )
            return replace(self.shell, wrap=wrap)

        # Hooks run the agent's code too, but the usual ones stash and stage.
        self.hook_shell = confined(
            [git.common_dir], [git.common_dir / name for name in ("config", "hooks", "ralph")]
        )
        self.shell = confined([], [root / ".git", git.common_dir])

    @property
    def uncancelled_hook_shell(self) -> Shell:
        """For commit messages: a run that is stopping still finishes its commit."""
        return replace(self.hook_shell or self.shell, cancel=Cancel())

    def check(self, check: Check, log: Path | None, *, again: bool = False) -> CheckResult:
        return self._once(_key(check), lambda: run_check(check, self.shell, log=log), again)

    def check_some(
        self, check: Check, log: Path, only: Collection[str] | None, known: Collection[str]
    ) -> CheckResult:
        """With `only`, just those test files, where the test runner allows."""
        if only is None:
            return self.check(check, log)
        return run_check(check, self.shell, log=log, only=only, known_files=known)

    def browse(
        self,
        steps: list[Step],
        settings: BrowserSettings,
        logs: Path,
        name: str,
        *,
        own_origin: bool = False,
        again: bool = False,
    ) -> BrowserResult:
        def run() -> BrowserResult:
            return run_steps(steps, settings, self.shell, logs=logs, name=name, own_origin=own_origin)

        return self._once(json.dumps([steps, name, str(logs)]), run, again)

    def recall(self, tree: str, check: Check) -> CheckResult | None:
        return self._remembered.get(tree, {}).get(_key(check))

    def same_code(self, tree: str, as_tree: str) -> None:
        """The two differ only in the runner's own files."""
        if as_tree in self._remembered:
            self._remembered[tree] = self._remembered.pop(as_tree)
        if self.installed == as_tree:
            self.installed = tree

    def set_up(self, command: str | None, log: Path | None, timeout: float) -> Finished | None:
        """Install dependencies if a manifest has changed since the last time. None if there was no need."""
        if not self.needs_set_up(command):
            self.installed = self.workspace.tree
            return None
        assert command
        self._remembered.clear()
        done = self.shell.sh(command, log=log, timeout=timeout)
        self.workspace.files.snapshot()
        self.workspace.files.ignored.count_the_rest_as_built()
        self.installed = self.workspace.tree if done.ok else None
        return done

    def needs_set_up(self, command: str | None) -> bool:
        if not command or self.installed is None:
            return bool(command)
        return any(
            is_manifest(change.path)
            for change in self.workspace.git.changes(self.installed, self.workspace.tree)
        )

    def _once(self, key: str, run: Callable[[], T], again: bool) -> T:
        results = self._remembered.pop(self.workspace.tree, {})
        self._remembered[self.workspace.tree] = results
        for old in list(self._remembered)[:-_TREES_REMEMBERED]:
            del self._remembered[old]
        if again or key not in results:
            results[key] = run()
        return cast(T, results[key])


def _key(check: Check) -> str:
    return f"{check.run}\0{check.junit}"


def open_environment(
    git: Git,
    config: Config,
    own: RunnerFiles,
    emit: Emit,
    cancel: Cancel,
    secrets: Secrets,
    *,
    fresh: bool,
    folder: Path | None = None,
) -> Environment:
    """A `fresh` workspace has no dependencies installed yet. `folder` is where its index is kept."""
    workspace = Workspace(git, emit, folder)
    tree = workspace.tree
    shell = Shell(git.root, cancel=cancel, secrets=secrets.except_committed(git))
    environment = Environment(workspace, shell, GitConfigGuard(git), None if fresh else tree)
    if config.sandbox.enabled:
        sandbox.require(config.sandbox)
        environment.confine(config, own)
    return environment
