"""One module for each agent CLI that ralph knows. The docstring of `ralph.agents` says how to add one."""

from importlib import import_module

from ralph.agents.preset import Preset
from ralph.model.agent_names import NAMES

PRESETS: dict[str, Preset] = {name: import_module(f"{__name__}.{name}").PRESET for name in NAMES}
"""By name, in the order in which the CLIs are looked for on PATH."""
