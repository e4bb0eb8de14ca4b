"""What planning shows: what the planning agent is doing, a PRD as a table, and what was imported."""

from rich.text import Text

from ralph.commands.plan.saving import run_command
from ralph.model import events as ev
from ralph.model.story import Story
from ralph.model.text import count, listed, one_line
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.views import ask
from ralph.views.console import Output, new_table, say, show_table, warn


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
    """Passes one agent's events on, but not its fenced reply: that becomes the questions or the table."""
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
    table = new_table(blank_lines_between_rows=1)
    for heading in ("Id", "Story, criteria and proof", "After"):
        table.add_column(heading, overflow="fold")
    for story in prd.stories:
        table.add_row(Text(story.id, "bold"), _details(story), Text("\n".join(story.depends_on or [])))
    show_table(table)
    if any(story.checks for story in prd.stories):
        say("\n`ralph run` will run the lines marked $ in your shell. None has been run yet.")


def _details(story: Story) -> Text:
    title = one_line(story.title)
    if story.passes:
        title += " (done)"
    elif story.skipped:
        title += " (skipped)"
    lines = [Text(title, "bold")]
    lines += [Text(f"- {one_line(criterion)}") for criterion in story.acceptance_criteria]
    lines += [Text(f"$ {_spelled_out(check)}", "cyan") for check in story.checks]
    if story.browser:
        lines.append(Text(f"browser: {count(len(story.browser), 'step')}", "magenta"))
    if story.may_edit:
        lines.append(Text(f"may edit: {_spelled_out(', '.join(story.may_edit))}", "magenta"))
    if story.supersedes:
        lines.append(Text(f"supersedes: {_spelled_out(', '.join(story.supersedes))}", "magenta"))
    return Text("\n").join(lines)


def _spelled_out(command: str) -> str:
    """Whoever approves a command must see all of it, so control characters are escaped, not removed."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in command)


def show_imported(project: Project, prd: Prd, what: str) -> None:
    done = [story.id for story in prd.stories if story.passes]
    if done:
        say(f"Marked as done: {listed(done)}. Reopen one with `ralph prd reset ID`.")
    path = project.name(project.prd_path)
    say(f"Imported {what} into {path}. Next: `ralph prd lint`, then `{run_command(project)}`.")
