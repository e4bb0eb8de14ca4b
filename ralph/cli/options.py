"""The flags and arguments that several commands share. Each is declared here once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ralph.model import agent_names

PrdOption = Annotated[
    Path | None, Option("--prd", metavar="FILE", help="The PRD. Default: the prd.json that is found.")
]
AgentOption = Annotated[
    str | None,
    Option("--agent", "--tool", metavar="NAME", help=f"{agent_names.ANY_OF_THEM}."),
]
ModelOption = Annotated[str | None, Option("--model", metavar="NAME", help="The agent's model.")]
YesOption = Annotated[bool, Option("--yes", "-y", help="Ask nothing.")]
IterationsArgument = Annotated[
    int | None, Argument(metavar="[N]", min=1, help="The same as --max-iterations.")
]
MaxIterationsOption = Annotated[
    int | None, Option("--max-iterations", metavar="N", min=1, help="Stop after N attempts in all.")
]
MaxTimeOption = Annotated[
    str | None, Option("--max-time", metavar="TIME", help='Stop after this long, such as "1h30m".')
]
MaxCostOption = Annotated[
    float | None, Option("--max-cost", metavar="USD", help="Stop at this many dollars.")
]
MaxTokensOption = Annotated[int | None, Option("--max-tokens", metavar="N", min=1, help="Stop at N tokens.")]
AllowKnownFailuresOption = Annotated[
    bool,
    Option("--allow-known-failures", help="Checks that fail already may keep their failures, but gain none."),
]
FixBaseOption = Annotated[
    bool, Option("--fix-base", help="The agent must mend the checks that fail already.")
]
StepOption = Annotated[bool, Option("--step", help="Show the diff and evidence, and ask before each commit.")]
SandboxOption = Annotated[bool, Option("--sandbox", help="Confine the agent and the checks.")]
JsonEventsOption = Annotated[bool, Option("--json", help="Print events as JSON lines.")]
