"""`ralph prd import FILE`: what ralph can read itself, and the rest through the agent."""

import re
from dataclasses import replace
from pathlib import Path

from ralph.commands.plan import display, saving
from ralph.commands.plan.approval import approved
from ralph.commands.plan.draft import drafted, in_upstream_spelling, raw_stories
from ralph.commands.plan.import_plan import import_plan, show_remarks
from ralph.commands.plan.markdown.document import account_for_tasks, read_markdown
from ralph.commands.plan.planner import AgentFlags, Planner
from ralph.commands.plan.source_file import read_source
from ralph.model.errors import PrdError, RalphError
from ralph.model.text import count, listed
from ralph.project.locations import Project
from ralph.project.plans.base import Format, text_of
from ralph.project.plans.formats import format_of, import_command, main_file, plan_beside
from ralph.project.prd.aliases import Raw
from ralph.project.prd.features import same_feature, share_a_story
from ralph.project.prd.file import Prd, parse_prd
from ralph.views import ask
from ralph.views.console import say, warn

# An object, or a list of objects or strings. A lone "[" may begin a link in markdown.
_START_OF_JSON = re.compile(r'\s*(\{|\[\s*[{"])')
# The three lines with which git marks a merge conflict
_CONFLICT = re.compile(r"^<{7} .*?^={7}\r?$.*?^>{7} ", re.MULTILINE | re.DOTALL)
_FIELDS_WITH_IDS = ("dependsOn", "supersedes")


def import_file(project: Project, source: Path, output: Path | None, agent: AgentFlags, yes: bool) -> None:
    target = saving.writing_to(project, output)
    source = main_file(source)
    text = "" if source.is_dir() else read_source(source)
    if format := format_of(source.resolve(), text):
        _import_plan(target, format, source.resolve(), archive=output is None)
        return
    if beside := plan_beside(source):
        tasks, format = beside
        if read_markdown(text, source) is None:
            _import_plan(target, format, tasks.resolve(), archive=output is None)
            return
        command = import_command(tasks, Path.cwd())
        warn(f"{source} is only a part of a {format.name} plan. To run and tick its tasks: {command}")
    is_json = source.suffix.lower() in (".json", ".jsonc") or _START_OF_JSON.match(text) is not None
    if target.prd_path == source.resolve() and not is_json:
        raise RalphError(f"The PRD would overwrite {source}. Name another file with -o.")
    with saving.locked(project, "prd import"):
        prd = _from_json(source) if is_json else _from_markdown(project, text, source)
        if prd is None:
            say(f"{source} has no stories that ralph can read alone, so it asks the agent.")
            planner = Planner(project, agent, "convert", text, source.stem)
            may_ask = not yes and ask.is_interactive()
            prd = approved(planner.draft(), project, planner, may_ask=may_ask)
        elif any(story.checks for story in prd.stories):
            display.show_prd(prd)
        prd = _save(target, saving.with_source(prd, target, source), archive=output is None)
    display.show_imported(target, prd, count(len(prd.stories), "story", "stories"))


def _import_plan(project: Project, format: Format, source: Path, *, archive: bool) -> None:
    text = text_of(source)  # as it will be read for ticking
    _refuse_conflicts(text, source)
    plan = format.read(source, text)
    for path in filter(None, (source, plan.status_file, *plan.documents)):
        if path == project.prd_path:
            raise RalphError(f"The PRD would overwrite {project.name(path)}. Name another file with -o.")
        _refuse_conflicts(text_of(path), path)
    with saving.locked(project, "prd import"):
        import_plan(project, format, plan, source, archive=archive)


def _from_json(source: Path) -> Prd | None:
    """None if only its shape is strange. An agent must not paper over a cut-off file or a duplicate id."""
    try:
        return drafted(in_upstream_spelling(parse_prd(source.read_bytes(), source), source.stem))
    except PrdError as error:
        if error.convertible:
            return None
        raise


def _from_markdown(project: Project, text: str, source: Path) -> Prd | None:
    _refuse_conflicts(text, source)
    document = read_markdown(text, source)
    if document is None:
        return None
    try:
        prd = drafted(document)
    except RalphError as error:
        raise RalphError(f"{source}: {error}") from None
    taken, left_out = account_for_tasks(text, source)
    show_remarks(project, left_out)
    if taken:
        say(f"{source}: {count(taken, 'task')} in {count(len(prd.stories), 'story', 'stories')}.")
    return prd


def _refuse_conflicts(text: str, source: Path) -> None:
    if "\n>>>>>>> " not in text:  # spares a long text the slow search
        return
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise RalphError(f"{source}:{line}: there are merge conflict markers. Resolve the conflict first.")


def _save(project: Project, prd: Prd, *, archive: bool) -> Prd:
    """Returns the PRD as it was written."""
    old = saving.current_prd(project)
    if old and _is_revision(old, prd):
        prd = _revised(old, prd)
        saving.replace_file(project, prd)
    elif archive:
        prd = saving.on_new_branch(prd, project)
        saving.begin_feature(project, prd)
    else:
        saving.replace_file(project, prd)
    return prd


def _is_revision(old: Prd, new: Prd) -> bool:
    if old.source and (old.source, old.project) == (new.source, new.project):
        # The same document under the same heading. Its branch may have been renamed or numbered since.
        new = replace(new, branch_name=old.branch_name)
    return same_feature(old, new) and share_a_story(old, new)


def _revised(old: Prd, new: Prd) -> Prd:
    """The new PRD on the old one's branch. Stories are matched by their titles."""
    old_by_title = {raw["title"]: raw for raw in in_upstream_spelling(old, new.project)["userStories"]}
    stories = [_with_earlier_fields(raw, old_by_title.get(raw["title"], {})) for raw in raw_stories(new)]
    new_titles = {story.title for story in new.stories}
    gone = [raw["id"] for title, raw in old_by_title.items() if title not in new_titles]
    if gone:
        warn(f"The source no longer has {listed(gone)} under the same title.")
    return drafted(new.document | {"branchName": old.branch_name or new.branch_name, "userStories": stories})


def _with_earlier_fields(new: Raw, old: Raw) -> Raw:
    """A story keeps `passes` and whatever else the source leaves empty, but for ids, which may have moved."""
    kept = {key: value for key, value in old.items() if not new.get(key) and key not in _FIELDS_WITH_IDS}
    return new | kept
