"""`ralph prd add`, `reset` and `lint`: the commands that work on the PRD in place."""

import contextlib
import re

from ralph.commands.plan import saving
from ralph.commands.plan.lint import lint
from ralph.model.errors import PrdError, RalphError
from ralph.model.text import count
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd, load_prd
from ralph.project.prd.merge import with_stories
from ralph.project.status import coming_prd
from ralph.system import files
from ralph.views import ask
from ralph.views.console import say, warn


def ask_story(given: Raw) -> Raw:
    criteria = given.get("acceptanceCriteria") or ask.lines("Acceptance criteria")
    checks = given.get("checks") or ask.lines("Shell commands that pass once it is done")
    return given | {"acceptanceCriteria": criteria} | ({"checks": checks} if checks else {})


def add_story(project: Project, given: Raw) -> None:
    """`given` is in the upstream spelling; empty fields were not given. A run adds the story itself."""
    raw = {key: value for key, value in given.items() if value not in (None, "", [])}
    if "title" not in raw and ask.is_interactive():
        load_prd(project.prd_path)  # before the user types in vain
        raw = ask_story({"title": ask.line("Title:"), **raw})
    if not raw.get("title", "").strip():
        raise RalphError('A story needs a title: `ralph prd add "TITLE" --criterion "..." --check "..."`.')
    raw.setdefault("acceptanceCriteria", [])
    if re.fullmatch(r"-?\d{1,9}", raw.get("priority", "")):
        raw["priority"] = int(raw["priority"])
    if "dependsOn" in raw:
        raw["dependsOn"] = [id.strip() for ids in raw["dependsOn"] for id in ids.split(",") if id.strip()]
    owner = CheckoutLock(project.state_dir).owner() if project.repository else None
    if owner and owner.command == "run":
        inbox = Inbox(project.state_dir)
        waiting, prd = inbox.pending("story"), load_prd(project.prd_path)
        for _, earlier in waiting:
            with contextlib.suppress(RalphError):  # the run may have added it just now
                prd = prd.with_story(earlier)
        _with_story(prd, raw)
        inbox.post("story", raw)
        say(f'Sent "{raw["title"]}" to the run, which adds it after the attempt in hand.')
        return
    with saving.owning(project, "prd add"):
        old = with_stories(load_prd(project.prd_path), coming_prd(project).stories)
        prd = _with_story(old, raw)
        files.write(project.prd_path, prd.data)
    say(f"Added {prd.stories[-1].id}: {prd.stories[-1].title}")
    if "dependsOn" in raw and len(old.stories) > 1 and all(s.depends_on is None for s in old.stories):
        warn("Now that one story has `dependsOn`, those without it no longer wait for earlier ones.")


def _with_story(prd: Prd, raw: Raw) -> Prd:
    try:
        return prd.with_story(raw)
    except PrdError as error:  # its place is a line that was never written
        raise RalphError(f"The story was not added: {error.problem}") from None


def reset_stories(project: Project, ids: list[str]) -> None:
    with saving.owning(project, "prd reset"):
        old = prd = load_prd(project.prd_path)
        elsewhere = {story.id for story in coming_prd(project).stories if story.passes}
        for id in ids:
            if id in elsewhere and not old.story(id).passes:
                raise RalphError(
                    f"{id} has passed on the feature's branch. Switch to that, and reset it there."
                )
            prd = prd.with_flag(id, False)
        if prd.data != old.data:
            files.write(project.prd_path, prd.data)
    for story in map(old.story, ids):
        done = "Reopened" if story.passes or story.skipped else "Already open:"
        say(f"{done} {story.id}: {story.title}")


def lint_prd(project: Project) -> list[str]:
    """Prints the warnings and returns them. A PRD that cannot be run is a failure, with exit code 1."""
    path, toolchain = project.prd_path, project.toolchain
    try:
        prd = load_prd(path)
    except RalphError as error:
        raise RalphError(str(error), 1 if path.is_file() else 2) from None
    warnings = lint(prd, toolchain)
    for warning in warnings:
        say(f"warning: {warning}", "yellow")
    stories = count(len(prd.stories), "story", "stories")
    say(f"{project.name(path)} is valid: {stories}, {count(len(warnings), 'warning')}.")
    return warnings
