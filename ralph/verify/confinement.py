"""What the sandbox lets agents, checks and hooks write during a run."""

from dataclasses import replace

from ralph import agents
from ralph.model.config import Config
from ralph.project import file_kinds
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system import files, sandbox
from ralph.system.process import Shell
from ralph.verify.checks.runtime import writable_caches


def confined_shells(
    shell: Shell, workspace: Workspace, config: Config, own: RunnerFiles
) -> tuple[Shell, Shell]:
    """The shell for agents and checks, and the one for git hooks."""
    root, git_folder = workspace.root, workspace.git.common_dir
    frozen = [
        files.cache_dir(),
        *(root / name for name in [*own.frozen, *_protected(workspace, config.protect)]),
    ]
    writable = writable_caches()
    for agent in (config.agent, config.review.agent):
        if agent:
            writable += agents.state_paths(agent)

    for_agents = sandbox.wrapper(
        config.sandbox, root, writable=writable, read_only=[*frozen, root / ".git", git_folder]
    )
    # Hooks run the agent's code too, but the usual ones have to stash and stage.
    for_hooks = sandbox.wrapper(
        config.sandbox,
        root,
        writable=[*writable, git_folder],
        read_only=[*frozen, git_folder / "config", git_folder / "hooks", git_folder / "ralph"],
    )
    return replace(shell, wrap=for_agents), replace(shell, wrap=for_hooks)


def _protected(workspace: Workspace, patterns: list[str]) -> list[str]:
    """What `protect` covers: whole folders where a pattern names one, and otherwise the tracked files."""
    if not patterns:
        return []
    whole = []
    for pattern in patterns:
        name = pattern.removesuffix("**").strip("/")
        has_wildcard = any(char in name for char in "*?[!")
        if name and not has_wildcard and (workspace.root / name).exists():
            whole.append(name)
    is_protected, inside = file_kinds.matcher(patterns), tuple(f"{name}/" for name in whole)
    tracked = workspace.git.files(workspace.tree)
    return whole + [name for name in tracked if is_protected(name) and not name.startswith(inside)]
