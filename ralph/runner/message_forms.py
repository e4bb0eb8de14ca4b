"""The subjects that a commit may have, from the usual one to the plainest."""

import re
import textwrap
from collections.abc import Iterator

from jinja2 import StrictUndefined

from ralph.model.config import CommitSettings
from ralph.model.errors import RalphError
from ralph.model.story import Task
from ralph.model.text import one_line, plain
from ralph.project.templates import Sandbox

# On GitHub, a commit that says "fixes #9" closes that issue.
_CLOSING = re.compile(
    r"""\b(clos(?:e[sd]?) | fix(?:e[sd])? | resolve[sd]?)
        (:?[ ]+)
        (?=\S*(\#|/issues/|GH-)\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_WIDTHS = (100, 72, 50)
"""The limits that hooks commonly set for a subject."""
_SHORTEST_TITLE = 8


class Subjects:
    """A template that the user has set is never left: only the title that goes into it changes."""

    def __init__(self, settings: CommitSettings) -> None:
        self.is_configured = "message" in settings.model_fields_set
        try:
            self._template = Sandbox(undefined=StrictUndefined).from_string(settings.message)
        except Exception as error:
            raise _unusable(error) from None

    def for_task(self, task: Task) -> Iterator[str]:
        id, title = one_line(task.id), harmless(task.title, 120)
        yield self._rendered(task, title)
        if self.is_configured:
            yield from self._shortened(task, title)
            yield self._rendered(task, _as_a_phrase(title))
            yield from self._shortened(task, _as_a_phrase(title))
            yield self._rendered(task, "implement the story")
            return
        # Each width is tried in both forms, so that as much of the title stays as can.
        for width, usual in zip(_WIDTHS, self._shortened(task, title), strict=True):
            yield usual
            yield f"feat: {_cut(_as_a_phrase(title), width - len(f'feat:  ({id})'))} ({id})"
        yield f"feat: implement {id}"
        yield f"feat: implement {id.lower()}"
        yield f"feat(ralph): implement {id.lower()}"
        yield f"Implement {id}"

    def for_chore(self, what: str, story: str | None) -> Iterator[str]:
        """`story` is the id of one, for a hook that wants a ticket in every message."""
        yield f"chore: {what}"
        if not self.is_configured:
            yield f"chore: {what.lower()}"
            yield f"chore(ralph): {what.lower()}"
            yield what[0].upper() + what[1:]
        for id in filter(None, ("PRD", story)):
            yield from self.for_task(Task(id=id, title=what))

    def _shortened(self, task: Task, title: str) -> Iterator[str]:
        rest = len(self._rendered(task, title).partition("\n")[0]) - len(title)
        for width in _WIDTHS:
            yield self._rendered(task, _cut(title, width - rest))

    def _rendered(self, task: Task, title: str) -> str:
        task = task.model_copy(update={"id": one_line(task.id), "title": title})
        try:
            subject = plain(self._template.render(story=task.as_story())).strip()
        except Exception as error:  # a user's template can raise anything
            raise _unusable(error) from None
        if not subject:
            raise _unusable("it gives an empty message")
        return subject


def harmless(text: str, width: int) -> str:
    """One line, which cannot pose as a trailer or close an issue."""
    return _CLOSING.sub(r"\1\2issue ", one_line(text, width))


def _as_a_phrase(title: str) -> str:
    """Conventional commits begin in lower case and have no full stop. A name such as "API" keeps its case."""
    title = title.rstrip(". ")
    if title[:1].isupper() and not title.partition(" ")[0][1:].islower():
        return f"implement {title}"
    return title[:1].lower() + title[1:]


def _cut(title: str, width: int) -> str:
    """After a word, where there is one."""
    if len(title) <= width:
        return title
    first_line = textwrap.wrap(title, max(width, _SHORTEST_TITLE), break_on_hyphens=False)[0]
    return first_line.rstrip(".,;:- ") or first_line


def _unusable(why: object) -> RalphError:
    return RalphError(
        f"ralph.toml: commit.message cannot be used: {why}. It can use story.id and story.title."
    )
