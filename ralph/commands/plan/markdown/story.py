"""From a story's sorted text to its JSON."""

import json
import re
from pathlib import Path
from typing import Any

from ralph.commands.plan.markdown.links import StoryIndex, take_links
from ralph.commands.plan.markdown.outline import Block, as_prose, outline
from ralph.commands.plan.markdown.story_text import CRITERIA, FREE_TEXT_FIELDS, StoryText, read_story_text
from ralph.model.text import one_line
from ralph.project.prd.aliases import PRIORITIES, Raw, fold, state_of

# The checkboxes of an issue form: "I have searched the issues", "Yes, I'm willing to help"
_PLEDGE = re.compile(
    r"""
    \W* (yes\W+)?
    I ( ['’]\w+ | [ ] (have|am|agree|confirm|would|will|understand|read|\w+ed) ) \b
    """,
    re.VERBOSE | re.IGNORECASE,
)
# `make test`, or `` test `date` `` in as many backticks as it takes
_CODE_SPAN = re.compile(
    r"""
    (?P<ticks>`+) [ ]?
    (?P<code> (?: (?!(?P=ticks)) . )+? )
    [ ]? (?P=ticks)
    """,
    re.VERBOSE | re.DOTALL,
)
_PRIORITY_NUMBER = re.compile(r"\W*p?(\d{1,9})\b", re.IGNORECASE)
# What "✅ Done (last week)" has besides its word
_REMARKS_AND_SYMBOLS = re.compile(r"\(.*|[^\w\s]")


def to_story(story: StoryText, stories: StoryIndex, path: Path) -> Raw:
    """The story in the upstream spelling. This uses up its text. Its priority may be None."""
    criteria = _take_criteria(story)
    optional = {
        "dependsOn": take_links(story, "dependsOn", "Depends", stories, path),
        "supersedes": take_links(story, "supersedes", "Supersedes", stories, path),
        "checks": _take_code_spans(story, "checks") or None,
        "mayEdit": _take_code_spans(story, "mayEdit") or None,
        "browser": _take_browser_steps(story) or None,
    }
    priority = _take_priority(story)
    passes = _take_passes(story, criteria)
    # The notes are read last, as whatever could not be understood above has been added to them.
    notes = as_prose(story.blocks("notes"))
    description = as_prose(story.blocks("description"))
    return {
        "id": story.id,
        "title": story.title or one_line(description.partition("\n")[0]),
        "description": description,
        "acceptanceCriteria": [block.whole_text for block in criteria],
        "priority": priority,
        "passes": passes,
        "notes": notes,
        **{name: value for name, value in optional.items() if value is not None},
    }


def criteria_in(issue_body: str) -> list[str]:
    """An issue's checklist, or the list under its "Acceptance criteria"."""
    story = read_story_text(outline(issue_body))
    for name in FREE_TEXT_FIELDS:
        story.fields[name] = _without_form_boxes(story.blocks(name))
    return [block.whole_text for block in _take_criteria(story)]


def _without_form_boxes(blocks: list[Block]) -> list[Block]:
    """The checkboxes of an issue form are no work: they are pledges, or every one of them is ticked."""
    blocks = [block for block in blocks if not (block.has_checkbox and _PLEDGE.match(block.text))]
    if any(block.ticked is False for block in blocks):
        return blocks
    return [block for block in blocks if not block.has_checkbox]


def _take_criteria(story: StoryText) -> list[Block]:
    """The labelled criteria and every checkbox, or failing those the description's bullets."""
    labelled = story.fields.pop(CRITERIA, [])
    kind = "item" if any(block.kind == "item" for block in labelled) else "prose"
    criteria = [block for block in labelled if block.kind == kind]
    story.add("notes", *(block for block in labelled if block.kind != kind))
    for name in FREE_TEXT_FIELDS:
        criteria += [block for block in story.blocks(name) if block.has_checkbox]
    if not criteria:
        criteria = [block for block in story.blocks("description") if block.kind == "item"]
    for name, blocks in story.fields.items():
        story.fields[name] = [block for block in blocks if block not in criteria]
    criteria.sort(key=lambda block: block.line)
    return [block for block in criteria if block.text.strip()]


def _take_code_spans(story: StoryText, name: str) -> list[str]:
    """Only what is written as code, alone on its line, is taken for a command or a path."""
    spans = []
    for block in story.take(name):
        span = _CODE_SPAN.fullmatch(f"{block.first_line}\n{block.nested_text}".strip())
        if span:
            spans.append(span["code"])
        else:
            story.note(name.capitalize(), block.whole_text)
    return spans


def _take_browser_steps(story: StoryText) -> list[Any]:
    blocks = story.take("browser")
    try:
        return [json.loads(block.text.strip().strip("`")) for block in blocks]
    except (ValueError, RecursionError):
        story.note("Browser steps", as_prose(blocks))
        return []


def _take_priority(story: StoryText) -> int | None:
    text = as_prose(story.take("priority"))
    if number := _PRIORITY_NUMBER.match(text):
        return int(number[1])
    priority = PRIORITIES.get(fold(_REMARKS_AND_SYMBOLS.sub("", text)))
    if text and priority is None:
        story.note("Priority", text)
    return priority


def _take_passes(story: StoryText, criteria: list[Block]) -> bool | str:
    """By the story's status, or else by its own checkbox, or else by those of its criteria."""
    status = as_prose(story.take("passes"))
    if status:
        state = state_of(_REMARKS_AND_SYMBOLS.sub("", status) or status)
        if state == "skipped":
            return "skipped"
        if state is not None:
            return state == "done"
        story.note("Status", status)
    if story.ticked is not None:
        return story.ticked
    return bool(criteria) and all(block.ticked for block in criteria)
