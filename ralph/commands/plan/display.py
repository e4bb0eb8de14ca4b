"""What planning shows: what the planning agent is doing, a PRD in full, and what was imported."""

from collections.abc import Collection, Iterator

from rich.text import Text

from ralph.commands.plan.saving import run_command
from ralph.model import events as ev
from ralph.model.step_words import in_words
from ralph.model.story import Story
from ralph.model.text import count, listed, one_line, spelled_out
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.views import ask
from ralph.views.console import say, show, warn
from ralph.views.output import Output
from ralph.views.rows import beside
from ralph.views.wrapping import margin


def show_event(event: ev.Event) -> None:
    match event:
        case ev.Activity() if ask.is_interactive():
            say("  " + one_line(event.text, Output().width - 3), "dim")
        case ev.Waiting():
            warn(f"{event.reason.rstrip('.')}. Waiting to try again.")
        case ev.Notice():
            warn(event.message, command=event.command)
        case ev.AgentFinished() if event.usage.cost_usd:
            say(f"  {event.agent} spent ${event.usage.cost_usd:.2f}", "dim", stderr=True)


def without_reply(emit: ev.Emit) -> ev.Emit:
    """Passes one agent's events on, but not its fenced reply: that becomes the questions or the draft."""
    in_reply = False

    def pass_on(event: ev.Event) -> None:
        nonlocal in_reply
        if not isinstance(event, ev.Activity):
            emit(event)
        elif not in_reply:
            words, fence, _ = event.text.partition("```json")
            in_reply = bool(fence)
            if words:
                emit(event.model_copy(update={"text": words}))

    return pass_on


def show_prd(prd: Prd) -> None:
    say(f"\n{prd.project}: {count(len(prd.stories), 'story', 'stories')} on {prd.branch_name}", "bold")
    for story in prd.stories:
        show(Text(), *_story_lines(story))
    if any(story.checks for story in prd.stories):
        say("\n`ralph run` will run the lines marked $ in your shell. None has been run yet.")


def _story_lines(story: Story) -> Iterator[Text]:
    """Nothing is cut: the person approves what they see."""
    title = story.title
    if story.passes:
        title += " (done)"
    elif story.skipped:
        title += " (skipped)"
    yield beside(margin((one_line(story.id), "bold"), "  "), title, "bold")
    for criterion in story.acceptance_criteria:
        yield beside(margin("  - "), criterion)
    for check in story.checks:
        yield beside(margin("  "), f"$ {spelled_out(check)}", "cyan")
    if story.browser:
        yield Text("  in the browser:", "magenta")
    for number, step in enumerate(story.browser, 1):
        yield beside(margin((f"  {number:>3}. ", "magenta")), spelled_out(in_words(step)), "magenta")
    lists = {"after": story.depends_on, "may edit": story.may_edit, "supersedes": story.supersedes}
    for label, names in lists.items():
        if names:
            yield beside(margin((f"  {label}: ", "dim")), spelled_out(", ".join(names)))


def show_imported(project: Project, prd: Prd, what: str, passed_before: Collection[str] = ()) -> None:
    passed = [story.id for story in prd.stories if story.passes]
    if kept := [id for id in passed if id in passed_before]:
        say(f"Still passed, as before this import: {listed(kept)}.")
    if done := [id for id in passed if id not in passed_before]:
        say(f"Marked as done: {listed(done)}. Reopen one with `ralph prd reset ID`.")
    path = project.name(project.prd_path)
    say(f"Imported {what} into {path}. Next: `ralph prd lint`, then `{run_command(project)}`.")
