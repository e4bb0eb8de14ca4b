"""A workspace, with all that it takes to run agents and checks in it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ralph.agents import Agents, Outages, Request, Response
from ralph.agents.read_only import ask_read_only, keep_prompt
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Config, Limits
from ralph.model.events import Emit
from ralph.model.story import Story
from ralph.model.verdict import Verdict
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.git_config_guard import GitConfigGuard
from ralph.project.workspace.head import agent_name
from ralph.project.workspace.hooks import Hooks
from ralph.project.workspace.other_branches import OtherBranches
from ralph.project.workspace.read_only import only_files_changed, unchanged
from ralph.project.workspace.workspace import Workspace
from ralph.system import sandbox
from ralph.system.git import Git
from ralph.system.ports import free_port
from ralph.system.process import Cancel, Shell, environment
from ralph.system.secrets import Secrets
from ralph.verify.browser.apps import Apps
from ralph.verify.browser.browsers import Browsers
from ralph.verify.checks.means import BROWSER_VARIABLE
from ralph.verify.checks.spare_time import SpareTime
from ralph.verify.confinement import confined_shells
from ralph.verify.isolation import own_variables
from ralph.verify.memory import Installed, ResultCache
from ralph.verify.own_faults import OwnFaults


@dataclass(frozen=True)
class Candidate:
    """What a verifier judges. `root` holds its files, and `files` are those that differ from `base`."""

    story: Story
    root: Path
    base: str
    files: list[str]


Verifier = Callable[[Candidate], Verdict | bool]


@dataclass(frozen=True)
class Environment:
    workspace: Workspace
    shell: Shell
    hook_shell: Shell
    """For the user's git hooks, which the sandbox lets write more than agents and checks."""
    own: RunnerFiles
    git_config: GitConfigGuard
    outages: Outages
    installed: Installed
    results: ResultCache
    spare_time: SpareTime
    hooks: Hooks | None
    verifiers: Sequence[Verifier]
    other_branches: OtherBranches
    own_faults: OwnFaults
    apps: Apps

    @property
    def watched_names(self) -> list[str]:
        """The files that no agent may change, and that a snapshot may not see."""
        return [*self.own.all, *self.workspace.files.overlooked]

    def agents(self, limits: Limits, budget: Budget) -> Agents:
        shell = self.shell.with_env({"GIT_COMMITTER_NAME": agent_name()})
        return Agents(shell, limits, self.workspace.emit, budget=budget, outages=self.outages)

    def consult(self, agents: Agents, settings: AgentSettings, request: Request) -> Response:
        """Ask an agent that may only read. Whatever it changes is put back."""
        guard = unchanged(self.workspace, f"{request.role} agent", self.watched_names)
        response = ask_read_only(agents, settings, request, guard)
        self._look_at_git(request.story)
        return response

    def ask_for_tests(self, agents: Agents, settings: AgentSettings, request: Request) -> Response:
        """Ask an agent that may add tests. What it writes is in the last snapshot, for the caller to sort.

        If it changes ralph's own files or HEAD, they are put back, and the response says so.
        """
        files, what = self.workspace.files, f"what the {request.role} agent may not change"
        keep_prompt(agents, request)
        with only_files_changed(self.workspace, what, self.watched_names) as intrusion:
            response = agents.ask(settings, request)
        self._look_at_git(request.story)
        if hidden := files.ignored.hidden():  # no test may depend on what the commit would lack
            visible = files.tree
            files.take_in(hidden)
            self.workspace.restore(visible, what, expected=hidden)
        return replace(response, changed_files=intrusion.happened, ignored_files=tuple(hidden))

    def _look_at_git(self, story: str | None) -> None:
        self.git_config.repair(self.workspace.emit, story)
        self.other_branches.look(self.workspace.emit, story)

    def write_log(self, path: Path, text: str) -> None:
        path.write_text(self.shell.secrets.mask(text), "utf-8", errors="replace")

    def carry_over(self, old_tree: str, new_tree: str) -> None:
        """Keep the check results and set-up of a tree for one that differs only in ralph's own files."""
        self.results.move(old_tree, new_tree)
        if self.installed.tree == old_tree:
            self.installed.tree = new_tree


class Environments:
    """Opens the environments of one run. They share its secrets, its outages and its watch on git.

    With `person_at_work`, somebody may be using another checkout of the repository meanwhile.
    """

    def __init__(
        self,
        git: Git,
        config: Config,
        own: RunnerFiles,
        secrets: Secrets,
        emit: Emit,
        cancel: Cancel,
        *,
        person_at_work: bool = False,
    ) -> None:
        if config.sandbox.enabled:
            sandbox.require(config.sandbox)
        self._config, self._own, self._emit, self._cancel = config, own, emit, cancel
        self._git_config = GitConfigGuard(git, person_at_work=person_at_work)
        self._other_branches = OtherBranches(git, agent_name(), person_at_work=person_at_work)
        self._outages = Outages()
        self.workspaces: list[Workspace] = []
        self.secrets = secrets.except_those_in(git, git.staged_tree())
        self._browsers = Browsers(cancel, self.secrets)
        self._apps: list[Apps] = []

    @contextlib.contextmanager
    def sharing_apps(self) -> Iterator[None]:
        """For this long, a browser and an app may serve several visits. Then all are stopped."""
        with self._browsers.kept():
            try:
                yield
            finally:
                for apps in self._apps:
                    apps.stop()

    def open(
        self,
        git: Git,
        *,
        fresh: bool,
        copies: Sequence[str] = (),
        own_port: bool = False,
        hooks: Hooks | None = None,
        verifiers: Sequence[Verifier] = (),
        folder: Path | None = None,
    ) -> Environment:
        """A `fresh` workspace has no dependencies installed yet. `copies` are the user's files in it.

        `own_port` is for attempts that run side by side. `folder` is where the workspace keeps its index.
        """
        workspace = Workspace(git, self._emit, folder, size_limit=self._config.limits.file_size)
        self.workspaces.append(workspace)
        workspace.files.ignored.count_as_the_users(copies)
        variables = own_variables(environment(), git, fresh=fresh)
        shell = Shell(git.root, variables, cancel=self._cancel, secrets=self.secrets)
        if self._config.browser.executable:
            shell = shell.with_env({BROWSER_VARIABLE: self._config.browser.executable})
        if own_port:
            port = str(free_port())
            shell = shell.with_env({"PORT": port, "RALPH_PORT": port})
        hook_shell = shell
        if self._config.sandbox.enabled:
            shell, hook_shell = confined_shells(shell, workspace, self._config, self._own)
        apps = Apps(workspace, self._own, self._browsers)
        self._apps.append(apps)
        return Environment(
            workspace=workspace,
            shell=shell,
            hook_shell=hook_shell,
            own=self._own,
            git_config=self._git_config,
            outages=self._outages,
            installed=Installed(None if fresh else workspace.tree),
            results=ResultCache(),
            spare_time=SpareTime(),
            hooks=hooks,
            verifiers=verifiers,
            other_branches=self._other_branches,
            own_faults=OwnFaults(workspace, self._own),
            apps=apps,
        )
