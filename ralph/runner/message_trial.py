"""Tries the commit messages of a run on the user's hooks, before any agent is paid."""

import re
import time

from ralph.model.story import Task
from ralph.project.prd.file import load_prd
from ralph.runner.context import Run
from ralph.runner.goals import Goal
from ralph.verify.baseline import install

_SECONDS = 5
"""After this, only a story with a new kind of id is tried: a title can be left out, but an id cannot."""


def try_messages(run: Run, goal: Goal) -> None:
    """Raises RalphError if the hooks would accept no message for one of the stories."""
    messages, workspace, first = run.branch.messages, run.home.workspace, goal.first()
    messages.prepare(lambda: install(run.checks(run.logs("base"))), first)
    if not (first and run.home.hooks and run.home.hooks.see_messages):
        return
    tree = workspace.tree
    try:
        messages.try_out(first)
        end, kinds = time.monotonic() + _SECONDS, {_kind_of(first.id)}
        for story in _later_stories(run, first):
            if time.monotonic() < end or _kind_of(story.id) not in kinds:
                kinds.add(_kind_of(story.id))
                messages.try_out(story)
    finally:
        workspace.restore_after_checks(tree)  # a hook may write files


def _later_stories(run: Run, first: Task) -> list[Task]:
    """The longest titles first."""
    if run.spec.prd_path is None:
        return []
    stories, chosen = load_prd(run.branch.files.place(run.spec.prd_path)).stories, run.options.stories
    to_do = [story for story in stories if not (story.passes or story.skipped or story.id == first.id)]
    wanted: list[Task] = [story for story in to_do if not chosen or story.id in chosen]
    return sorted(wanted, key=lambda story: -len(story.title))


def _kind_of(id: str) -> str:
    return re.sub(r"\d", "0", id)
