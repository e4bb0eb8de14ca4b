"""The names of the agent CLIs that ralph knows. Each has a module of its name in ralph/agents/clis/.

They stand here, and not beside those modules, because the settings and the help texts need them too.
"""

from typing import Literal, get_args

AgentName = Literal["claude", "codex", "gemini", "opencode", "copilot", "amp", "cursor"]

NAMES: tuple[AgentName, ...] = get_args(AgentName)
"""In the order in which they are looked for on PATH."""

ANY_OF_THEM = f"{', '.join(NAMES[:-1])} or {NAMES[-1]}"
"""For help texts."""

THOSE_THAT_RESUME = "claude and codex"
"""For help texts: the CLIs whose preset has `resume`. A test keeps this in step with the presets."""
