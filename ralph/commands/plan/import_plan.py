"""`ralph prd import` of a plan that another tool wrote, such as Spec Kit's tasks.md."""

from collections.abc import Sequence
from pathlib import Path

from ralph.commands.plan import display, saving
from ralph.commands.plan.circles import break_circles
from ralph.commands.plan.draft import branch_for, drafted
from ralph.commands.plan.plan_revision import is_same_plan, revised
from ralph.model.errors import RalphError
from ralph.model.text import count, listed, numbered
from ralph.project.locations import Project
from ralph.project.plans import documents, record
from ralph.project.plans.base import Format, Plan, PlannedStory, Remark
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.system import files
from ralph.views.console import say, warn


def import_plan(project: Project, format: Format, plan: Plan, source: Path, *, archive: bool) -> None:
    show_remarks(project, plan.remarks)
    if not plan.stories:
        raise RalphError(f"{project.name(source)} has no {format.unit} to work on. Nothing was written.")
    prd = saving.with_source(prd_of(project, format, plan, source), project, source)
    say(f"{format.name} plan {project.name(source)}: {_summary(format, plan)}.")
    if not source.is_relative_to(project.root):
        warn("The plan lies outside the project, so nothing will be ticked in it.")
    old, passed_before = saving.current_prd(project), list[str]()
    if old and is_same_plan(old, prd):
        prd, passed_before = revised(project, old, prd), [story.id for story in old.stories if story.passes]
        _save_revision(project, old, prd)
    elif archive:
        prd = saving.on_new_branch(prd, project)
        saving.begin_feature(project, prd)
    else:
        saving.replace_file(project, prd)
    _warn_of_skipped_dependencies(prd)
    display.show_imported(project, prd, count(len(prd.stories), "story", "stories"), passed_before)


def _warn_of_skipped_dependencies(prd: Prd) -> None:
    still_open = [story for story in prd.stories if not (story.passes or story.skipped)]
    for id in (story.id for story in prd.stories if story.skipped):
        if waiting := [story.id for story in still_open if id in (story.depends_on or [])]:
            warn(
                f"{id} is skipped, which holds back {listed(waiting)}. "
                f"Reopen it with `ralph prd reset {id}`, or drop the dependency in the plan and import again."
            )


def _save_revision(project: Project, old: Prd, new: Prd) -> None:
    """The old PRD is copied only if something of it would be lost."""
    is_same = (old.project, old.description, old.stories) == (new.project, new.description, new.stories)
    name = project.name(project.prd_path)
    is_in_repository = project.repository and project.prd_path.is_relative_to(project.root)
    if is_same or (is_in_repository and project.git.read("HEAD", name) == old.data):
        files.write(project.prd_path, new.data)
    else:
        saving.replace_file(project, new)


def show_remarks(project: Project, remarks: Sequence[Remark]) -> None:
    for remark in remarks:
        warn(f"{project.name(remark.path)}:{remark.line}: {remark.text}")


def _summary(format: Format, plan: Plan) -> str:
    """As in "83 tasks in 7 stories, 2 done"."""
    summary = count(len(plan.stories), "story", "stories")
    if format.unit != "story":
        summary = f"{count(sum(story.task_count for story in plan.stories), format.unit)} in {summary}"
    if plan.tag:
        summary += f' of the tag "{plan.tag}"'
    states = [story.state for story in plan.stories]
    return summary + "".join(
        f", {states.count(each)} {each}" for each in ("done", "skipped") if each in states
    )


def prd_of(project: Project, format: Format, plan: Plan, source: Path) -> Prd:
    stories: dict[str, Raw] = {}
    for place, story in enumerate(plan.stories, 1):
        id = next(id for id in numbered(story.id) if id not in stories)  # a plan may use a number twice
        stories[id] = {"id": id, **_fields(project, story, place)}
        if own_files := _own_files(project, plan, story, source):
            stories[id][record.FILES] = own_files
    break_circles([story for story in stories.values() if "dependsOn" in story], kept={})
    remembered = record.PlanRecord(
        format=format.name,
        tag=plan.tag,
        status_file=next(iter(_names(project, [plan.status_file])), None),
        folder=next(iter(_names(project, [plan.folder])), None),
        documents=_names(project, plan.documents),
        story_files=[name for story in stories.values() for name in story.get(record.FILES, {})],
    )
    document = {
        "project": plan.title or project.root.name,
        "branchName": branch_for(plan.name),
        "description": plan.title,
        record.KEY: remembered.model_dump(exclude_defaults=True),
        "userStories": list(stories.values()),
    }
    try:
        return drafted(document)
    except RalphError as error:
        raise RalphError(f"{project.name(source)}: {error}") from None


def _fields(project: Project, story: PlannedStory, place: int) -> Raw:
    pointers = [f"More on this story is in {name}." for name in _names(project, story.documents)]
    fields = {
        "title": story.title,
        "description": "\n\n".join([story.description, *pointers]).strip("\n"),
        "acceptanceCriteria": [criterion for criterion in story.criteria if criterion],
        "priority": place if story.priority is None else story.priority,
        "passes": "skipped" if story.state == "skipped" else story.state == "done",
        "notes": "",
        "dependsOn": story.depends_on,
        record.STATE: story.state,
        record.CRITERIA: " ".join(record.digest(criterion) for criterion in story.criteria if criterion),
        record.TASKS: [mark.task for mark in story.marks] or None,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _own_files(project: Project, plan: Plan, story: PlannedStory, source: Path) -> dict[str, list[str]]:
    """The markdown that is about this story alone, with its tasks. That may be the imported file itself."""
    paths = list(story.documents)
    is_one_story = len(plan.stories) == 1 and source.suffix == ".md" and "epic" not in source.name.lower()
    if is_one_story and source != plan.status_file and documents.has_status(source.read_bytes()):
        paths.append(source)
    names = _names(project, [path for path in paths if path.suffix == ".md"])
    return {name: documents.tasks_in((project.root / name).read_bytes()) for name in names}


def _names(project: Project, paths: Sequence[Path | None]) -> list[str]:
    """Of those that lie in the project. A folder's ends with a slash."""
    inside = [path.resolve() for path in paths if path and project.root in path.resolve().parents]
    return [project.name(path) + ("/" if path.is_dir() else "") for path in inside]
