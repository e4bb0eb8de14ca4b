"""A PRD that has not been written yet: as JSON, and as markdown for people to read."""

import json
from pathlib import Path
from typing import Any

from ralph.model.errors import PrdError
from ralph.model.schedule import in_order
from ralph.model.story import Story
from ralph.model.text import one_line, slug
from ralph.project.prd import aliases, reading
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd, parse_prd


def drafted(document: Any) -> Prd:
    """Validate a document. Its faults name no line, as there is no file to look at."""
    data = (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")
    try:
        return parse_prd(data, Path("draft"))
    except PrdError as error:
        raise PrdError(error.problem, convertible=error.convertible) from None


def upstream(prd: Prd, name: str, *, keep_unknown: bool = True) -> Raw:
    """The PRD in the upstream spelling. `name` stands in for a project or a branch that it lacks."""
    raws = reading.find_stories(prd.document)[1]
    order = in_order(prd.stories)
    ranks = {story.id: rank for rank, story in enumerate(order, 1)}
    numbered = all(story.priority is not None for story in prd.stories)
    stories = [
        _spelled(story, (story.priority or 0) if numbered else ranks[story.id])
        | (_unknown(raw, aliases.STORY_FIELDS) if keep_unknown else {})
        for story, raw in zip(prd.stories, raws, strict=True)
    ]
    return {
        "project": prd.project or name,
        "branchName": prd.branch_name or branch_for(name),
        "description": prd.description,
        **(_unknown(prd.document, aliases.PRD_FIELDS) if keep_unknown else {}),
        "userStories": stories,
    }


def branch_for(name: str) -> str:
    return f"ralph/{slug(name) or 'feature'}"


def _spelled(story: Story, priority: float) -> Raw:
    ours = {"depends_on", "checks", "may_edit", "supersedes", "browser"}
    return {
        **story.model_dump(exclude={"skipped", *ours}),
        **story.model_dump(include=ours, exclude_defaults=True),
        "priority": int(priority) if priority == int(priority) else priority,
        "passes": "skipped" if story.skipped else story.passes,
    }


def _unknown(raw: object, fields: dict[str, tuple[str, ...]]) -> Raw:
    """What reading left aside: unknown keys, and those that a better name for their field overrode."""
    if not isinstance(raw, dict):
        return {}
    read = set()
    for field, keys in aliases.keys_by_field(tuple(raw), fields).items():
        lists = [key for key in keys if isinstance(raw[key], list) and raw[key]]
        several = field not in ("project", "title", "userStories")
        read.update(aliases.preferred(keys) if several else lists[:1] or keys[:1])
    return {key: value for key, value in raw.items() if key not in read}


def as_markdown(prd: Prd) -> str:
    """The form that `ralph prd import` reads back."""
    parts = [f"# PRD: {one_line(prd.project)}", prd.description, "## User Stories"]
    for story in prd.stories:
        depends = None if story.depends_on is None else ", ".join(story.depends_on) or "none"
        box = "[x]" if story.passes else "[ ]"
        parts += [
            f"### {story.id}: {one_line(story.title, 1000)}",
            _field("Description", story.description),
            _field("Depends on", depends),
            _field("Supersedes", ", ".join(story.supersedes)),
            _list("Acceptance Criteria", [f"{box} {criterion}" for criterion in story.acceptance_criteria]),
            _list("Checks", [_code(check) for check in story.checks]),
            _list("Browser steps", [_code(json.dumps(step, ensure_ascii=False)) for step in story.browser]),
            _list("May edit", [_code(path) for path in story.may_edit]),
            _field("Notes", story.notes),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _field(label: str, text: str | None) -> str:
    return f"**{label}:** {text}" if text else ""


def _list(label: str, items: list[str]) -> str:
    lines = ["- " + item.replace("\n", "\n  ") for item in items]
    return "\n".join([f"**{label}:**", *lines]) if items else ""


def _code(text: str) -> str:
    ticks = "`"
    while ticks in text:
        ticks += "`"
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"
