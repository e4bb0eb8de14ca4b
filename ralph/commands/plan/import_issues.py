"""`ralph prd import --github`: a repository's open issues as stories."""

from pathlib import Path

from ralph.commands.plan import display, issue_text, saving
from ralph.commands.plan.circles import Dependencies, break_circles
from ralph.commands.plan.draft import branch_for, drafted, raw_stories
from ralph.model.errors import RalphError
from ralph.model.text import count, listed, one_line
from ralph.project.locations import Project
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.runner.github import open_issues
from ralph.system import files
from ralph.views.console import warn

IdsByIssue = dict[int, str]
"""Stories' ids, by the numbers of their issues."""


def import_issues(project: Project, labels: list[str], output: Path | None) -> None:
    issues = open_issues(project, labels)
    target = saving.writing_to(project, output)
    if not issues:
        which = f" labelled {listed(labels)}. Check the label's spelling" if labels else ""
        raise RalphError(f"There are no open issues{which}. Nothing was written.")
    with saving.locked(project, "prd import"):
        old = saving.current_prd(target)
        imported = _imported_before(old) if old else {}
        ids = {issue["number"]: f"GH-{issue['number']}" for issue in issues} | imported
        stories = [_story(issue, ids) for issue in sorted(issues, key=lambda issue: issue["number"])]
        if old and imported:
            prd = _updated(old, stories, imported)
            files.write(target.prd_path, prd.data)
        elif output:
            prd = _new_prd(project, stories, labels)
            saving.replace_file(target, prd)
        else:
            prd = _new_prd(project, stories, labels)
            saving.begin_feature(target, prd)
    new = [issue for issue in issues if issue["number"] not in imported]
    display.show_imported(target, prd, f"{count(len(issues), 'issue')} ({len(new)} new)")


def _imported_before(prd: Prd) -> IdsByIssue:
    pairs = zip(raw_stories(prd), prd.stories, strict=True)
    return {raw["githubIssue"]: story.id for raw, story in pairs if isinstance(raw.get("githubIssue"), int)}


def _story(issue: Raw, ids: IdsByIssue) -> Raw:
    number = issue["number"]
    title = one_line(issue["title"], 300) or f"Issue {number}"
    body = issue_text.visible_text(issue.get("body") or "")
    story = {
        "id": ids[number],
        "title": title,
        "description": body,
        "acceptanceCriteria": issue_text.criteria(body) or [title],
        "priority": issue_text.priority(issue["labels"]),
        "dependsOn": _waits_for(issue, body, ids),
        "githubIssue": number,
    }
    return {key: value for key, value in story.items() if value is not None}


def _waits_for(issue: Raw, body: str, ids: IdsByIssue) -> list[str]:
    """The ids of the stories that the issue depends on. Warns of a dependency that is not a story."""
    own_links = issue_text.links_in(issue.get("html_url") or "")
    this_repository = own_links[0].repository.lower() if own_links else ""
    found, absent = [], []
    for link in issue_text.dependencies(body):
        number = int(link.number)
        if link.repository.lower() not in ("", this_repository) or number not in ids:
            absent.append(str(link))
        elif number != issue["number"]:
            found.append(ids[number])
    if absent:
        warn(f"#{issue['number']} will not wait for {listed(absent)}: closed, or not among these issues.")
    return list(dict.fromkeys(found))


def _new_prd(project: Project, stories: list[Raw], labels: list[str]) -> Prd:
    break_circles(stories, kept={})
    name = " ".join([*labels, "issues"])
    document = {
        "project": project.root.name,
        "branchName": branch_for(name),
        "description": f"Open {name} from GitHub",
        "userStories": [story | {"passes": False, "notes": ""} for story in stories],
    }
    return saving.on_new_branch(drafted(document), project)


def _updated(prd: Prd, stories: list[Raw], imported: IdsByIssue) -> Prd:
    """The PRD with what the issues say now. `passes`, notes, checks and the user's own stories stay."""
    open_ids = {story["id"] for story in stories}
    kept = _dependencies_to_keep(prd, open_ids, set(imported.values()))
    break_circles(stories, kept)
    for story in stories:
        if story["githubIssue"] in imported:
            prd = _with_issue_updated(prd, story | {"dependsOn": kept[story["id"]]})
        else:
            prd = prd.with_story(story | {"dependsOn": [], "notes": ""})
    # The issues' dependencies come last: an old one and a new one could make a circle on the way.
    for story in stories:
        depends_on = kept.get(story["id"], []) + story["dependsOn"]
        prd = prd.with_fields(story["id"], {"dependsOn": list(dict.fromkeys(depends_on))})
    unlisted = [prd.story(id) for id in imported.values() if id not in open_ids]
    gone = [story.id for story in unlisted if not (story.passes or story.skipped)]
    if gone:
        warn(f'{listed(gone)}: no longer among these issues. To skip one, set its `passes` to "cancelled".')
    return prd


def _dependencies_to_keep(prd: Prd, open_ids: set[str], imported_ids: set[str]) -> Dependencies:
    """All but those of an open issue on another issue, which its text gives afresh."""
    kept = {}
    for story in prd.stories:
        ids = story.depends_on or []
        if story.id in open_ids:
            ids = [id for id in ids if id not in imported_ids]
        kept[story.id] = ids
    return kept


def _with_issue_updated(prd: Prd, story: Raw) -> Prd:
    old = prd.story(story["id"])
    if old.passes and old.acceptance_criteria != story["acceptanceCriteria"]:
        warn(f"{old.id} has passed, but its criteria changed. Reopen it with `ralph prd reset {old.id}`.")
    if old.priority is not None:
        story = {"priority": None, **story}  # its label may have been taken off
    return prd.with_fields(old.id, story)
