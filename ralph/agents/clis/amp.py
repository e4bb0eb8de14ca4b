"""Amp. Its output has the same form as Claude Code's."""

from ralph.agents.clis.claude import ClaudeStream
from ralph.agents.preset import Preset, data_file

PRESET = Preset(
    program="amp",
    flags="--stream-json",
    last_flags="-x",
    model="-m {}",
    bypass="--dangerously-allow-all",
    read_only=f"--settings-file {data_file('amp-read-only.json')}",
    parser=ClaudeStream,
    install="npm install -g @ampcode/cli",
    login="Run `amp login`, or set AMP_API_KEY",
    state=(".amp", ".local/share/amp", ".cache/amp", ".config/amp"),
)
