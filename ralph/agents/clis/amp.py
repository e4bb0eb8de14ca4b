"""Amp. Its output has the same form as Claude Code's.

It reads files through its shell. So amp-read-only.json, where the first rule that fits decides, rejects the
options with which a reading command could write or run something, and then allows a command line that has
only reading commands: in pipes and lists, but without redirection or substitution. Amp lets ^ and $ match
at each line, so the pattern has look-arounds in their place.
"""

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
