"""`ralph stop`: asks the run in this checkout, and any evolve, to end, each through its inbox."""

from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock, evolves_folder
from ralph.views.console import say

_LISTENING = ("run", "loop", "evolve", "verify", None)
"""The commands that read their inbox. None is one whose record cannot be read."""


def ask_to_stop(project: Project, *, now: bool) -> None:
    has_found_one = False
    for folder in (project.state_dir, *evolves_folder(project.state_dir).glob("*")):
        owner = CheckoutLock(folder).owner()
        if owner is None:
            continue
        has_found_one = True
        if owner.command in _LISTENING:
            Inbox(folder).post("stop-now" if now else "stop")
            say(f"Asked {owner} to stop {'now' if now else 'after its current attempt'}.")
        else:
            say(f"{owner} is no run. End it with Ctrl-C in its terminal, or with `kill {owner.pid}`.")
    if not has_found_one:
        say("Nothing is running in this checkout.")
