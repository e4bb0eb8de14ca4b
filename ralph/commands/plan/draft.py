"""A PRD that has not been written yet: as JSON, and as markdown for people to read.

"The upstream spelling" is that of the original Ralph's prd.json: userStories, acceptanceCriteria, passes.
"""

import json
from pathlib import Path
from typing import Any

from ralph.model.errors import PrdError
from ralph.model.schedule import in_order
from ralph.model.story import Story
from ralph.model.text import one_line, slug
from ralph.project import tidy_json
from ralph.project.prd import aliases, reading
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd, parse_prd

_UPSTREAM_FIELDS = {"id", "title", "description", "acceptance_criteria", "priority", "passes", "notes"}
"""These are always written. A story's other fields are written only if they have a value."""
_READ_FROM_ONE_KEY = ("project", "title", "userStories")


def drafted(document: Any) -> Prd:
    """The document as a PRD. Raises a PrdError that names no line, as there is no file to look at."""
    data = tidy_json.dumps(document)
    try:
        return parse_prd(data, Path("draft"))
    except PrdError as error:
        raise PrdError(error.problem, convertible=error.convertible) from None


def branch_for(name: str) -> str:
    return f"ralph/{slug(name) or 'feature'}"


def raw_stories(prd: Prd) -> list[Raw]:
    """The stories as the document spells them."""
    _, stories = reading.find_stories(prd.document)
    return stories


def in_upstream_spelling(prd: Prd, name: str, *, keep_unknown: bool = True) -> Raw:
    """The PRD's document, respelled. `name` stands in for a project or a branch that it lacks."""
    priorities = _priorities(prd.stories)
    stories = []
    for story, raw in zip(prd.stories, raw_stories(prd), strict=True):
        respelled = _respelled(story, priorities[story.id])
        if keep_unknown:
            respelled |= _unread_keys(raw, aliases.STORY_FIELDS)
        stories.append(respelled)
    header = {
        "project": prd.project or name,
        "branchName": prd.branch_name or branch_for(name),
        "description": prd.description,
    }
    if keep_unknown:
        header |= _unread_keys(prd.document, aliases.PRD_FIELDS)
    return {**header, "userStories": stories}


def _priorities(stories: list[Story]) -> dict[str, float]:
    """By id. Unless every story has a priority, each gets its place in the order of work."""
    given = {story.id: story.priority for story in stories if story.priority is not None}
    if len(given) == len(stories):
        return given
    return {story.id: place for place, story in enumerate(in_order(stories), 1)}


def _respelled(story: Story, priority: float) -> Raw:
    raw = story.model_dump(include=_UPSTREAM_FIELDS)
    raw |= story.model_dump(exclude={*_UPSTREAM_FIELDS, "skipped"}, exclude_defaults=True)
    raw["priority"] = int(priority) if priority == int(priority) else priority
    if story.skipped:
        raw["passes"] = "skipped"
    return aliases.in_written_order(raw)


def _unread_keys(raw: object, fields: dict[str, tuple[str, ...]]) -> Raw:
    """What reading left aside: unknown keys, and those that a better name for their field overrode."""
    if not isinstance(raw, dict):
        return {}
    read = set()
    for field, keys in aliases.keys_by_field(tuple(raw), fields).items():
        if field in _READ_FROM_ONE_KEY:
            with_items = [key for key in keys if isinstance(raw[key], list) and raw[key]]
            read.add(with_items[0] if with_items else keys[0])
        else:
            read.update(aliases.preferred(keys))
    return {key: value for key, value in raw.items() if key not in read}


def as_markdown(prd: Prd) -> str:
    """The form that `ralph prd import` reads back."""
    paragraphs = [f"# PRD: {one_line(prd.project)}", prd.description, "## User Stories"]
    for story in prd.stories:
        paragraphs += _story_paragraphs(story)
    text = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    # A formatter would take the `*` and `_` in the stories for markup, and change them.
    return f"<!-- prettier-ignore-start -->\n\n{text}\n\n<!-- prettier-ignore-end -->\n"


def _story_paragraphs(story: Story) -> list[str]:
    """A field without a value gives an empty paragraph."""
    depends_on = "none" if story.depends_on == [] else ", ".join(story.depends_on or [])
    checkbox = "[x]" if story.passes else "[ ]"
    return [
        f"### {story.id}: {one_line(story.title, 1000)}",
        _field("Description", story.description),
        _field("Depends on", depends_on),
        _field("Supersedes", ", ".join(story.supersedes)),
        _list("Acceptance Criteria", [f"{checkbox} {criterion}" for criterion in story.acceptance_criteria]),
        _list("Checks", [_code(check) for check in story.checks]),
        _list("Browser steps", [_code(json.dumps(step, ensure_ascii=False)) for step in story.browser]),
        _list("May edit", [_code(path) for path in story.may_edit]),
        _field("Notes", story.notes),
    ]


def _field(label: str, text: str) -> str:
    if not text:
        return ""
    return f"**{label}:** {text}"


def _list(label: str, items: list[str]) -> str:
    if not items:
        return ""
    lines = ["- " + item.replace("\n", "\n  ") for item in items]
    return "\n".join([f"**{label}:**", *lines])


def _code(text: str) -> str:
    """The text in backticks: more of them than it has in a row itself."""
    if "`" not in text:
        return f"`{text}`"
    ticks = "``"
    while ticks in text:
        ticks += "`"
    return f"{ticks} {text} {ticks}"
