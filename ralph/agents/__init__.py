"""Asking a coding agent: a CLI that ralph knows, or any program. docs/agents.md has the protocol.

A CLI that prints no JSON needs no code: a user gives it as `command`. To add a preset for one that does:
1. Write clis/NAME.py with a `PRESET` (preset.py explains each field) and a parser for its output, which is a
   subclass of `JsonStream`. clis/copilot.py is a short example. Data files go beside it.
2. In ralph/model/agent_names.py, add NAME to `AgentName`, whose order is that of the search of PATH, and to
   `THOSE_THAT_RESUME` if it can resume a session.
3. Record its output as tests/fixtures/transcripts/NAME-CASE.jsonl, with the exit code in exit-codes.json.
   Add it to the tables in tests/agents/, and its program to `AGENTS` in tests/conftest.py.
4. Add a row to the presets in docs/agents.md, and run scripts/reference.py.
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
