"""Beads: `.beads/issues.jsonl`, the export of its database. A story is an issue."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.text import listed, one_line
from ralph.project.plans.base import Format, Mark, Plan, PlannedStory, Remark
from ralph.project.plans.criteria import criteria_in
from ralph.project.prd.aliases import Raw, state_of

_NEWLINE = re.compile(r"\r\n?|\n")
_DEFAULT_PRIORITY = 2


class Beads(Format):
    name = "Beads"
    unit = "issue"
    usual_places: tuple[str, ...] = (".beads/issues.jsonl", ".beads/beads.jsonl")

    def recognizes(self, path: Path, text: str) -> bool:
        is_its_own = path.parent.name == ".beads" or path.stem == "issues" or '"issue_type"' in text
        return path.suffix.lower() == ".jsonl" and is_its_own

    def read(self, path: Path, text: str) -> Plan:
        issues: dict[str, Raw] = {}
        lines: dict[str, int] = {}
        remarks = []
        for line, record in _records(path, text):
            id = str(record.get("id") or "")
            if not id or record.get("_type", "issue") != "issue":
                remarks.append(Remark(path, line, "this is no issue, so it is in no story"))
            elif id in issues:
                problem = f'duplicate id "{id}": line {lines[id]} has it too. Run `bd export` again.'
                raise RalphError(f"{path}:{line}: {problem}")
            else:
                issues[id], lines[id] = record, line
        graph, stories = _Graph(issues), []
        for id, issue in issues.items():
            if _is_work(issue):
                stories.append(_story(id, issue, graph))
                if unknown := [other for other in _links(issue, "blocks") if other not in issues]:
                    problem = f"{id} will not wait for {listed(unknown)}: there is no such issue"
                    remarks.append(Remark(path, lines[id], problem))
            elif not _is_deleted(issue) and issue.get("status") != "closed":
                problem = f"{id} is an epic, so it is no story: {one_line(_text(issue, 'title'), 100)}"
                remarks.append(Remark(path, lines[id], problem))
        return Plan("beads", "", stories, path, remarks=remarks)

    def marks(self, text: str, tag: str) -> list[Mark]:
        return []

    def command(self, ids: list[str], *, done: bool) -> str | None:
        return shlex.join(["bd", "close" if done else "reopen", *ids])


def _records(path: Path, text: str) -> Iterator[tuple[int, Raw]]:
    for number, line in enumerate(_NEWLINE.split(text.removeprefix("\ufeff")), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise RalphError(
                f"{path}:{number}: this line is not one whole issue. "
                "Restore the file from git, or write it again with `bd export`."
            )
        yield number, record


def _is_deleted(issue: Raw) -> bool:
    return issue.get("status") in ("tombstone", "deleted") or bool(issue.get("deleted_at"))


def _is_work(issue: Raw) -> bool:
    return issue.get("issue_type") != "epic" and not _is_deleted(issue)


def _links(issue: Raw, kind: str) -> list[str]:
    links = issue.get("dependencies")
    links = [link for link in links if isinstance(link, dict)] if isinstance(links, list) else []
    return [str(link.get("depends_on_id")) for link in links if link.get("type", "blocks") == kind]


class _Graph:
    """What blocks a parent blocks its children, and to wait for an open epic is to wait for its issues."""

    def __init__(self, issues: dict[str, Raw]) -> None:
        self.issues = {id: issue for id, issue in issues.items() if not _is_deleted(issue)}
        self._children: dict[str, list[str]] = {}
        for id, issue in self.issues.items():
            for parent in _links(issue, "parent-child"):
                self._children.setdefault(parent, []).append(id)

    def ancestors(self, id: str) -> list[str]:
        family = [id]
        for member in family:  # it grows meanwhile
            parents = _links(self.issues[member], "parent-child")
            family += [parent for parent in parents if parent in self.issues and parent not in family]
        return family[1:]

    def blockers(self, id: str) -> list[str]:
        ancestors = self.ancestors(id)
        waiting = _links(self.issues[id], "blocks")
        for ancestor in ancestors:  # an epic is often blocked by its own issues, to keep it open
            inherited = [other for other in _links(self.issues[ancestor], "blocks") if other in self.issues]
            waiting += [other for other in inherited if ancestor not in self.ancestors(other)]
        found, seen = [], {id}
        for other in waiting:  # it grows meanwhile
            if other in seen or other not in self.issues:
                continue
            seen.add(other)
            issue = self.issues[other]
            if _is_work(issue):
                found.append(other)
            elif issue.get("status") != "closed" and other not in ancestors:
                waiting += self._children.get(other, []) + _links(issue, "blocks")
        return found


def _story(id: str, issue: Raw, graph: _Graph) -> PlannedStory:
    title, description = one_line(_text(issue, "title"), 300) or id, _text(issue, "description")
    paragraphs = [description]
    paragraphs += [f"{key.title()}: {_text(issue, key)}" for key in ("design", "notes") if _text(issue, key)]
    for parent in graph.ancestors(id):
        paragraphs.append(f"It is part of {parent}: {one_line(_text(graph.issues[parent], 'title'))}")
    priority = issue.get("priority")
    return PlannedStory(
        id=id,
        title=title,
        description="\n\n".join(filter(None, paragraphs)),
        criteria=criteria_in(_text(issue, "acceptance_criteria")) or [description or title],
        state=state_of(issue.get("status")) or "open",
        depends_on=graph.blockers(id),
        priority=priority if isinstance(priority, int) else _DEFAULT_PRIORITY,
    )


def _text(issue: Raw, key: str) -> str:
    return str(issue.get(key) or "").strip()
