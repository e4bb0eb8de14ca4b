"""What the pull request says."""

import os
import re

from ralph.model.state import StoryRecord
from ralph.model.text import count, one_line, size
from ralph.project.prd.reading import find_stories
from ralph.project.status import Overview
from ralph.system.secrets import Secrets

_START, _END = "<!-- ralph:start -->", "<!-- ralph:end -->"
_MAX_TABLE_BYTES = 40_000  # GitHub takes 65,536 characters, and people add their own
_MOST_CLOSED = 1000
_GAP = "\u200b"
_REFERENCE = re.compile(
    r"[#@](?=\w)|\b(?:clos(?=e[sd]?\b)|fi(?=x(?:e[sd])?\b)|resol(?=ve[sd]?\b))(?=\w+:?\s+\S*\d)", re.I
)


def is_finished(overview: Overview) -> bool:
    state = overview.state
    ended_well = state.finished is None or state.finished.reason == "done"
    return ended_well and all(story.state in ("passed", "skipped") for story in state.stories.values())


def title(overview: Overview) -> str:
    about = overview.prd.description if overview.prd else ""
    return _inert(f"{overview.title}: {about}" if about else overview.title, 100)


def body(overview: Overview, earlier: str = "") -> str:
    """What people wrote around ralph's part of an `earlier` body stays."""
    state = overview.state
    passed = sum(story.state == "passed" for story in state.stories.values())
    tally = f"**{passed} of {count(len(state.stories), 'story', 'stories')} passed.**"
    parts = [
        _START,
        _escaped(overview.prd.description, 1000) if overview.prd else "",
        f"{tally} {_escaped(state.finished.detail, 600) if state.finished else ''}".strip(),
        _table(list(state.stories.values())),
        "\n".join(f"Closes #{number}" for number in _closed(overview)[:_MOST_CLOSED]),
        _END,
    ]
    before, _, rest = earlier.partition(_START)
    before += "\n\n" if before and not rest else ""
    return before + "\n\n".join(filter(None, parts)) + rest.partition(_END)[2]


def _table(stories: list[StoryRecord]) -> str:
    table = "| Story | Title | State | Evidence | Attempts | Look at |\n|---|---|---|---|---|---|"
    for shown, story in enumerate(stories):
        if size(table) > _MAX_TABLE_BYTES:
            return f"{table}\n\nAnd {len(stories) - shown:,} more: see `ralph report`."
        table += f"\n| {' | '.join(_escaped(cell, 200) for cell in _cells(story))} |"
    return table


def _cells(story: StoryRecord) -> list[str]:
    landed, evidence = story.landed, ""
    if story.state == "passed":
        evidence = ", ".join(landed.evidence if landed else []) or "not verified by ralph"
    warnings = [story.blocked.reason] if story.blocked else story.warnings
    return [
        story.info.id,
        story.info.title,
        story.state,
        evidence,
        str(story.attempts_made),
        "; ".join(warnings),
    ]


def _closed(overview: Overview) -> list[int]:
    if not (prd := overview.prd):
        return []
    passed = {id for id, story in overview.state.stories.items() if story.state == "passed"}
    pairs = zip(prd.stories, find_stories(prd.document)[1], strict=True)
    return [
        raw["githubIssue"] for s, raw in pairs if s.id in passed and isinstance(raw.get("githubIssue"), int)
    ]


def _inert(text: str, width: int) -> str:
    """One masked line that closes no issue and mentions nobody: an invisible gap breaks those words."""
    return _REFERENCE.sub(rf"\g<0>{_GAP}", one_line(Secrets(os.environ).mask(text), width))


def _escaped(text: str, width: int) -> str:
    text = _inert(text, width).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", text)
