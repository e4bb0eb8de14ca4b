"""`ralph clean`: removes what runs leave behind, which is logs and work under refs/ralph/.

The journal itself always stays.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ralph.model.errors import RalphError
from ralph.model.text import count, parse_duration, plain
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.system import files
from ralph.system.git import Git, history
from ralph.system.git.history import DatedRef
from ralph.views import ask, wording
from ralph.views.console import say
from ralph.views.output import Output, has_keyboard


class RunLogs(NamedTuple):
    """The folder that holds one run's logs."""

    path: Path
    size: int
    changed: float


class Leftovers(NamedTuple):
    logs: list[RunLogs]
    refs: list[DatedRef]


def clean(project: Project, older_than: str | None, *, yes: bool) -> None:
    """List what is old enough, and remove it if the user agrees."""
    git = project.git
    cutoff = _cutoff(older_than)
    with _all_checkouts_locked(project):
        found = _find_leftovers(git, project.journal.home, cutoff)
        if not found.logs and not found.refs:
            say("There is nothing to clean.")
            return
        _print_list(found)
        if not yes and not _is_confirmed(found):
            say("Nothing was removed.")
            return
        for logs in found.logs:
            files.remove(logs.path)
        for work in found.refs:
            git.delete_ref(work.ref)
    say(f"Removed {_amounts(found)}.")


def _cutoff(older_than: str | None) -> float:
    """The time before which things count as old."""
    if not older_than:
        return math.inf
    try:
        return time.time() - parse_duration(older_than)
    except ValueError:
        raise RalphError(
            f'--older-than takes a duration such as "12h" or "7d", not "{older_than}".'
        ) from None


@contextlib.contextmanager
def _all_checkouts_locked(project: Project) -> Iterator[None]:
    """All of a repository's checkouts share the logs and the refs, so none of them may have a run."""
    of_worktrees = project.git.common_dir.glob("worktrees/*/ralph")
    state_dirs = dict.fromkeys([project.state_dir, project.journal.home, *of_worktrees])
    with contextlib.ExitStack() as locks:
        for state_dir in state_dirs:
            locks.enter_context(CheckoutLock(state_dir).held("clean"))
        yield


def _find_leftovers(git: Git, home: Path, cutoff: float) -> Leftovers:
    all_logs = [_measure(folder) for folder in sorted(home.glob("runs/*"))]
    all_refs = history.dated_refs(git, "refs/ralph/parked", "refs/ralph/saved", "refs/ralph/audit")
    return Leftovers(
        logs=[logs for logs in all_logs if logs.changed < cutoff],
        refs=[work for work in all_refs if work.time < cutoff],
    )


def _measure(folder: Path) -> RunLogs:
    stats = [path.lstat() for path in (folder, *folder.rglob("*"))]
    size = sum(stat.st_size for stat in stats)
    changed = max(stat.st_mtime for stat in stats)
    return RunLogs(folder, size, changed)


def _print_list(found: Leftovers) -> None:
    """Each ref is listed with its commit, by which git can still find the work for a while."""
    lines = []
    for logs in found.logs:
        lines.append(f"{wording.date(logs.changed)}  logs of run {logs.path.name} ({_size(logs.size)})")
    for work in found.refs:
        lines.append(f"{wording.date(work.time)}  {work.ref} ({work.commit[:10]})")
    if found.refs:
        lines.append("The refs hold work that never landed. Without a parked one, its story starts afresh.")
    Output().write(plain("\n".join(lines)) + "\n")


def _is_confirmed(found: Leftovers) -> bool:
    if not has_keyboard():
        raise RalphError("Nothing was removed, as there is no terminal to ask in. Add --yes to remove these.")
    return ask.confirm(f"Remove {_amounts(found)}?")


def _amounts(found: Leftovers) -> str:
    """Such as "the logs of 2 runs (40 KB) and 1 ref"."""
    parts = []
    if found.logs:
        size = sum(logs.size for logs in found.logs)
        parts.append(f"the logs of {count(len(found.logs), 'run')} ({_size(size)})")
    if found.refs:
        parts.append(count(len(found.refs), "ref"))
    return " and ".join(parts)


def _size(size: int) -> str:
    if size >= 1e6:
        return f"{size / 1e6:,.1f} MB"
    return f"{size / 1000:.0f} KB"
