"""OpenSpec: `openspec/changes/NAME/tasks.md`. A story is a numbered group of tasks."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ralph.model.text import one_line
from ralph.project.plans import markdown
from ralph.project.plans.base import (
    Format,
    Mark,
    Plan,
    PlannedStory,
    Remark,
    documents_beside,
    existing,
    own_folder,
    text_of,
)
from ralph.project.plans.criteria import items
from ralph.project.plans.markdown import Line, Section, Task

_NUMBERED = re.compile(r"(?:(?:Phase|Task) )?(?P<number>\d+[a-z]?)(?:\.\d+)*[.:)]?\s+[—–-]?\s*(?P<title>.+)")
_SUBTASK = re.compile(r"\d+\.\d+")
_KIND = re.compile(r"^[^:：]{1,20}[:：]\s*")  # "Requirement: " or "Scenario: ", in any language
_WORD = re.compile(r"[^\W_]+")


class _Group(NamedTuple):
    number: str
    title: str
    tasks: list[Task]
    lines: list[Line]


class OpenSpec(Format):
    name = "OpenSpec"
    usual_places: tuple[str, ...] = ("openspec/changes/*/tasks.md",)
    companions: tuple[str, ...] = ("proposal.md", "design.md")

    def recognizes(self, path: Path, text: str) -> bool:
        document = markdown.parse(text)
        if path.name.lower() != "tasks.md" or not document.tasks:
            return False
        if "openspec" in path.parts[-5:] or path.with_name("proposal.md").is_file():
            return True
        has_groups = any(_NUMBERED.match(part.title) for part in document.parts_with_tasks())
        is_numbered = all(_SUBTASK.match(task.line.words) for task in document.tasks)
        return has_groups and is_numbered and "_Requirements:" not in text

    def read(self, path: Path, text: str) -> Plan:
        document, folder = markdown.parse(text), path.parent
        groups = _groups(document)
        stories = [_story(group) for group in groups]
        remarks = markdown.tasks_left_out(path, document, [task for group in groups for task in group.tasks])
        remarks += _without_checkbox(path, document)
        specs = existing(folder, "specs/**/*.md")
        for spec in specs:
            changes = markdown.parse(text_of(spec))
            remarks += _without_scenario(spec, changes)
            for part, requirement, scenario in _scenarios(changes):
                if part.title.upper().startswith("REMOVED"):
                    problem = f"its requirement is removed, so no story has {one_line(scenario.title, 100)}"
                    remarks.append(Remark(spec, scenario.number, problem))
                else:
                    _story_for(stories, requirement, scenario).criteria.append(_whole(scenario))
        documents = documents_beside(path, "proposal.md", "design.md") + specs
        documents += existing(folder.parent.parent, "project.md")
        return Plan(folder.name, folder.name, stories, path, documents, remarks, folder=own_folder(path))

    def marks(self, text: str, tag: str) -> list[Mark]:
        return [task.mark(group.title) for group in _groups(markdown.parse(text)) for task in group.tasks]


def _groups(document: Section) -> list[_Group]:
    """By heading. Without any, by the tasks' own numbers, as in "1.1, 1.2, 2.1"."""
    parts = document.parts_with_tasks()
    if len(parts) == 1 and _NUMBERED.match(_only_part(document).title):
        parts = [_only_part(document)]
    if len(parts) > 1 or (parts and _NUMBERED.match(parts[0].title)):
        return [_group(part.title, place, part.tasks, part.lines) for place, part in enumerate(parts, 1)]
    if not any(_SUBTASK.match(task.line.words) for task in document.tasks):
        return [_group(parts[0].title if parts else "Tasks", 1, document.tasks, document.lines)]
    groups = []
    for place, (_, run) in enumerate(groupby(_with_numbers(document.tasks), lambda pair: pair[0]), 1):
        tasks = [task for _, task in run]
        groups.append(_group(tasks[0].line.words, place, tasks, markdown.lines_of(tasks)))
    return groups


