"""`ralph stop`: asks the run in this checkout to end, through its inbox."""

from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.views.console import say


def ask_to_stop(project: Project, *, now: bool) -> None:
    owner = CheckoutLock(project.state_dir).owner()
    inbox = Inbox(project.state_dir)
    if owner is None:
        say("Nothing is running in this checkout.")
    elif now:
        inbox.post("stop-now")
        say(f"Asked {owner} to stop now.")
    else:
        inbox.post("stop")
        say(f"Asked {owner} to stop after its current attempt.")
