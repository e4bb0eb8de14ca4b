"""`ralph note`: guidance for the coming prompts. It waits in the inbox until a run takes it."""

from ralph.model.errors import RalphError
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.views.console import say


def post_note(project: Project, text: str, *, clear: bool) -> None:
    text = text.strip()
    if not text and not clear:
        raise RalphError(
            'The note is empty. Write it like this: ralph note "Use the existing Button component"'
        )
    inbox = Inbox(project.state_dir)
    if clear:
        inbox.post("note", "")  # an empty note drops those before it
    if text:
        inbox.post("note", text)
        say("Noted for the coming prompts.")
    else:
        say("The notes are cleared.")
