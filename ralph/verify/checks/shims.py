"""Stand-ins on PATH for the test runners that only an option can make go on after a failure."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from ralph.project.languages.base import Tool
from ralph.project.languages.support.reading import text_of

# It takes its folder off PATH, so that neither itself nor the tests find it again.
_START = """#!/bin/sh
folder={folder}
PATH=:$PATH:
PATH=${{PATH%%":$folder:"*}}:${{PATH#*":$folder:"}}
PATH=${{PATH#:}}; PATH=${{PATH%:}}
going_on() {{ echo {name} going on >> "$folder/.started"; }}
"""


def write_shims(tools: Iterable[Tool], folder: Path) -> Path | None:
    """Returns the folder, if any of these tools has one."""
    with_shims = {tool.name: tool.shim for tool in tools if tool.shim}
    if not with_shims:
        return None
    folder.mkdir(exist_ok=True)
    for name, shim in with_shims.items():
        start = _START.format(folder=shlex.quote(str(folder)), name=name)
        (folder / name).write_text(f'{start}{shim}exec {name} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


def started(folder: Path) -> list[str]:
    """In the words of `Probe.ended`."""
    return text_of(folder / ".started").splitlines()
