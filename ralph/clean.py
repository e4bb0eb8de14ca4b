"""Pruning what runs leave behind: logs, and work under refs/ralph/. The journal itself always stays."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ralph.errors import RalphError
from ralph.inbox import Inbox
from ralph.project import Project
from ralph.system import files
from ralph.system.git import Git
from ralph.text import parse_duration


class Logs(NamedTuple):
    """One run's folder."""

    path: Path
    size: int
    changed: float


class Work(NamedTuple):
    ref: str
    commit: str
    changed: float


class Leftovers(NamedTuple):
    logs: list[Logs]
    work: list[Work]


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
            locks.enter_context(Inbox(state_dir).own("clean"))
        found = Leftovers(
            [logs for logs in _logs(project.journal.home) if logs.changed < cutoff],
            [work for work in _work(git) if work.changed < cutoff],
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


def _work(git: Git) -> list[Work]:
    fields = "--format=%(refname) %(objectname) %(committerdate:unix)"
    lines = git.run("for-each-ref", fields, "refs/ralph/parked", "refs/ralph/saved").splitlines()
    return [Work(ref, commit, float(made or 0)) for ref, commit, made in (line.split(" ") for line in lines)]
