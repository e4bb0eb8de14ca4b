"""Kiro: `.kiro/specs/NAME/tasks.md`. A story is a top-level task, or the whole of a bug fix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.model.text import listed, one_line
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
from ralph.project.plans.criteria import items, numbered_items
from ralph.project.plans.markdown import Line, Section, Task
from ralph.project.prd.aliases import PassState

_NUMBERED = re.compile(r"(?:Task )?(?P<top>\d+[a-z]?)(?P<sub>(?:\.\d+[a-z]?)*)[.:)]?\s+(?P<title>.*)")
_REQUIREMENT = r"(?:req|exigence|anforderung|需求|要件|要求|요구|требовани)[^\s\d:：_*]*"
# "_Requirements: 1.1, 2_" or "**Validates: Requirements 1.1**", on a line of its own or at a line's end
_CITATION = re.compile(
    rf"(?:^|(?<!\S)[_*(]+)(?:[^:：_*]{{1,20}}[:：][\s*]*)?{_REQUIREMENT}[_*]*(?:\s*[:：]|\s+(?=\d))(?P<cited>.*)",
    re.IGNORECASE,
)
# "3", "3.1", "NFR-2", or a range such as "3.1-3.4"
_REFERENCE = re.compile(
    r"(?:(?P<kind>[A-Z]{1,5})-?)?(?P<first>\d+(?:\.\d+)*)(?:\s*(?:[-–~〜]|to|through)\s*(?P<last>\d+(?:\.\d+)*))?"
)
_ALL = re.compile(
    r"[\W_]*(?:(?:all|alle|tou(?:te)?s|tod[ao]s|все)(?![^\W_])|全|所有|すべて|모든)", re.IGNORECASE
)
_IN_BRACKETS = re.compile(r"[(（][^)）]*[)）]")
_PLAN_IN_TITLE = re.compile(r"^Implementation Plan\W*", re.IGNORECASE)
_BUGFIX = "bugfix.md"
# "Current Behavior (Defect)", the heading over what the bug does
_DEFECT = re.compile(
    r"""
    [(（]defect | ^[\W\d]* (?: (?:current|actual)\ behaviou?r | comport\w+\ ac?tu[ae]l
    | 当前行为 | 當前行為 | 現在の動作 | 현재\ 동작 | текущее\ поведение )
    """,
    re.VERBOSE | re.IGNORECASE,
)

Requirements = dict[str, str]
"""Each criterion's text, by an id such as "3.1"."""


@dataclass
class _Group:
    """A top-level task with its subtasks. Some plans have only the subtasks, under a heading."""

    number: str
    title: str
    tasks: list[Task]

    @property
    def is_only_a_heading(self) -> bool:
        """Whether the first task says nothing but its title, and has all the others indented under it."""
        first, *others = self.tasks
        has_details = any(line.raw for line in first.details)
        return bool(others) and not has_details and all(_is_indented(task, first) for task in others)

    @property
    def required(self) -> list[Task]:
        """What is under an optional task is optional too, and so is a heading over nothing else."""
        found, optional = [], None
        for task in self.tasks:
            if optional and _is_under(task, optional):
                continue
            if task.is_optional:
                optional = task
            else:
                found.append(task)
        return [] if self.is_only_a_heading and len(found) == 1 else found

    @property
    def is_done(self) -> bool:
        """Kiro does not tick a task while an optional one under it is open, so its subtasks decide then."""
        required, first = self.required, self.tasks[0]
        if not required:
            return all(task.is_done for task in self.tasks) or (first.is_done and not first.is_optional)
        is_held_open = any(not task.is_done for task in self.tasks if task not in required)
        if is_held_open and required[1:] and all(_is_under(task, first) for task in required[1:]):
            required = required[1:]
        return all(task.is_done for task in required)


class Kiro(Format):
    name = "Kiro"
    usual_places: tuple[str, ...] = (".kiro/specs/*/tasks.md",)
    companions: tuple[str, ...] = ("requirements.md", _BUGFIX, "design.md")

    def recognizes(self, path: Path, text: str) -> bool:
        tasks = markdown.parse(text).tasks
        if path.name.lower() == "tasks.md" and ".kiro" in path.parts:
            return bool(tasks)
        has_requirements = path.name.lower() == "tasks.md" and path.with_name("requirements.md").is_file()
        is_numbered = any(_NUMBERED.match(task.line.words) for task in tasks)
        return is_numbered and (has_requirements or "_Requirements:" in text)

    def read(self, path: Path, text: str) -> Plan:
        document = markdown.parse(text)
        groups = _groups(document)
        source = next(iter(existing(path.parent, "requirements.md", _BUGFIX)), None)
        spec = markdown.parse(text_of(source) if source else "")
        requirements = _requirements(spec)
        remarks = markdown.tasks_left_out(path, document, [task for group in groups for task in group.tasks])
        remarks += _citations_left_out(path, document)
        last = next((group for group in reversed(groups) if group.required), None)
        stories = []
        for group in groups:
            criteria = []
            for line, cited in _citations(group.required or group.tasks):
                texts, problem = _cited(cited, requirements, is_last=group is last)
                criteria += texts
                if source and problem:
                    remarks.append(Remark(path, line.number, f"{source.name} {problem}"))
            stories.append(_story(group, list(dict.fromkeys(criteria))))
            if stories[-1].state == "skipped" and not group.tasks[0].is_optional:
                problem = (
                    f"{group.number} has only optional tasks, so it is skipped: {one_line(group.title, 100)}"
                )
                remarks.append(Remark(path, group.tasks[0].line.number, problem))
        if source and source.name == _BUGFIX:
            stories = _as_one_fix(stories, spec)
        if source is None:
            problem = "there is no requirements.md beside it, so tasks serve as criteria"
            remarks.append(Remark(path, 1, problem))
        documents = documents_beside(path, "requirements.md", "design.md")
        documents += existing(path.parent.parent.parent, "steering")
        title = _PLAN_IN_TITLE.sub("", document.first_title)
        return Plan(path.parent.name, title, stories, path, documents, remarks, folder=own_folder(path))

    def marks(self, text: str, tag: str) -> list[Mark]:
        return [task.mark(group.title) for group in _groups(markdown.parse(text)) for task in group.tasks]


def _groups(document: Section) -> list[_Group]:
    """Among numbered tasks, a top-level checkbox without a number is a note, unless it cites requirements."""
    has_numbers = any(_NUMBERED.match(task.line.words) for task in document.tasks)
    groups: list[_Group] = []
    last_outer = None
    for task in document.tasks:
        numbered = _NUMBERED.match(task.line.words)
        if last_outer and task.line.indent > last_outer.line.indent:
            if groups and last_outer in groups[-1].tasks:
                groups[-1].tasks.append(task)
            continue
        last_outer = task
        if numbered and numbered["sub"] and groups and groups[-1].number == numbered["top"]:
            groups[-1].tasks.append(task)
        elif numbered:
            heading = _heading_numbered(document, numbered["top"], task) if numbered["sub"] else ""
            groups.append(_Group(numbered["top"], heading or numbered["title"], [task]))
        elif not has_numbers or any(_citations([task])):
            groups.append(_Group(str(len(groups) + 1), task.line.words, [task]))
    return groups


def _heading_numbered(document: Section, number: str, task: Task) -> str:
    """The title of the heading above the task, if that stands for its parent, as "Task 2: The API" does."""
    above = [section for section in document.walk() if section.number <= task.line.number]
    found = re.match(rf"\D*{number}\b[\s:：.—–-]*(.+)", above[-1].title)
    return found[1] if found else ""


def _is_under(task: Task, other: Task) -> bool:
    inner, outer = (_NUMBERED.match(each.line.words) for each in (task, other))
    if inner and outer and inner["sub"].startswith(outer["sub"] + "."):
        return True
    return _is_indented(task, other)


def _is_indented(task: Task, other: Task) -> bool:
    return task.line.indent > other.line.indent


def _story(group: _Group, criteria: list[str]) -> PlannedStory:
    """One that is optional as a whole is skipped. If a person reopens it, all of it is to be done."""
    tasks = group.required or group.tasks
    state: PassState = "open" if group.required else "skipped"
    if group.is_done:
        state = "done"
    description = markdown.as_text(markdown.lines_of(group.tasks))
    if len(tasks) < len(group.tasks):
        description += "\n\nThe tasks marked with * are optional."
    return PlannedStory(
        id=group.number,
        title=group.title,
        description=description,
        criteria=criteria or [_without_citations(task) for task in tasks],
        state=state,
        marks=[task.mark(group.title) for task in tasks],
        task_count=len(group.tasks),
    )


def _as_one_fix(stories: list[PlannedStory], spec: Section) -> list[PlannedStory]:
    """A bug fix begins with a test that must fail, which cannot land alone. The defect is no criterion."""
    steps = [story for story in stories if story.state != "skipped"]
    if not steps:
        return stories
    sections = spec.outermost(lambda section: section.level > 1 and _DEFECT.search(section.title))
    defects = {text for section in sections for text in _requirements(section).values()}
    criteria = [*_requirements(spec).values()] or [text for step in steps for text in step.criteria]
    fix = PlannedStory(
        id=steps[0].id,
        title=max(steps, key=lambda step: step.task_count).title,
        description="\n\n".join(step.description for step in steps),
        criteria=[text for text in criteria if text not in defects],
        state="done" if all(step.state == "done" for step in steps) else "open",
        marks=[mark for step in steps for mark in step.marks],
        task_count=sum(step.task_count for step in steps),
    )
    return [fix, *(story for story in stories if story.state == "skipped")]


def _without_citations(task: Task) -> str:
    return markdown.joined([task.line, *(line for line in task.details if not _CITATION.match(line.content))])


def _citations(tasks: list[Task]) -> Iterator[tuple[Line, str]]:
    """Each with what it cites, which may go on in the lines below."""
    lines = markdown.lines_of(tasks)
    for at, line in enumerate(lines):
        if not line.is_code and (citation := _CITATION.search(line.content)):
            cited = citation["cited"]
            for following in lines[at + 1 :]:
                if not _goes_on(cited, line, following):
                    break
                cited += " " + following.raw.strip().removeprefix("- ")
            yield line, cited


def _goes_on(cited: str, first: Line, line: Line) -> bool:
    is_closed = cited.strip("_* ") and cited.endswith(("_", "*"))
    if is_closed or not line.raw or line.checkbox or line.is_code or _CITATION.search(line.content):
        return False
    if line.bullet and line.indent <= first.indent:
        return False
    return bool(_REFERENCE.match(line.raw.lstrip("-* \t")) or (cited.endswith(",") and not line.bullet))


def _cited(cited: str, requirements: Requirements, *, is_last: bool) -> tuple[list[str], str]:
    """The criteria, and what is amiss. Only the last task can meet "All": an earlier one just serves them."""
    references = _REFERENCE.finditer(_IN_BRACKETS.sub("", cited))
    if resolved := {each[0]: _resolved(each, requirements) for each in references}:
        unknown = [name for name, texts in resolved.items() if not texts]
        criteria = [text for texts in resolved.values() for text in texts]
        return criteria, f"has no {listed(unknown)}" if unknown else ""
    if is_last and requirements and _ALL.match(cited):
        return list(requirements.values()), ""
    words = one_line(cited.strip("_* "), 60)
    return [], f'is cited without a number, so "{words}" adds no criterion' if words else ""


def _citations_left_out(path: Path, document: Section) -> list[Remark]:
    taken = set(markdown.lines_of(document.tasks))
    return [
        Remark(path, line.number, "these requirements are indented under no task, so they add no criterion")
        for line in document.lines
        if line not in taken and line.content.startswith("_") and _CITATION.match(line.content)
    ]


def _requirements(document: Section) -> Requirements:
    found: Requirements = {}
    for section in document.walk():
        if section.level < 2:
            continue
        heading = _REFERENCE.search(section.title[:30])
        criteria = numbered_items(section.lines)
        if heading and not criteria:
            criteria = {str(at): markdown.joined(item) for at, item in enumerate(items(section.lines), 1)}
        for number, text in criteria.items():
            if "." in number:
                found.setdefault(number, text)
            elif heading and not any(_REFERENCE.search(child.title[:30]) for child in section.children):
                found.setdefault(f"{_id(heading, 'first')}.{number}", text)
    return found


def _id(reference: re.Match[str], end: str) -> str:
    kind = "" if reference["kind"] in (None, "R", "REQ") else reference["kind"]
    return kind + ".".join(part.lstrip("0") or "0" for part in reference[end].split("."))


def _resolved(reference: re.Match[str], requirements: Requirements) -> list[str]:
    """A whole requirement stands for all of its criteria."""

    def places(id: str) -> list[int]:
        return [at for at, known in enumerate(requirements) if f"{known}.".startswith(f"{id}.")]

    first = last = _id(reference, "first")
    if reference["last"]:
        last = _id(reference, "last")
        if "." in first and "." not in last:  # "3.1-4"
            last = f"{first.rpartition('.')[0]}.{reference['last']}"
    if not places(first) or not places(last):
        return []
    return list(requirements.values())[places(first)[0] : places(last)[-1] + 1]
