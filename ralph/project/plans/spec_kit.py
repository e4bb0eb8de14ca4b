"""Spec Kit: `specs/NAME/tasks.md`. A story is a phase."""

import re
from pathlib import Path

from ralph.model.text import count, one_line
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
from ralph.project.plans.criteria import numbered_items, split_criteria
from ralph.project.plans.markdown import Line, Section, Task

_TASK_ID = re.compile(r"\W*(?:P\W+)?(T-?\d{2,}[a-z]?)\b")
_TASK_IN_CODE_OR_TABLE = re.compile(r"\[[ xX]\]\W*(T\d{2,}[a-z]?)\b|\b(T\d{2,}[a-z]?)\b.*\|\s*\[[ xX]\]")
_PHASE = re.compile(
    r"""
    \W* (?: phase | fase | etapa | étape | 阶段 | 階段 | フェーズ | 단계 | этап | фаза )
    \s* (?P<number> \d+ (?:\.\d+)* [a-z]? | [a-z] ) (?![a-z]) [\s:：.—–-]* (?P<title>.*)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TAG = re.compile(r"\[(US[^\]]*)\]")
# "User Story 1", "US1" or "User Stories 1, 2 & 4-6"
_USER_STORIES = re.compile(
    r"(?<![a-z])(?:user stor(?:y|ies)|US)[ -]?(\d+[a-z]?(?:(?:\s*(?:[,&+/]|and)\s*|[-–])+\d+\b)*)",
    re.IGNORECASE,
)
_NUMBER_OR_RANGE = re.compile(r"0*(\d+[a-z]?)(?:[-–](\d{1,2}))?")
# "User Story 1 - Log in", or in any language "Historia 1 - Entrar (Prioridad: P1)"
_HEADING_IN_SPEC = re.compile(
    r"\W*(?:user story|US)[ -]?0*(\d+[a-z]?)|\D{1,30}(\d+[a-z]?)\W.*(?<![a-z])P\d", re.IGNORECASE
)
_CHECKPOINT = re.compile(
    r"[^:：]{0,20}(?:checkpoint|检查点|檢查點|チェックポイント|체크포인트|de contr[oô]l|контрольная)"
    r"[^:：]{0,30}[:：]\s*(.*)",
    re.IGNORECASE,
)
_TASKS_IN_TITLE = re.compile(r"^[^:：]{1,12}[:：]\s*")


class SpecKit(Format):
    name = "Spec Kit"
    usual_places: tuple[str, ...] = ("specs/*/tasks.md", ".specify/specs/*/tasks.md")
    companions: tuple[str, ...] = ("spec.md", "plan.md")

    def recognizes(self, path: Path, text: str) -> bool:
        document = markdown.parse(text)
        has_phases = bool(document.outermost(_is_phase))
        has_spec = path.name.lower() == "tasks.md" and path.with_name("spec.md").is_file()
        return _has_ids(document) + has_phases + has_spec >= 2

    def read(self, path: Path, text: str) -> Plan:
        document, spec = markdown.parse(text), path.with_name("spec.md")
        phases = _phases(document)
        scenarios, remarks = _scenarios_by_phase(phases, spec)
        stories = [_story(phase, place, scenarios[phase]) for place, phase in enumerate(phases, 1)]
        taken = [task for phase in phases for task in phase.tasks]
        left_out = markdown.tasks_left_out(path, document, taken) + _without_checkbox(path, document)
        if not spec.is_file():
            remarks.append(Remark(path, 1, "there is no spec.md beside it, so tasks serve as criteria"))
        documents = documents_beside(path, "spec.md", "plan.md", "data-model.md", "contracts")
        for folder in path.parents[1:4]:
            documents += existing(folder, ".specify/memory/constitution.md")
        title = _TASKS_IN_TITLE.sub("", document.first_title)
        remarks = left_out + remarks
        return Plan(path.parent.name, title, stories, path, documents, remarks, folder=own_folder(path))

    def marks(self, text: str, tag: str) -> list[Mark]:
        return [task.mark(_title(phase)) for phase in _phases(markdown.parse(text)) for task in phase.tasks]


def _is_phase(section: Section) -> bool:
    return section.level > 1 and bool(_PHASE.match(section.title) and section.tasks)


def _ids(section: Section) -> set[str]:
    return {found[1] for task in section.tasks if (found := _TASK_ID.match(task.line.words))}


def _has_ids(section: Section) -> bool:
    return bool(_ids(section))


def _phases(document: Section) -> list[Section]:
    """The sections that are called so, and any other that holds tasks with ids."""
    called_so = document.outermost(_is_phase)
    if not called_so:
        return _with_own_tasks([part for part in document.parts_with_tasks() if _has_ids(part)]) or [document]
    numbers = {_number(phase) for phase in called_so if _has_ids(phase)}

    def is_work(section: Section) -> bool:
        if _is_phase(section):  # but not a checklist about a phase, such as "Phase 1 is complete when"
            return _has_ids(section) or _number(section) not in numbers
        return _has_ids(section) and not section.outermost(_is_phase)

    return _with_own_tasks(document.outermost(is_work))


def _with_own_tasks(sections: list[Section]) -> list[Section]:
    """Not one such as "Dependencies", whose checkboxes only mention the tasks of others."""
    known = {id for section in sections if _is_phase(section) for id in _ids(section)}
    found = []
    for section in sections:
        if _is_phase(section) or _ids(section) - known:
            found.append(section)
            known |= _ids(section)
    return found


def _number(phase: Section) -> str:
    named = _PHASE.match(phase.title)
    return named["number"] if named else ""


def _title(phase: Section) -> str:
    named = _PHASE.match(phase.title)
    return (named and named["title"]) or phase.title or "Tasks"


def _story(phase: Section, place: int, scenarios: list[str]) -> PlannedStory:
    """Scenarios stand for the tasks only in a phase that is given over to user stories."""
    title, tasks = _title(phase), phase.tasks
    if scenarios:
        untagged = [task for task in tasks if not _tags(task)]
        tasks = [] if _user_stories_in(phase.title) or len(untagged) < len(tasks) / 2 else untagged
    return PlannedStory(
        id=f"phase-{_number(phase) or place}",
        title=title,
        description=markdown.as_text(phase.lines),
        criteria=scenarios + [task.text for task in tasks] + _checkpoints(phase.lines),
        state="done" if all(task.is_done for task in phase.tasks) else "open",
        marks=[task.mark(title) for task in phase.tasks],
        task_count=len(phase.tasks),
    )


def _checkpoints(lines: list[Line]) -> list[str]:
    found = []
    for at, line in enumerate(lines):
        if not (line.is_code or line.bullet or line.heading) and _CHECKPOINT.match(line.words):
            paragraph = [line]
            for following in lines[at + 1 :]:
                if not following.raw or following.is_rule or following.heading or following.checkbox:
                    break
                paragraph.append(following)
            found.append(re.split("[:：]", markdown.joined(paragraph), maxsplit=1)[1].strip())
    return [checkpoint for checkpoint in found if checkpoint]


def _scenarios_by_phase(phases: list[Section], spec: Path) -> tuple[dict[Section, list[str]], list[Remark]]:
    """A user story that spans several phases works only after the last, so that one gets its scenarios."""
    by_heading = {number: phase for phase in phases for number in _user_stories_in(phase.title)}
    scenarios: dict[Section, list[str]] = {phase: [] for phase in phases}
    document, remarks = markdown.parse(text_of(spec)), []
    if not any(_HEADING_IN_SPEC.match(section.title) for section in document.walk()):
        for section in document.walk():
            if not section.children and (loose := split_criteria(section.lines)[0]):
                problem = f"{count(len(loose), 'scenario')} in no user story, and so in no criteria"
                remarks.append(Remark(spec, section.number, problem))
    for section in document.walk():
        if heading := _HEADING_IN_SPEC.match(section.title):
            number = heading[1] or heading[2]
            if phase := by_heading.get(number) or _phase_by_tags(phases, number):
                scenarios[phase] += (found := _scenarios(section))
                if not found:
                    problem = f"found no scenarios in this user story: {one_line(section.title, 100)}"
                    remarks.append(Remark(spec, section.number, problem))
            else:
                problem = f"no phase names this user story: {one_line(section.title, 100)}"
                remarks.append(Remark(spec, section.number, problem))
    return scenarios, remarks


def _scenarios(user_story: Section) -> list[str]:
    return split_criteria(user_story.lines)[0] or list(numbered_items(user_story.lines).values())


def _phase_by_tags(phases: list[Section], number: str) -> Section | None:
    """The last in which most tasks have the user story's tag, or else the one with the most that do."""
    tagged = {phase: sum(number in _tags(task) for task in phase.tasks) for phase in reversed(phases)}
    mostly = [phase for phase in tagged if tagged[phase] > len(phase.tasks) / 2]
    most = max(tagged, key=lambda phase: (tagged[phase], tagged[phase] / max(len(phase.tasks), 1)))
    return mostly[0] if mostly else most if tagged[most] else None


def _tags(task: Task) -> list[str]:
    return _user_stories_in(" ".join(_TAG.findall(task.line.words)))


def _user_stories_in(text: str) -> list[str]:
    numbers = []
    for first, last in _NUMBER_OR_RANGE.findall(" ".join(_USER_STORIES.findall(text))):
        numbers.append(first)
        if last and first.isdecimal():
            numbers += map(str, range(int(first), int(last) + 1))
    return numbers


def _without_checkbox(path: Path, document: Section) -> list[Remark]:
    """Tasks that only their ids give away. Those within a phase reach the agent, but cannot be ticked."""
    known = _ids(document)
    remarks = []
    for line in document.lines:
        found = _TASK_ID.match(line.words) if line.bullet or line.heading else None
        found = found or _TASK_IN_CODE_OR_TABLE.search(line.raw)
        id = found[found.lastindex or 0] if found else None
        if id and id not in known:
            known.add(id)
            problem = f"{id} is no list item with a checkbox, so it is neither counted nor ticked"
            remarks.append(Remark(path, line.number, problem))
    return remarks
