"""Pruning what runs leave behind: logs, and work under refs/ralph/. The journal itself always stays."""

import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ralph.model.errors import RalphError
from ralph.model.text import count, parse_duration, plain
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.system import files
from ralph.system.git import history
from ralph.system.git.history import DatedRef
from ralph.views import wording
from ralph.views.ask import confirm
from ralph.views.console import Output


class Logs(NamedTuple):
    """One run's folder."""

    path: Path
    size: int
    changed: float


class Leftovers(NamedTuple):
    logs: list[Logs]
    work: list[DatedRef]


def clean(project: Project, older_than: str | None, approve: Callable[[Leftovers], bool]) -> Leftovers | None:
    """Remove what is old enough, if `approve` agrees. Returns what was removed, or None if it did not."""
    git = project.git
    try:
        cutoff = time.time() - parse_duration(older_than) if older_than else float("inf")
    except ValueError:
        raise RalphError(
            f'--older-than takes a duration such as "12h" or "7d", not "{older_than}".'
        ) from None
    with contextlib.ExitStack() as locks:
        # All of a repository's checkouts share the logs and the refs.
        others = [path for path in git.common_dir.glob("worktrees/*/ralph") if path != project.state_dir]
        for state_dir in dict.fromkeys([project.state_dir, project.journal.home, *others]):
            locks.enter_context(CheckoutLock(state_dir).held("clean"))
        found = Leftovers(
            [logs for logs in _logs(project.journal.home) if logs.changed < cutoff],
            [
                work
                for work in history.dated_refs(git, "refs/ralph/parked", "refs/ralph/saved")
                if work.time < cutoff
            ],
        )
        if any(found) and not approve(found):
            return None
        for logs in found.logs:
            files.remove(logs.path)
        for work in found.work:
            git.delete_ref(work.ref)
    return found


def _logs(home: Path) -> list[Logs]:
    found = []
    for folder in sorted(home.glob("runs/*")):
        stats = [path.lstat() for path in (folder, *folder.rglob("*"))]
        found.append(Logs(folder, sum(stat.st_size for stat in stats), max(stat.st_mtime for stat in stats)))
    return found


def approve(found: Leftovers, *, yes: bool) -> bool:
    """Each ref is listed with its commit, by which git can still find the work for a while."""
    lines = [
        f"{wording.date(logs.changed)}  logs of run {logs.path.name} ({_size(logs.size)})"
        for logs in found.logs
    ]
    lines += [f"{wording.date(work.time)}  {work.ref} ({work.commit[:10]})" for work in found.work]
    if found.work:
        lines.append("The refs hold work that never landed. Without a parked one, its story starts afresh.")
    Output().write(plain("\n".join(lines)) + "\n")
    if yes:
        return True
    if not (sys.stdin and sys.stdin.isatty()):
        raise RalphError("Nothing was removed, as there is no terminal to ask in. Add --yes to remove these.")
    return confirm(f"Remove {_amounts(found)}?")


def print_result(removed: Leftovers | None) -> None:
    if removed is None:
        print("Nothing was removed.")
    else:
        print(f"Removed {_amounts(removed)}." if any(removed) else "There is nothing to clean.")


def _amounts(found: Leftovers) -> str:
    logs = f"the logs of {count(len(found.logs), 'run')} ({_size(sum(logs.size for logs in found.logs))})"
    return " and ".join([logs] * bool(found.logs) + [count(len(found.work), "ref")] * bool(found.work))


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1000:.0f} KB"
