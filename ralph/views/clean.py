"""What `ralph clean` says and asks."""

import sys

from ralph.clean import Leftovers
from ralph.errors import RalphError
from ralph.text import count, plain
from ralph.views import words
from ralph.views.ask import confirm
from ralph.views.output import Output


def approve(found: Leftovers, *, yes: bool) -> bool:
    """Each ref is listed with its commit, by which git can still find the work for a while."""
    lines = [
        f"{words.date(logs.changed)}  logs of run {logs.path.name} ({_size(logs.size)})"
        for logs in found.logs
    ]
    lines += [f"{words.date(work.changed)}  {work.ref} ({work.commit[:10]})" for work in found.work]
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
