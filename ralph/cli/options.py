"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

PrdOption = Annotated[
    Path | None, Option("--prd", metavar="FILE", help="The PRD. Default: the prd.json that is found.")
]
AgentOption = Annotated[
    str | None,
    Option(
        "--agent", "--tool", metavar="NAME", help="claude, codex, gemini, opencode, copilot, amp or cursor."
    ),
]
ModelOption = Annotated[str | None, Option("--model", metavar="NAME", help="The agent's model.")]
YesOption = Annotated[bool, Option("--yes", "-y", help="Ask nothing.")]
