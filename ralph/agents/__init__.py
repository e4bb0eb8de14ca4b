"""Asking a coding agent: a CLI that ralph knows, or any program. docs/agents.md has the protocol.

To add a CLI:
1. Write clis/NAME.py with a `PRESET` (preset.py explains each field) and a parser for its output, which is a
   subclass of `JsonStream`. clis/copilot.py is a short example. Data files go beside it.
2. Add NAME to `AgentName` in ralph/model/agent_names.py. Its place there is its place in the search of PATH.
3. Record its output in tests/fixtures/transcripts/, and add its program to `AGENTS` in tests/conftest.py.
"""

from ralph.agents.client import Agents
from ralph.agents.launch import can_resume, check_budget, command_line, login_problem, resolve, state_paths
from ralph.agents.outages import Outages
from ralph.agents.protocol import Request, Response

__all__ = [
    "Agents",
    "Outages",
    "Request",
    "Response",
    "can_resume",
    "check_budget",
    "command_line",
    "login_problem",
    "resolve",
    "state_paths",
]
