"""Ticking a story's tasks in its plan. Only the marks change, and no other byte."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ralph.model.errors import RalphError
from ralph.project.plans.base import Format, Mark, decoded
from ralph.project.plans.formats import FORMATS
from ralph.project.plans.record import STATE, TASKS, PlanRecord, record_of
from ralph.project.prd.file import Prd
from ralph.project.prd.reading import find_stories

# "T012 [P] [US1] ", "2.1 " or "1-2-"
_ID_AND_TAGS = re.compile(r"^(?:T?\d[\d.-]*[a-z]?\b[\s.:)-]*)?(?:\[\w+\]\s*)*")


@dataclass(frozen=True)
class StatusFile:
    """The file in which a plan says what is done. Its methods take and return that file's bytes."""

    name: str
    format: Format
    tag: str

    @staticmethod
    def of(record: PlanRecord | None) -> "StatusFile | None":
        for format in FORMATS:
            if record and record.status_file and format.name == record.format:
                return StatusFile(record.status_file, format, record.tag)
        return None

    @staticmethod
    def of_prd(prd: Prd) -> "StatusFile | None":
        return StatusFile.of(record_of(prd))

    def command(self, prd: Prd, ids: list[str], *, done: bool) -> str | None:
        """For those of the stories that came from the plan, if its tool owns a database."""
        _, raws = find_stories(prd.document)
        planned = {story.id for story, raw in zip(prd.stories, raws, strict=True) if STATE in raw}
        ids = [id for id in ids if id in planned]
        return self.format.command(ids, done=done) if ids else None

    def with_story(self, data: bytes, prd: Prd, id: str, *, done: bool) -> tuple[bytes, list[str]]:
        """Ticks or unticks the story's tasks. Also returns those that the file no longer has so worded."""
        tasks, marks = _tasks_by_story(prd), self._marks(data)
        elsewhere = [task for other, names in tasks.items() if other != id for task in names]
        found, missing = _find(tasks[id], prd.story(id).title, marks, elsewhere)
        written = self._done_mark(data, marks) if done else self.format.open_mark
        return with_marks(data, {mark: written for mark in found if mark.done != done}), missing

    def with_marks_of(self, data: bytes, earlier: bytes) -> bytes:
        """Takes back what was ticked or unticked since `earlier`, and keeps every other edit."""
        return with_marks_of(data, earlier, self._marks)

    def _marks(self, data: bytes) -> list[Mark]:
        try:
            return self.format.marks(decoded(data)[0], self.tag)
        except RalphError:  # it has been damaged since, so every task is missing
            return []

    def _done_mark(self, data: bytes, marks: list[Mark]) -> str:
        """A file that ticks with "X" goes on so."""
        text, usual = decoded(data)[0], self.format.done_mark
        used = Counter(text[mark.start : mark.end] for mark in marks if mark.done)
        return usual.upper() if used[usual.upper()] > used[usual] else usual


def _tasks_by_story(prd: Prd) -> dict[str, list[str]]:
    tasks = {}
    for story, raw in zip(prd.stories, find_stories(prd.document)[1], strict=True):
        names = raw.get(TASKS)
        tasks[story.id] = [str(name) for name in names] if isinstance(names, list) else []
    return tasks


def wording(task: str) -> str:
    """What stays of a task when the plan is numbered anew."""
    return _ID_AND_TAGS.sub("", task) or task


def _find(
    tasks: list[str], title: str, marks: list[Mark], elsewhere: list[str]
) -> tuple[list[Mark], list[str]]:
    """The marks of these tasks, and the tasks without one.

    A task may have moved or been renumbered. One that was reworded is not what the story was verified for.
    """
    found: list[Mark] = []
    keys: tuple[Callable[[str], str], ...] = (str, wording)
    for key in keys:
        shared, missing = set(map(key, elsewhere)), []
        candidates: dict[str, list[Mark]] = {}
        for mark in sorted(set(marks).difference(found), key=lambda mark: mark.start):
            candidates.setdefault(key(mark.task), []).append(mark)
        for task in tasks:
            alike = candidates.get(key(task), [])
            own = [mark for mark in alike if mark.story == title]
            if not own and len(alike) == 1 and key(task) not in shared:
                own = alike.copy()
            if own:
                found.append(own[0])
                alike.remove(own[0])
            else:
                missing.append(task)
        tasks = missing
    return found, tasks


def with_marks_of(
    data: bytes, earlier: bytes, marks_in: Callable[[bytes], list[Mark]], new_ticks: str | None = None
) -> bytes:
    """Each task gets the mark that it had. One that is new and ticked gets `new_ticks`, if that is given."""
    if data == earlier:
        return data
    text, before = decoded(earlier)[0], dict[tuple[str, str], list[str]]()
    for mark in marks_in(earlier):
        before.setdefault((mark.story, mark.task), []).append(text[mark.start : mark.end])
    changes = {}
    for mark in marks_in(data):
        if written := before.get((mark.story, mark.task)):
            changes[mark] = written.pop(0)
        elif mark.done and new_ticks:
            changes[mark] = new_ticks
    return with_marks(data, changes)


def with_marks(data: bytes, changes: Mapping[Mark, str]) -> bytes:
    text, encoding = decoded(data)
    for mark in sorted(changes, key=lambda mark: -mark.start):
        text = text[: mark.start] + changes[mark] + text[mark.end :]
    return text.encode(encoding, "surrogateescape")
