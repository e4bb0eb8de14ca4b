"""`ralph prd add`, `reset` and `lint`: the commands that work on the PRD in place."""

import contextlib
import re

from ralph.commands.plan import saving
from ralph.commands.plan.lint import lint
from ralph.commands.plan.questions import ask_for_story
from ralph.model.errors import PrdError, RalphError
from ralph.model.text import count
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.plans import documents
from ralph.project.plans.ticks import StatusFile
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd, load_prd
from ralph.project.prd.merge import with_stories
from ralph.project.status import coming_prd
from ralph.project.toolchain import Toolchain
from ralph.system import files
from ralph.views import ask
from ralph.views.console import say, warn

_WHOLE_NUMBER = re.compile(r"-?\d{1,9}")


def add_story(project: Project, given: Raw) -> None:
    """`given` holds the command's flags in the upstream spelling. An empty one was not given."""
    story = {key: value for key, value in given.items() if value not in (None, "", [])}
    if "title" not in story and ask.is_interactive():
        load_prd(project.prd_path)  # fails now, rather than after the user has typed the story
        story = ask_for_story({"title": ask.line("Title:"), **story})
    story = _tidied(story)
    if _is_running(project):
        _send_to_run(project, story)
    else:
        _add_to_file(project, story)


def _tidied(given: Raw) -> Raw:
    """The story with a number for its priority, and `--depends-on A,B` as a list."""
    story = dict(given)
    if not story.get("title", "").strip():
        raise RalphError('A story needs a title: `ralph prd add "TITLE" --criterion "..." --check "..."`.')
    story.setdefault("acceptanceCriteria", [])
    if _WHOLE_NUMBER.fullmatch(story.get("priority", "")):
        story["priority"] = int(story["priority"])
    if "dependsOn" in story:
        ids = ",".join(story["dependsOn"]).split(",")
        story["dependsOn"] = [id.strip() for id in ids if id.strip()]
    return story


def _is_running(project: Project) -> bool:
    if project.repository is None:
        return False
    owner = CheckoutLock(project.state_dir).owner()
    return owner is not None and owner.command == "run"


def _send_to_run(project: Project, story: Raw) -> None:
    """Only the run may write the PRD now. A story that it would refuse is refused here."""
    inbox = Inbox(project.state_dir)
    waiting = inbox.pending("story")
    prd = load_prd(project.prd_path)
    for _, earlier in waiting:
        with contextlib.suppress(RalphError):  # the run may have added it just now
            prd = prd.with_story(earlier)
    _with_story(prd, story)
    inbox.post("story", story)
    say(f'Sent "{story["title"]}" to the run, which adds it after the attempt in hand.')


def _add_to_file(project: Project, story: Raw) -> None:
    with saving.locked(project, "prd add"):
        old = with_stories(load_prd(project.prd_path), coming_prd(project).stories)
        new = _with_story(old, story)
        files.write(project.prd_path, new.data)
    added = new.stories[-1]
    say(f"Added {added.id}: {added.title}")
    ran_in_order = len(old.stories) > 1 and all(other.depends_on is None for other in old.stories)
    if ran_in_order and "dependsOn" in story:
        warn("Now that one story has `dependsOn`, those without it no longer wait for earlier ones.")


def _with_story(prd: Prd, story: Raw) -> Prd:
    try:
        return prd.with_story(story)
    except PrdError as error:  # its place is a line that was never written
        raise RalphError(f"The story was not added: {error.problem}") from None


def reset_stories(project: Project, ids: list[str]) -> None:
    with saving.locked(project, "prd reset"):
        old = new = load_prd(project.prd_path)
        passed_on_branch = {story.id for story in coming_prd(project).stories if story.passes}
        for id in ids:
            if id in passed_on_branch and not old.story(id).passes:
                raise RalphError(
                    f"{id} has passed on the feature's branch. Switch to that, and reset it there."
                )
            new = new.with_flag(id, False)
        if new.data != old.data:
            files.write(project.prd_path, new.data)
            _reopen_in_plan(project, new, [id for id in ids if old.story(id) != new.story(id)])
    for id in ids:
        story = old.story(id)
        if story.passes or story.skipped:
            say(f"Reopened {story.id}: {story.title}")
        else:
            say(f"Already open: {story.id}: {story.title}")


def _reopen_in_plan(project: Project, prd: Prd, ids: list[str]) -> None:
    for id in ids:
        for name, tasks in documents.files_of(prd, id).items():
            data = files.read(project.root / name) or b""
            if (unticked := documents.with_story(data, tasks, done=False)) != data:
                files.write(project.root / name, unticked)
                say(f"Unticked in {name}.")
    status = StatusFile.of_prd(prd)
    if status is None:
        return
    if command := status.command(prd, ids, done=False):
        say(f"To reopen in {status.format.name} too: {command}", command=command)
    old = new = files.read(project.root / status.name) or b""
    for id in ids:
        new, _ = status.with_story(new, prd, id, done=False)
    if new != old:
        files.write(project.root / status.name, new)
        say(f"Unticked in {status.name}.")


def lint_prd(project: Project) -> list[str]:
    """Prints the warnings and returns them. A PRD that cannot be run is a failure, with exit code 1."""
    path, toolchain = project.prd_path, Toolchain.of_project(project)
    try:
        prd = load_prd(path)
    except RalphError as error:
        raise RalphError(str(error), exit_code=1 if path.is_file() else 2) from None
    warnings = lint(prd, toolchain, project.config.review.when)
    for warning in warnings:
        say(f"warning: {warning}", "yellow")
    stories = count(len(prd.stories), "story", "stories")
    say(f"{project.name(path)} is valid: {stories}, {count(len(warnings), 'warning')}.")
    return warnings
