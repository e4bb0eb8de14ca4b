"""Whether git is installed, and new enough."""

import functools
import re
import subprocess

from ralph.model.errors import RalphError

OLDEST = (2, 32)
"""Before it, `git apply` could not merge in the index alone, as landing the work of `--jobs` does."""

_NUMBER = re.compile(r"(\d+)\.(\d+)\S*")
_TIMEOUT = 30


@functools.cache
def require_git() -> None:
    """Raises RalphError unless ralph can work with the git on PATH."""
    needed = "{}.{} or newer".format(*OLDEST)
    try:
        done = subprocess.run(
            ["git", "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            start_new_session=True,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RalphError(f"Cannot run git: {error}. Install git {needed}, or check PATH.") from None
    found = _NUMBER.search(done.stdout.decode(errors="replace"))
    if found and (int(found[1]), int(found[2])) < OLDEST:
        raise RalphError(f"git {found[0]} is too old: ralph needs git {needed}. Upgrade git.")
