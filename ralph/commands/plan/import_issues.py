"""`ralph prd import --github`: issues as stories. Anyone may write one, so its text is only ever prose."""

import re
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from ralph.commands.plan import saving
from ralph.commands.plan.draft import branch_for, drafted
from ralph.commands.plan.import_file import report
from ralph.commands.plan.markdown.story import criteria_in
from ralph.model.errors import RalphError
from ralph.model.text import count, listed, one_line, plain
from ralph.project.locations import Project
from ralph.project.prd.aliases import PRIORITIES, Raw, fold
from ralph.project.prd.file import Prd
from ralph.project.prd.reading import find_stories
from ralph.system import files
from ralph.views.console import warn

_ISSUE = r"(?:(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+))?(?:#|/(?:issues|pull)/)(\d{1,9})\b"
_DEPENDS = re.compile(
    r"(?P<denied>(?:\b(?:no longer|not|never|nothing)|n['’]t)[ *_]+|~~)?\b(?:depends on|blocked by)[\s:*_]*"
    rf"(?P<issues>(?:(?:and\b|[-*,&<>\s]|\[[ x]\])*{_ISSUE})+)",
    re.I,
)
_COMMENT = re.compile(r"(`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.DOTALL)


def import_issues(project: Project, issues: list[Raw], labels: list[str], output: Path | None) -> None:
    target = replace(project, named_prd=output.resolve()) if output else project
    if not issues:
        which = f" labelled {listed(labels)}. Check the label's spelling" if labels else ""
        raise RalphError(f"There are no open issues{which}. Nothing was written.")
    with saving.owning(project, "prd import"):
        old = saving.current(target)
        known = _imported(old) if old else {}
        ids = {issue["number"]: f"GH-{issue['number']}" for issue in issues} | known
        stories = [_story(issue, ids) for issue in sorted(issues, key=lambda issue: issue["number"])]
        if old and known:
            files.write(target.prd_path, (prd := _updated(old, stories, known)).data)
        else:
            _break_circles(stories, {})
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
    number, body = issue["number"], _visible(plain(issue.get("body") or ""))
    priorities = [priority for label in issue["labels"] if (priority := _priority(label)) is not None]
    title = one_line(issue["title"], 300) or f"Issue {number}"
    return {
        "id": ids[number],
        "title": title,
        "description": body,
        "acceptanceCriteria": [text for text in criteria_in(body) if not re.fullmatch(_ISSUE, text)]
        or [title],
        **({"priority": min(priorities)} if priorities else {}),
        "dependsOn": _dependencies(issue, body, ids),
        "githubIssue": number,
    }


def _visible(body: str) -> str:
    """What GitHub does not show, whoever vetted the issue has not seen. In code, it does show comments."""
    blocks = (token.map for token in MarkdownIt().parse(body) if token.type in ("fence", "code_block"))
    code = {number for lines in blocks if lines for number in range(*lines)}
    parts = []
    for is_code, lines in groupby(enumerate(body.split("\n")), lambda line: line[0] in code):
        text = "\n".join(line for _, line in lines)
        parts.append(text if is_code else _COMMENT.sub(r"\1", text))
    return "\n".join(parts).strip()


def _dependencies(issue: Raw, body: str, ids: dict[int, str]) -> list[str]:
    own = re.search(_ISSUE, issue.get("html_url") or "")
    here = ("", own[1].lower() if own else "")
    lists = (found["issues"] for found in _DEPENDS.finditer(body) if not found["denied"])
    named, absent = [], []
    for repository, number in re.findall(_ISSUE, " ".join(lists)):
        if repository.lower() not in here or int(number) not in ids:
            absent.append(f"{repository}#{number}")
        elif int(number) != issue["number"]:
            named.append(ids[int(number)])
    if absent:
        warn(f"#{issue['number']} will not wait for {listed(absent)}: closed, or not among these issues.")
    return list(dict.fromkeys(named))


def _break_circles(stories: list[Raw], kept: dict[str, list[str]]) -> None:
    """Drops dependencies from `stories` until they can join those that are `kept`."""
    fresh = {story["id"]: story["dependsOn"] for story in stories}
    while True:
        try:
            TopologicalSorter({id: kept.get(id, []) + fresh.get(id, []) for id in kept | fresh}).prepare()
            return
        except CycleError as error:
            id, other = min((b, a) for a, b in pairwise(error.args[1]) if a in fresh.get(b, []))
            fresh[id].remove(other)
            warn(f"{id} will not wait for {other}, as that would close a circle.")


def _priority(label: str) -> int | None:
    """Reads "P1", "priority: high", "prio/2", "high-priority" and the like."""
    word = fold(re.sub(r"(?i)prio(rity)?|[\W_]", "", label))
    number = re.match(r"p?(\d)(?!\d)" if "prio" in label.lower() else r"p(\d)(?!\d)", word)
    return int(number[1]) if number else PRIORITIES.get(word)


def _updated(prd: Prd, stories: list[Raw], known: dict[int, str]) -> Prd:
    """Flags, notes, checks and the user's own stories stay as they are."""
    listed_now = {story["id"] for story in stories}
    kept = {
        old.id: [id for id in old.depends_on or [] if old.id not in listed_now or id not in known.values()]
        for old in prd.stories
    }
    _break_circles(stories, kept)
    # Dependencies come last: an old one and a new one could make a circle on the way.
    for story in stories:
        if story["githubIssue"] not in known:
            prd = prd.with_story(story | {"dependsOn": [], "notes": ""})
            continue
        old = prd.story(story["id"])
        if old.passes and old.acceptance_criteria != story["acceptanceCriteria"]:
            warn(f"{old.id} has passed, but its criteria changed. Reopen it with `ralph prd reset {old.id}`.")
        unranked = {} if old.priority is None else {"priority": None}
        prd = prd.with_fields(old.id, unranked | story | {"dependsOn": kept[old.id]})
    for story in stories:
        depends_on = list(dict.fromkeys(kept.get(story["id"], []) + story["dependsOn"]))
        prd = prd.with_fields(story["id"], {"dependsOn": depends_on})
    left = [prd.story(id) for id in known.values() if id not in listed_now]
    if gone := [story.id for story in left if not (story.passes or story.skipped)]:
        warn(f'{listed(gone)}: no longer among these issues. To skip one, set its `passes` to "cancelled".')
    return prd
