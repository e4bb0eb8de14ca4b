"""`ralph prd import --github`: issues as stories. Anyone may write one, so its text is only ever prose."""

import re
from dataclasses import replace
from pathlib import Path

from ralph.errors import RalphError
from ralph.planning import saving, terminal
from ralph.planning.draft import branch_for, drafted
from ralph.planning.entry import criteria_in
from ralph.planning.importing import report
from ralph.prd.file import Prd
from ralph.prd.reading import find_stories
from ralph.prd.spelling import PRIORITIES, Raw, fold
from ralph.project import Project
from ralph.system import files
from ralph.text import count, listed, one_line, plain

_DEPENDS = re.compile(
    r"\b(?:depends on|blocked by)[\s:*_]*((?:(?:and\b|[-*,&\s]|\[[ x]\])*#\d{1,9}\b)+)", re.I
)
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


def import_issues(project: Project, issues: list[Raw], labels: list[str], output: Path | None) -> None:
    target = replace(project, named_prd=output.resolve()) if output else project
    if not issues:
        which = f" labelled {listed(labels)}. Check the label's spelling" if labels else ""
        raise RalphError(f"There are no open issues{which}. Nothing was written.")
    with saving.owning(project, "ralph prd import"):
        old = saving.current(target)
        known = _imported(old) if old else {}
        ids = {issue["number"]: f"GH-{issue['number']}" for issue in issues} | known
        stories = [_story(issue, ids) for issue in sorted(issues, key=lambda issue: issue["number"])]
        if old and known:
            files.write(target.prd_path, (prd := _updated(old, stories, known)).data)
        else:
            name = " ".join([*labels, "issues"])
            header = {"project": project.root.name, "branchName": branch_for(name)}
            stories = [story | {"passes": False, "notes": ""} for story in stories]
            prd = drafted(header | {"description": f"Open {name} from GitHub", "userStories": stories})
            prd = saving.on_new_branch(prd, project)
            (saving.replace_file if output else saving.begin_feature)(target, prd)
    new = sum(issue["number"] not in known for issue in issues)
    report(target, prd, f"Imported {count(len(issues), 'issue')} ({new} new) into")


def _imported(prd: Prd) -> dict[int, str]:
    pairs = zip(find_stories(prd.document)[1], prd.stories, strict=True)
    return {raw["githubIssue"]: story.id for raw, story in pairs if isinstance(raw.get("githubIssue"), int)}


def _story(issue: Raw, ids: dict[int, str]) -> Raw:
    # What GitHub does not show, whoever vetted the issue has not seen.
    number, body = issue["number"], plain(_COMMENT.sub("", issue.get("body") or "")).strip()
    named = [int(other) for found in _DEPENDS.findall(body) for other in re.findall(r"\d+", found)]
    if absent := [f"#{other}" for other in named if other not in ids]:
        terminal.warn(f"#{number} will not wait for {listed(absent)}: closed, or not among these issues.")
    priorities = [priority for label in issue["labels"] if (priority := _priority(label)) is not None]
    title = one_line(issue["title"], 300) or f"Issue {number}"
    return {
        "id": ids[number],
        "title": title,
        "description": body,
        "acceptanceCriteria": [text for text in criteria_in(body) if not re.fullmatch(r"#\d+", text)]
        or [title],
        **({"priority": min(priorities)} if priorities else {}),
        "dependsOn": [ids[other] for other in dict.fromkeys(named) if other in ids and other != number],
        "githubIssue": number,
    }


def _priority(label: str) -> int | None:
    """Reads "P1", "priority: high", "prio/2", "high-priority" and the like."""
    word = fold(re.sub(r"(?i)prio(rity)?|[\W_]", "", label))
    number = re.match(r"p?(\d)(?!\d)" if "prio" in label.lower() else r"p(\d)(?!\d)", word)
    return int(number[1]) if number else PRIORITIES.get(word)


def _updated(prd: Prd, stories: list[Raw], known: dict[int, str]) -> Prd:
    """Flags, notes, checks and the user's own stories stay as they are."""
    for story in stories:
        if story["githubIssue"] not in known:
            prd = prd.with_story(story | {"dependsOn": [], "notes": ""})
    for story in stories:
        own = [id for id in prd.story(story["id"]).depends_on or [] if id not in known.values()]
        fields = {key: value for key, value in story.items() if key != "id"}
        prd = prd.with_fields(
            story["id"], fields | {"dependsOn": list(dict.fromkeys(own + story["dependsOn"]))}
        )
    listed_now = {story["id"] for story in stories}
    left = [prd.story(id) for id in known.values() if id not in listed_now]
    if gone := [story.id for story in left if not (story.passes or story.skipped)]:
        terminal.warn(
            f'{listed(gone)}: no longer among these issues. To skip one, set its `passes` to "cancelled".'
        )
    return prd
