"""The markdown files that belong with a plan, other than the one that says what is done."""

import re
from pathlib import Path, PurePosixPath

from ralph.model.text import one_line
from ralph.project.plans import markdown
from ralph.project.plans.base import Mark, decoded
from ralph.project.plans.criteria import split_criteria
from ralph.project.plans.record import FILES, PlanRecord, record_of
from ralph.project.plans.ticks import with_marks, with_marks_of
from ralph.project.prd.aliases import state_of
from ralph.project.prd.file import Prd
from ralph.project.prd.reading import find_stories

_SPECS = ("spec.md", "requirements.md", "bugfix.md")
# "Status: review", "**Status:** review", or the word under a heading "Status"
_STATUS = re.compile(
    r"""
    (?<![^\r\n\ufeff]) (?: (?:\#+[ ])? \** Status \** [ ]? : [* \t]* | \#+[ ]Status :? \s*[\r\n] \** )
    (?P<status> \w+ (?:[ -]\w+){0,2} ) (?= [* \t]* (?: [\r\n<(\#] | \Z ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STATUS_AS_TASK = "\nStatus"  # no task is worded so


def names(plan: PlanRecord, source: str | None, root: Path) -> list[str]:
    """Those that exist within `root`."""
    paths = [root / name for name in filter(None, (source, *plan.documents, *plan.story_files))]
    if plan.folder and (root / plan.folder).resolve().is_relative_to(root):
        paths += sorted((root / plan.folder).rglob("*.md"))
    inside = [path for path in paths if path.resolve() == path and path.is_relative_to(root)]
    found = [path.relative_to(root).as_posix() for path in inside if path.suffix == ".md" and path.is_file()]
    return [name for name in dict.fromkeys(found) if name != plan.status_file]


def holds_criteria(plan: PlanRecord, source: str | None, name: str) -> bool:
    path = PurePosixPath(name)
    is_in_source = str(path.parent) == source  # a plan may be split over the files of a folder
    is_spec = name in plan.documents and (path.name in _SPECS or is_in_source)
    return name != plan.status_file and (is_spec or name == source or name in plan.story_files)


def change_of_criteria(plan: PlanRecord, name: str, before: bytes | None, after: bytes | None) -> str | None:
    """In words, from the file's name on. Ticks are no change, nor are notes in a story's own file."""
    before = before or b""
    old, new = (_statements(plan, name, data) for data in (before, without_ticks(after or b"", before)))
    if old == new:
        return None
    parts = [f"{name}, from which the plan's criteria are read"]
    for label, these, others in (("Gone", old, set(new)), ("New", new, set(old))):
        if differing := [text for text in these if text not in others]:
            more = f" and {len(differing) - 1} more" if differing[1:] else ""
            parts.append(f'{label}: "{one_line(differing[0], 120)}"{more}')
    return ". ".join(parts)


def _statements(plan: PlanRecord, name: str, data: bytes) -> list[str]:
    lines = markdown.parse(decoded(data)[0]).lines
    if name in plan.story_files:
        return split_criteria(lines)[0]
    return [line.words for line in lines if line.words]


def without_ticks(data: bytes, earlier: bytes) -> bytes:
    """Takes back what was ticked since `earlier`, and a change of status. Every other edit stays."""
    return with_marks_of(data, earlier, _marks if has_status(earlier) else _checkboxes, new_ticks=" ")


def tasks_in(data: bytes) -> list[str]:
    return [mark.task for mark in _checkboxes(data)]


def has_status(data: bytes) -> bool:
    return _STATUS.search(decoded(data)[0]) is not None


def files_of(prd: Prd, id: str) -> dict[str, list[str]]:
    """A story's own files, each with the tasks that it had when the plan was imported."""
    plan, raws = record_of(prd), find_stories(prd.document)[1]
    own = next(raw.get(FILES) for story, raw in zip(prd.stories, raws, strict=True) if story.id == id)
    if plan is None or not isinstance(own, dict):
        return {}
    return {name: own[name] for name in plan.story_files if isinstance(own.get(name), list)}


def with_story(data: bytes, tasks: list[str], *, done: bool) -> bytes:
    """A story's own file, with these tasks and its status done, or open again."""
    changes = {}
    for mark in _marks(data):
        if mark.done != done and mark.task == _STATUS_AS_TASK:
            changes[mark] = "done" if done else "in-progress"
        elif mark.done != done and mark.task in tasks:
            changes[mark] = "x" if done else " "
    return with_marks(data, changes)


def _checkboxes(data: bytes) -> list[Mark]:
    return [task.mark("") for task in markdown.parse(decoded(data)[0]).tasks]


def _marks(data: bytes) -> list[Mark]:
    marks = _checkboxes(data)
    if found := _STATUS.search(decoded(data)[0]):
        is_done = state_of(found["status"]) == "done"
        marks.append(Mark(_STATUS_AS_TASK, "", *found.span("status"), done=is_done))
    return marks
