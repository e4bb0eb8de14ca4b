"""Asking the agent, which may only read, for a proposal that can be tried."""

import json
from typing import Any

from ralph.agents import Agents, Request, Response
from ralph.agents.read_only import ask_read_only, confined_to_reading
from ralph.commands.learn.proposal import Proposal, read_proposal
from ralph.commands.plan import display
from ralph.commands.plan.check_environment import CheckEnvironment
from ralph.model.config import AgentSettings
from ralph.model.errors import RalphError
from ralph.model.text import count
from ralph.project.left_out import unread_files, unused_tasks
from ralph.project.locations import Project
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.read_only import read_only
from ralph.system.process import Cancel, Shell
from ralph.views.console import say

_MOST_TRIES = 3
_MOST_TASKS = 100
_NO_REPLY = "The message did not end with one fenced json block that holds a valid JSON object."


def ask_for_proposal(project: Project, agent: AgentSettings, cancel: Cancel) -> Proposal:
    """A reply that cannot be used goes back to the agent, with its faults."""
    reply: dict[str, Any] | None = None
    faults: list[str] = []
    for _ in range(_MOST_TRIES):
        doing = f"mending {count(len(faults), 'fault')}" if faults else "studying the project's CI and docs"
        say(f"{agent.label} is {doing}…", stderr=True)
        response = _ask(project, agent, _prompt(project, reply, faults), cancel)
        reply = response.reply
        if reply is None:
            faults = [response.message or _NO_REPLY]
            continue
        proposal = read_proposal(reply, project.config)
        faults = proposal.faults
        if not faults:
            return proposal
    raise RalphError(
        f"The agent gave no usable settings in {_MOST_TRIES} tries, so nothing was run or written. "
        f"The last fault: {faults[0]}\nTry again, or write [checks] in ralph.toml yourself.",
        exit_code=3,
    )


def _ask(project: Project, agent: AgentSettings, prompt: str, cancel: Cancel) -> Response:
    config = project.config
    shell = Shell(project.root, cancel=cancel, secrets=project.secrets)
    shell = confined_to_reading(shell, config.sandbox, agent)
    agents = Agents(shell, config.limits, display.without_reply(display.show_event))
    guard = read_only(project.git, display.show_event, [project.name(project.config_path)])
    request = Request("setup", prompt, log=project.state_dir / "learn/agent.log")
    response = ask_read_only(agents, agent, request, guard)
    if response.trouble in ("timeout", "idle") and not response.reply:
        raise RalphError(
            f"{response.message} Nothing was written. Try again, or raise its time-outs.", exit_code=3
        )
    return response


def _prompt(project: Project, last_reply: dict[str, Any] | None, faults: list[str]) -> str:
    toolchain = Toolchain.of_project(project)
    text = Templates.load(project.root).render(
        "setup",
        checks=toolchain.commands,
        checks_are_configured=project.config.checks is not None,
        setup=toolchain.setup,
        dev_server=toolchain.server,
        services={name: service.start for name, service in toolchain.services.items()},
        tasks=unused_tasks(project.root, toolchain)[:_MOST_TASKS],
        ci_files=unread_files(project.root),
        environment=CheckEnvironment.of(project),
        last_reply=json.dumps(last_reply, indent=1, ensure_ascii=False) if last_reply else "",
        faults=faults,
    )
    return project.secrets.except_those_in(project.git, project.git.staged_tree()).mask(text)
