"""`ralph stop`: asks the run in this checkout, and any evolve, to end, each through its inbox."""

from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock, evolves_folder
from ralph.views.console import say


def ask_to_stop(project: Project, *, now: bool) -> None:
    has_asked = False
    for folder in (project.state_dir, *evolves_folder(project.state_dir).glob("*")):
        if owner := CheckoutLock(folder).owner():
            Inbox(folder).post("stop-now" if now else "stop")
            say(f"Asked {owner} to stop {'now' if now else 'after its current attempt'}.")
            has_asked = True
    if not has_asked:
        say("Nothing is running in this checkout.")