def _only_part(document: Section) -> Section:
    """The outermost numbered section with tasks, or else the document."""
    numbered = document.outermost(lambda section: section.tasks and _NUMBERED.match(section.title))
    return numbered[0] if len(numbered) == 1 else document


def _with_numbers(tasks: list[Task]) -> Iterator[tuple[str, Task]]:
    """A task without a number has that of the one before it."""
    number = ""
    for task in tasks:
        if numbered := _NUMBERED.match(task.line.words):
            number = numbered["number"]
        yield number, task


def _group(heading: str, place: int, tasks: list[Task], lines: list[Line]) -> _Group:
    if numbered := _NUMBERED.match(heading):
        return _Group(numbered["number"], numbered["title"], tasks, lines)
    return _Group(str(place), heading, tasks, lines)


def _story(group: _Group) -> PlannedStory:
    return PlannedStory(
        id=group.number,
        title=group.title,
        description=markdown.as_text(group.lines),
        criteria=[task.text for task in group.tasks],
        state="done" if all(task.is_done for task in group.tasks) else "open",
        marks=[task.mark(group.title) for task in group.tasks],
        task_count=len(group.tasks),
    )


def _without_checkbox(path: Path, document: Section) -> list[Remark]:
    """Tasks that only their numbers give away, and the items of a numbered group that has no checkbox."""
    groups = document.outermost(lambda section: _NUMBERED.match(section.title))
    in_bare_groups = {item[0] for group in groups if not group.tasks for item in items(group.lines)}
    taken = set(markdown.lines_of(document.tasks))
    problem = "this has no checkbox, so it is neither a criterion nor ticked"
    return [
        Remark(path, line.number, f"{problem}: {one_line(line.words, 100)}")
        for line in document.lines
        if line in in_bare_groups or (line.bullet and line not in taken and _is_numbered_as_a_task(line))
    ]


def _is_numbered_as_a_task(line: Line) -> bool:
    return bool(_SUBTASK.match(line.words) or _SUBTASK.match(line.raw.strip()))


def _without_scenario(path: Path, spec: Section) -> list[Remark]:
    with_one = {requirement for _, requirement, _ in _scenarios(spec)}
    problem = "this has no scenario, so it is in no criteria"
    return [
        Remark(path, section.number, f"{problem}: {one_line(section.title, 100)}")
        for part in spec.walk()
        if not part.title.upper().startswith(("REMOVED", "RENAMED"))
        for section in part.children
        if section not in with_one and _is_requirement(part, section)
    ]


def _is_requirement(part: Section, section: Section) -> bool:
    is_among_changes = part.title.upper().startswith(("ADDED", "MODIFIED"))
    return is_among_changes or section.title.lower().startswith("requirement:")


def _scenarios(spec: Section) -> Iterator[tuple[Section, Section, Section]]:
    """Each with the part of the file, such as "ADDED Requirements", and the requirement that it is under."""
    for part in spec.walk():
        for requirement in part.children:
            for scenario in requirement.children:
                is_called_so = scenario.title.lower().startswith("scenario")
                if is_called_so or (scenario.level == 4 and _KIND.match(scenario.title)):
                    yield part, requirement, scenario


def _whole(scenario: Section) -> str:
    steps = [line.words for line in scenario.lines if line.raw and not line.is_rule]
    return f"{scenario.title}: {' '.join(steps)}"


def _story_for(stories: list[PlannedStory], requirement: Section, scenario: Section) -> PlannedStory:
    """The last story that names the scenario or its requirement, or else the last of all.

    A scenario that came too early could not be met, and would hold up the whole change.
    """
    for section in (scenario, requirement):
        name = _words(_KIND.sub("", section.title))
        for story in reversed(stories):
            is_quoted = len(name.split()) > 1 and name in _words(f"{story.title} {story.description}")
            if is_quoted or name == _words(story.title):
                return story
    return stories[-1]


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "
