"""Importing a plan again: its edits are taken up, and what ralph or a person added since stays."""

import re
from collections.abc import Callable

from ralph.commands.plan.circles import break_circles
from ralph.commands.plan.draft import drafted, in_upstream_spelling, raw_stories
from ralph.model.events import StoryLanded
from ralph.model.text import listed, numbered, one_line
from ralph.project.locations import Project
from ralph.project.plans.beads import Beads
from ralph.project.plans.record import CRITERIA, FILES, STATE, TASKS, digest, record_of
from ralph.project.plans.ticks import StatusFile, wording
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.views.console import say, warn

_TASK_NUMBER = re.compile(r"T\d|\d+[a-z]?[.)]")


def is_same_plan(old: Prd, new: Prd) -> bool:
    """Titles alone say nothing, as every plan has a "Setup"."""
    before, now = record_of(old), record_of(new)
    if old.source != new.source or (not new.source and old.project != new.project):
        return False
    if before and now and before.tag and before.tag != now.tag:
        return False
    return bool(_matches(_stories(old), raw_stories(new), _has_lasting_ids(new)))


def revised(project: Project, old: Prd, new: Prd) -> Prd:
    """A story keeps its id even if the plan was numbered anew: its evidence and its commits go by that."""
    earlier, planned = _stories(old), raw_stories(new)
    matches = _matches(earlier, planned, _has_lasting_ids(new))
    matched = {story["id"] for story in matches.values()}
    others = [story for story in earlier if story["id"] not in matched]
    added = [story for story in others if record_of(old) and STATE not in story]
    if gone := [story["id"] for story in others if story not in added]:
        warn(f"The plan no longer has {listed(gone)}.")

    ids = {id: story["id"] for id, story in matches.items()}
    taken = {story["id"] for story in earlier}
    for story in planned:
        if story["id"] not in ids:
            ids[story["id"]] = next(id for id in numbered(story["id"]) if id not in taken)
            taken.add(ids[story["id"]])
    ticked = _ticked_by_ralph(project, old)
    stories = [_joined(story, matches.get(story["id"]), ids, ticked) for story in planned] + added
    _drop_broken_links(stories)
    header = in_upstream_spelling(old, new.project) | new.document
    del header["userStories"]
    header["description"] = new.description or old.description
    return drafted(header | {"branchName": old.branch_name or new.branch_name, "userStories": stories})


def _stories(prd: Prd) -> list[Raw]:
    return list(in_upstream_spelling(prd, prd.project)["userStories"])


def _has_lasting_ids(prd: Prd) -> bool:
    record = record_of(prd)
    return record is not None and record.format == Beads.name


def _matches(earlier: list[Raw], planned: list[Raw], lasting_ids: bool) -> dict[str, Raw]:
    """The earlier stories, by the ids that they have in the plan now."""

    def texts(story: Raw) -> set[str]:
        return {*story["acceptanceCriteria"], *map(wording, story.get(TASKS) or [])}

    def same_id(old: Raw, new: Raw) -> bool:
        return bool(old["id"] == new["id"])

    tests: list[Callable[[Raw, Raw], bool]] = [
        lambda old, new: old["title"] == new["title"] and (same_id(old, new) or texts(old) == texts(new)),
        lambda old, new: old["title"] == new["title"],
        lambda old, new: same_id(old, new) and 2 * len(texts(old) & texts(new)) >= max(1, len(texts(old))),
        lambda old, new: bool(texts(old)) and texts(old) == texts(new),
    ]
    matches: dict[str, Raw] = {}
    left = earlier.copy()
    for test in [same_id] if lasting_ids else tests:
        for new in planned:
            if new["id"] not in matches and (old := next((old for old in left if test(old, new)), None)):
                matches[new["id"]] = old
                left.remove(old)
    return matches


def _ticked_by_ralph(project: Project, prd: Prd) -> set[str | None]:
    """The stories whose commits, and so whose ticks, this checkout has."""
    if project.repository is None or StatusFile.of_prd(prd) is None:
        return set()
    events = project.journal.events(project.feature(prd.branch_name))
    commits = {event.story: event.commit for event in events if isinstance(event, StoryLanded)}
    return {id for id, commit in commits.items() if project.git.is_ancestor(commit, "HEAD")}


def _joined(new: Raw, old: Raw | None, ids: dict[str, str], ticked: set[str | None]) -> Raw:
    story = new | {"id": ids[new["id"]]}
    if "dependsOn" in new:
        story["dependsOn"] = [ids[id] for id in new["dependsOn"]]
    if old is None:
        return story
    story |= {key: value for key, value in old.items() if key not in new and key not in (TASKS, FILES)}
    story |= _joined_criteria(new, old)
    story |= {"notes": old["notes"], "passes": _passes(new, old, ticked)}
    if old["passes"] is True and story["passes"] is False:
        say(f"Reopened {story['id']}, as the plan has open work in it: {story['title']}")
    elif old["passes"] is True and not set(story["acceptanceCriteria"]) <= set(old["acceptanceCriteria"]):
        id = story["id"]
        warn(f"{id} has passed, but its criteria changed. Reopen it with `ralph prd reset {id}`.")
    return story


def _joined_criteria(new: Raw, old: Raw) -> Raw:
    """The plan's criteria, and then those that a person added. Each that goes is named.

    One that was only numbered anew keeps its old words, as its evidence goes by those.
    """
    left, planned = list(old["acceptanceCriteria"]), []
    for criterion in new["acceptanceCriteria"]:
        same = [each for each in left if _unnumbered(each, old) == _unnumbered(criterion, new)]
        planned.append(same[0] if same and criterion not in same else criterion)
        if same:
            left.remove(planned[-1])
    from_plan = str(old[CRITERIA]).split() if CRITERIA in old else list(map(digest, left))
    added = [each for each in left if digest(each) not in from_plan]
    for criterion in left:
        if criterion in added:
            say(f'{old["id"]} keeps a criterion that was added to the PRD: "{one_line(criterion, 200)}"')
        else:
            warn(f'{old["id"]} loses a criterion, as it is not in the plan: "{one_line(criterion, 200)}"')
    return {"acceptanceCriteria": planned + added, CRITERIA: " ".join(map(digest, planned))}


def _unnumbered(criterion: str, story: Raw) -> str:
    """Only a task has a number to lose: "3 failures lock it" is not "5 failures lock it"."""
    bare = wording(criterion)
    is_a_task = any(bare.startswith(wording(task)) for task in story.get(TASKS) or [])
    return bare if is_a_task and _TASK_NUMBER.match(criterion) else criterion


def _passes(new: Raw, old: Raw, ticked: set[str | None]) -> object:
    """The plan decides where it has changed its mind. Otherwise it may just lag behind, as Beads does."""
    if new[STATE] != old.get(STATE, "open"):
        return new["passes"]
    if new[STATE] == "open" and old["passes"] is True and TASKS in old:
        has_new_tasks = not set(map(wording, new.get(TASKS, []))) <= set(map(wording, old[TASKS]))
        return not has_new_tasks and old["id"] not in ticked
    return old["passes"]


def _drop_broken_links(stories: list[Raw]) -> None:
    ids = {story["id"] for story in stories}
    for story in stories:
        for key in story.keys() & ("dependsOn", "supersedes"):
            story[key] = [id for id in story[key] if id in ids]
    break_circles([story for story in stories if "dependsOn" in story], kept={})
