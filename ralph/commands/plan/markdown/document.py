"""Reads a markdown PRD without an agent: story headings, or else a checklist of tasks."""

import re
from collections.abc import Iterator
from pathlib import Path

from ralph.commands.plan.draft import branch_for
from ralph.commands.plan.markdown.outline import Section, outline, split_item, unbolded
from ralph.commands.plan.markdown.story import Entry, has_story_id, prose, read_entry, split_id, to_story
from ralph.model.errors import RalphError
from ralph.project.prd.aliases import Raw
from ralph.project.prd.reading import id_by_position

_STORY_LIST = re.compile(r"\b(stories|tasks|to-?dos?|backlog|checklist)\b", re.IGNORECASE)
_NOT_WORK = re.compile(
    r"non-?goals|out of scope|questions|definition of done|acceptance|success|quality gates|future",
    re.IGNORECASE,
)


def read_markdown(text: str, path: Path) -> Raw | None:
    """The PRD in the upstream spelling, or None if the text has no stories that can be told apart."""
    document = outline(text)
    first = document.children[0] if document.children else document
    titled = not has_story_id(first.title) and (first.level == 1 or len(document.children) == 1)
    entries = list(_headed(document, first if titled else document)) or list(_listed(document, top=True))
    if not entries:
        return None
    _give_ids(entries, path)
    stories = [to_story(entry, entries, path) for entry in entries]
    last = max((story["priority"] or 0 for story in stories), default=0)
    for position, story in enumerate((story for story in stories if story["priority"] is None), last + 1):
        story["priority"] = position
    name = re.sub(r"(?i)^(prd|product requirements?( document)?)\b\W*", "", first.title if titled else "")
    name = name or re.sub(r"(?i)^prd[-_]", "", path.stem)
    return {
        "project": name,
        "branchName": branch_for(name),
        "description": _summary(document, entries[0].line) or name,
        "userStories": stories,
    }


def _headed(section: Section, top: Section) -> Iterator[Entry]:
    """Stories under headings. One without a story's id must look like a story, and stand where they do."""
    section.children[:0] = _bold_headings(section)
    numbered = any(has_story_id(other.title) for other in top.walk())
    among_stories = _STORY_LIST.search(section.title) and section is not top
    fitting = among_stories or not numbered or any(has_story_id(child.title) for child in section.children)
    for child in section.children:
        if has_story_id(child.title):
            yield read_entry(child)
        elif inner := list(_headed(child, top)):
            yield from inner
        elif fitting and child is not top and not _STORY_LIST.fullmatch(child.title) and not _aside(child):
            entry = read_entry(child)
            told = any(re.match(r"(?i)\W*as an? ", b.text) for b in entry.fields.get("description", [])[:2])
            has_list = any(block.ticked is not None for block in child.blocks)
            if (
                "criteria" in entry.fields
                or (among_stories and told)
                or (entry.id and (has_list or among_stories))
            ):
                yield entry


def _aside(section: Section) -> bool:
    return bool(_NOT_WORK.search(section.title)) and len(section.title.split()) <= 5


def _bold_headings(section: Section) -> list[Section]:
    """Takes out of the section the stories that begin with a line such as `**US-001: Title**`."""
    found: list[Section] = []
    blocks, section.blocks = section.blocks, []
    for block in blocks:
        title = unbolded(block.text)
        if block.kind == "prose" and has_story_id(title) and split_id(title, strict=True)[0]:
            found.append(Section(section.level + 1, block.line, title))
        else:
            (found[-1] if found else section).blocks.append(block)
    return found


def _listed(section: Section, top: bool = False) -> Iterator[Entry]:
    """Stories as list items: those with a checkbox or an id, and any under a heading such as "Tasks"."""
    for item in (block for block in section.blocks if block.kind == "item"):
        title, rest = split_item(item)
        body = outline(rest, item.line + 1)
        while body.blocks and body.blocks[0].kind == "prose" and body.blocks[0].text[:1].islower():
            title += " " + body.blocks.pop(0).text  # the line was wrapped
        body.line, body.title = item.line, unbolded(title)
        if title and (
            item.ticked is not None or has_story_id(body.title) or _STORY_LIST.search(section.title)
        ):
            yield read_entry(body, item.ticked, strict=True)
    for child in section.children:
        if top or not _aside(child):
            yield from _listed(child)


def _give_ids(entries: list[Entry], path: Path) -> None:
    taken: dict[str, Entry] = {}
    for entry in entries:
        if entry.id and (other := taken.setdefault(entry.id, entry)) is not entry:
            raise RalphError(
                f'{path}:{entry.line}: duplicate id "{entry.id}": line {other.line} has it too. '
                "Give each story its own."
            )
    free = (id for number in range(1, len(entries) + 1) if (id := id_by_position(number)) not in taken)
    for entry in entries:
        entry.id = entry.id or next(free)


def _summary(document: Section, before: int) -> str:
    """The first paragraph before the stories that is a sentence rather than a field."""
    for section in document.walk():
        blocks = [block for block in section.blocks if block.kind == "prose" and block.line < before]
        for paragraph in prose(blocks).split("\n\n"):
            if paragraph and not re.match(r"\*\*[^*]+:|[|<!\[]", paragraph):
                return " ".join(paragraph.split())
    return ""
