"""Asking a coding agent: one of seven known CLIs, or any program. docs/agents.md has the protocol."""

from ralph.agents.client import Agents
from ralph.agents.launch import can_resume, check_budget, command_line, login_problem, resolve, state_paths
from ralph.agents.protocol import Request, Response

__all__ = [
    "Agents",
    "Request",
    "Response",
    "can_resume",
    "check_budget",
    "command_line",
    "login_problem",
    "resolve",
    "state_paths",
]
