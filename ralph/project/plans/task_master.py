"""Task Master: `.taskmaster/tasks/tasks.json`. A story is a task of the current tag."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ralph.model.errors import PrdError, RalphError
from ralph.model.text import count, listed, one_line
from ralph.project.jsonc import Source, Span, as_plain_json
from ralph.project.plans.base import Format, Mark, Plan, PlannedStory, Remark, existing, text_of
from ralph.project.plans.criteria import criteria_in
from ralph.project.prd.aliases import PRIORITIES, Raw, state_of

_FIRST_TAG = "master"


class TaskMaster(Format):
    name = "Task Master"
    usual_places: tuple[str, ...] = (".taskmaster/tasks/tasks.json", "tasks/tasks.json")
    done_mark, open_mark = '"done"', '"pending"'

    def recognizes(self, path: Path, text: str) -> bool:
        try:
            tags = _tags(_source(path, text).parse())
        except PrdError:
            return False
        tasks = [task for tasks in tags.values() for task in tasks if isinstance(task, dict)]
        is_its_own = ".taskmaster" in path.parts or _FIRST_TAG in tags
        return bool(tags) and (is_its_own or any("testStrategy" in task for task in tasks))

    def read(self, path: Path, text: str) -> Plan:
        source = _source(path, text)
        tags = _tags(source.parse())
        tag = _current_tag(path, list(tags))
        stories: dict[str, PlannedStory] = {}
        remarks, positions = [], {}
        for span, task in _tasks(source, tag):
            story = _story(source, span, task)
            if story.id in stories:
                raise source.error(span.start, f'duplicate id "{story.id}". Give each task its own.')
            stories[story.id], positions[story.id] = story, span.start
        for story in stories.values():
            if unknown := [id for id in story.depends_on or [] if id not in stories]:
                problem = f"task {story.id} will not wait for {listed(unknown)}: there is no such task"
                remarks.append(Remark(path, source.line(positions[story.id]), problem))
            story.depends_on = [id for id in story.depends_on or [] if id in stories and id != story.id]
        for other in tags:
            if other != tag and tags[other]:
                size = count(len(tags[other]), "task")
                problem = f'the tag "{other}" is not the current one, so it is left out, with its {size}'
                remarks.append(Remark(path, source.line(source.find([other]).lead), problem))
        name = "tasks" if tag in ("", _FIRST_TAG) else tag
        documents = existing(path.parent.parent, "docs") if ".taskmaster" in path.parts else []
        documents = [file for folder in documents for file in existing(folder, "*.md", "*.txt")] or documents
        return Plan(name, "", list(stories.values()), path, documents, remarks, tag)

    def marks(self, text: str, tag: str) -> list[Mark]:
        source = _source(Path("tasks.json"), text)
        return [mark for span, task in _tasks(source, tag) for mark, _ in _marks(source, span, task)]


def _source(path: Path, text: str) -> Source:
    return Source(path, "utf-8", text, as_plain_json(text))


def _tags(document: Any) -> dict[str, list[Any]]:
    """The tasks of each tag. A file from before there were tags has one, whose name is empty."""
    if not isinstance(document, dict):
        return {}
    parts = {"": document} if isinstance(document.get("tasks"), list) else document
    tagged = {tag: part.get("tasks") for tag, part in parts.items() if isinstance(part, dict)}
    return {tag: tasks for tag, tasks in tagged.items() if isinstance(tasks, list)}


def _current_tag(path: Path, tags: list[str]) -> str:
    state_file = path.parent.with_name("state.json") if path.parent.name else path
    state = _source(state_file, text_of(state_file).strip() or "{}").parse()
    current = state.get("currentTag") if isinstance(state, dict) else None
    if tags == [""] or (len(tags) == 1 and not current):
        return tags[0]
    tag = str(current or _FIRST_TAG)
    if tag not in tags:
        raise RalphError(
            f'The current tag is "{tag}", but {path.name} has only {listed(tags)}. '
            "Choose one with `task-master use-tag NAME`."
        )
    return tag


def _tasks(source: Source, tag: str) -> Iterator[tuple[Span, Raw]]:
    tags = _tags(source.parse())
    if tag == "" and _FIRST_TAG in tags:  # Task Master has moved them there since
        tag = _FIRST_TAG
    if tag in tags:
        yield from _objects(source, source.find([tag, "tasks"] if tag else ["tasks"]))


def _objects(source: Source, array: Span) -> Iterator[tuple[Span, Raw]]:
    for span in source.children(array.start):
        task, _ = source.object_at(span.start)
        if not isinstance(task, dict) or task.get("id") is None:
            raise source.error(span.start, 'this task has no "id". Give it one, or remove it.')
        yield span, task


def _marks(source: Source, span: Span, task: Raw) -> list[tuple[Mark, Raw]]:
    """The status of the task, and those of its subtasks."""
    parts = [(str(task["id"]), span, task)]
    if isinstance(task.get("subtasks"), list):
        array = next(member for member in source.children(span.start) if member.key == "subtasks")
        for place, inner in enumerate(source.children(array.start), 1):
            if isinstance(subtask := source.object_at(inner.start)[0], dict):
                parts.append((_subtask_id(task, subtask, place), inner, subtask))
    found = []
    for id, where, part in parts:
        for member in source.children(where.start):
            if member.key == "status":
                name, done = f"{id} {_title(part)}", state_of(part["status"]) == "done"
                found.append((Mark(name, _title(task), member.start, member.end, done), part))
    return found


def _subtask_id(task: Raw, subtask: Raw, place: int) -> str:
    return f"{task['id']}.{str(subtask.get('id', place)).rpartition('.')[2]}"


def _title(task: Raw) -> str:
    return one_line(str(task.get("title") or task.get("description") or f"Task {task.get('id')}"), 300)


def _story(source: Source, span: Span, task: Raw) -> PlannedStory:
    subtasks = _list(task, "subtasks")
    paragraphs = [_text(task, "description"), _text(task, "details")]
    paragraphs += [_subtask_text(task, subtask, place) for place, subtask in enumerate(subtasks, 1)]
    marks = _marks(source, span, task)
    return PlannedStory(
        id=str(task["id"]),
        title=_title(task),
        description="\n\n".join(filter(None, paragraphs)),
        criteria=criteria_in(_text(task, "testStrategy")) or [_text(task, "description") or _title(task)],
        state=state_of(task.get("status")) or "open",
        marks=[mark for mark, part in marks if part is task or state_of(part["status"]) != "skipped"],
        task_count=1 + len(subtasks),
        # To wait for a subtask, such as "3.2", is to wait for its task.
        depends_on=list(dict.fromkeys(str(id).partition(".")[0] for id in _list(task, "dependencies"))),
        priority=PRIORITIES.get(_text(task, "priority").lower(), PRIORITIES["medium"]),
    )


def _subtask_text(task: Raw, subtask: Any, place: int) -> str:
    if not isinstance(subtask, dict):
        return f"Subtask {task['id']}.{place}: {subtask}"
    status = _text(subtask, "status") or "pending"
    lines = [f"Subtask {_subtask_id(task, subtask, place)} ({status}): {_title(subtask)}"]
    lines += [_text(subtask, key) for key in ("description", "details", "acceptanceCriteria")]
    if strategy := _text(subtask, "testStrategy"):
        lines.append(f"To test it: {strategy}")
    return "\n".join(filter(None, lines))


def _list(task: Raw, key: str) -> list[Any]:
    value = task.get(key) or []
    return value if isinstance(value, list) else [value]


def _text(task: Raw, key: str) -> str:
    value = task.get(key) or ""
    if isinstance(value, list):
        return "\n".join(f"- {item}" for item in value)
    return str(value).strip()
