"""Running a shell command so that it fails if any part of a pipe does, unless a reader merely left early.

With bash's `pipefail`, `pytest | tail` fails when the tests do. But `server --help | grep -q port` may then
fail too, only because grep stopped reading. So a command with such a reader may be run a second time.
"""

import re
import signal
from collections.abc import Callable

from ralph.system.process.finished import Finished

_EARLY_READER = re.compile(
    r"""
    \| \s* (
        head \b
      | e?grep \s [^|]* (-\w*[qm] | --quiet)  # grep -q, grep -m 1
    )
    """,
    re.VERBOSE,
)
_BROKEN_PIPE = re.compile("Broken ?[pP]ipe|EPIPE")
_KILLED_BY_SIGPIPE = 128 + signal.SIGPIPE.value
_WRITER_FAILED = 213  # any code that programs are unlikely to use
# Keeps the command's exit code, unless its last pipe failed although that pipe's last part succeeded.
_TELL_IF_THE_WRITER_FAILED = (
    'set -- $? "${PIPESTATUS[*]}"; '
    f'case $1:$2 in 0:* | {_KILLED_BY_SIGPIPE}:*) ;; *" 0") exit {_WRITER_FAILED} ;; esac; exit $1'
)
# Shell functions that stand in for the readers, and read their pipe to its end afterwards.
_PATIENT_READERS = "".join(
    f'{name}() {{ command {name} "$@" || return; [ ! -p /dev/stdin ] || cat > /dev/null; }}; '
    for name in ("grep", "egrep", "head")
)


def run(command: str, start: Callable[[list[str]], Finished]) -> Finished:
    """`start` runs a command line to its end."""
    with_pipefail = ["bash", "-o", "pipefail", "-c"]
    if not _EARLY_READER.search(command):
        return start([*with_pipefail, command])

    done = start([*with_pipefail, f"{command}\n{_TELL_IF_THE_WRITER_FAILED}"])
    complained = not done.ok and _BROKEN_PIPE.search(done.stderr)
    if done.code == _KILLED_BY_SIGPIPE or complained:
        return start(["bash", "-c", command])
    if done.code == _WRITER_FAILED:  # some, such as pytest, fail without a word when nobody reads on
        return start([*with_pipefail, _PATIENT_READERS + command])
    return done
