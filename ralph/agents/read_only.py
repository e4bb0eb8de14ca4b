"""Asking an agent that may only read: the analyst, the planner, the reviser, and a `read_only` reviewer.

Three things hold it to that: its CLI's read-only mode, the sandbox if that is on, and a look afterwards.
"""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from ralph.agents.client import Agents
from ralph.agents.launch import state_paths
from ralph.agents.protocol import Request, Response
from ralph.model.config import AgentSettings, SandboxSettings
from ralph.project.workspace.read_only import Intrusion
from ralph.system import files, sandbox
from ralph.system.process import Shell


def ask_read_only(
    agents: Agents, settings: AgentSettings, request: Request, guard: AbstractContextManager[Intrusion]
) -> Response:
    """`guard` is `unchanged(...)` within a run, and `read_only(...)` outside one."""
    assert request.read_only
    keep_prompt(agents, request)
    with guard as intrusion:
        response = agents.ask(settings, request)
    return replace(response, changed_files=intrusion.happened)


def keep_prompt(agents: Agents, request: Request) -> None:
    """Save the prompt beside the request's log, with its secrets masked."""
    if request.log:
        prompt = agents.shell.secrets.mask(request.prompt)
        files.write(prompt_file(request.log), prompt.encode(errors="replace"))


def prompt_file(log: Path) -> Path:
    """Where the prompt is kept that goes with this log."""
    return log.with_name(f"{log.stem}-prompt.md")


def confined_to_reading(shell: Shell, settings: SandboxSettings, agent: AgentSettings) -> Shell:
    """If the sandbox is on, a shell that can write nothing in its folder."""
    if not settings.enabled:
        return shell
    sandbox.require(settings)
    wrap = sandbox.wrapper(settings, shell.cwd, writable=state_paths(agent), read_only=[shell.cwd])
    return replace(shell, wrap=wrap)
