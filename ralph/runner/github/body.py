"""What the pull request says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ralph.model.criteria import Criterion
from ralph.model.state import StoryRecord
from ralph.model.text import count, listed, one_line, size
from ralph.model.verdict import UNVERIFIED
from ralph.project.prd.reading import find_stories
from ralph.project.status import STRENGTHS, Overview, attention, count_criteria
from ralph.project.status.audits import audit_in_short
from ralph.system.secrets import Secrets

_START = "<!-- ralph:start -->"
_END = "<!-- ralph:end -->"
_MAX_BYTES = 45_000  # GitHub takes 65,536 characters, and people add their own
_MOST_CRITERIA_UNFOLDED = 30
_MOST_CITED = 4
_MOST_CLOSED = 1000
_INVISIBLE_GAP = "\u200b"
_REFERENCE = re.compile(
    r"""[#@](?=\w)                                                         # of "#5" or "@name"
      | \b(?:clos(?=e[sd]?\b) | fi(?=x(?:e[sd])?\b) | resol(?=ve[sd]?\b))  # of "closes", "fixed"...
        (?=\w+:?\s+\S*\d)                                                  # ...before a number or a link
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")  # within a word, "_" is only text


@dataclass(frozen=True)
class PullText:
    """The title and the body. Text from the PRD and from agents is masked, and can trigger nothing."""

    overview: Overview
    secrets: Secrets

    @property
    def is_finished(self) -> bool:
        """Whether the pull request is ready for review, rather than a draft."""
        state = self.overview.state
        ended_well = state.finished is None or state.finished.reason == "done"
        needed = [story for story in state.stories.values() if not story.info.is_fix]
        return ended_well and all(story.state in ("passed", "skipped") for story in needed)

    @property
    def title(self) -> str:
        if self._about:
            return self._inert(f"{self.overview.title}: {self._about}", 100)
        return self._inert(self.overview.title, 100)

    def body(self, earlier: str = "") -> str:
        """What people wrote around ralph's part of an `earlier` body stays."""
        closes = "\n".join(f"Closes #{number}" for number in self._closed_issues()[:_MOST_CLOSED])
        to_look_at = self._attention(_MAX_BYTES // 3)
        table = self._table(_MAX_BYTES // 2)
        criteria = self._criteria(_MAX_BYTES - size(to_look_at + table))
        about = self._escaped(self._about, 1000)
        parts = [_START, about, self._outcome(), to_look_at, table, criteria, closes, _END]
        ours = "\n\n".join(part for part in parts if part)
        before, _, rest = earlier.partition(_START)
        if before and not rest:  # a person wrote the whole body, so ralph's part goes below it
            before += "\n\n"
        after = rest.partition(_END)[2]
        return before + ours + after

    def answer(self, story: StoryRecord) -> str:
        """To a review thread: the commit of a story that has landed, and its evidence."""
        assert story.landed
        heading = f"**{self._escaped(story.info.id, 200)}** {self._escaped(story.info.title, 200)}"
        labels = ", ".join(story.evidence) or UNVERIFIED
        lines = [
            f"- {heading}: done in {story.landed.commit} ({labels})",
            *map(self._criterion, story.criteria),
        ]
        return _within(_MAX_BYTES // 4, lines)

    @property
    def _about(self) -> str:
        return self.overview.prd.description if self.overview.prd else ""

    def _outcome(self) -> str:
        state = self.overview.state
        passed = [story for story in state.stories.values() if story.state == "passed"]
        tally = f"**{len(passed)} of {count(len(state.stories), 'story', 'stories')} passed.**"
        if criteria := count_criteria(state.stories.values()):
            tally += f" **{criteria}.**"
        if audit := audit_in_short(state):
            tally += f" {self._escaped(audit, 400)}."
        if state.finished is None:
            return tally
        return f"{tally} {self._escaped(state.finished.detail, 600)}".strip()

    def _attention(self, room: int) -> str:
        state = self.overview.state
        blocked = [story.blocked for story in state.stories.values() if story.blocked]
        entries = [attention.Entry(f"Blocked: {event.reason}", event.story) for event in blocked]
        lines = []
        for text, id in entries + attention.of_feature(state, most_named=30):
            story = f"**{self._escaped(id, 200)}**: " if id else ""
            lines.append(f"- {story}{self._escaped(text, 1000)}")
        return f"### Needs your attention\n\n{_within(room, lines)}" if lines else ""

    def _table(self, room: int) -> str:
        rows = []
        for story in self.overview.state.stories.values():
            cells = [self._escaped(cell, 200) for cell in _cells(story)]
            rows.append(f"| {' | '.join(cells)} |")
        heading = "| Story | Title | State | Evidence | Attempts | Look at |\n|---|---|---|---|---|---|"
        return f"### Stories\n\n{heading}\n{_within(room, rows)}"

    def _criteria(self, room: int) -> str:
        """Those of the stories that have a ruling. A long list is folded away."""
        stories = [story for story in self.overview.state.stories.values() if story.has_ruling]
        if not stories:
            return ""
        blocks = []
        for story in stories:
            heading = f"- **{self._escaped(story.info.id, 200)}** {self._escaped(story.info.title, 200)}"
            if story.superseded_by:
                blocks.append(f"{heading}: superseded by {self._escaped(story.superseded_by, 200)}")
            else:
                blocks.append("\n".join([heading, *map(self._criterion, story.criteria)]))
        text = _within(room, blocks)
        if sum(len(story.criteria) for story in stories) > _MOST_CRITERIA_UNFOLDED:
            text = f"<details><summary>Each criterion, and what shows it</summary>\n\n{text}\n\n</details>"
        return f"### Criteria\n\n{text}"

    def _criterion(self, criterion: Criterion) -> str:
        line = f"  - **{STRENGTHS[criterion.evidence]}**: {self._escaped(criterion.text, 500)}"
        if criterion.by:
            line += f" ({listed([self._code(cited) for cited in criterion.by_in_short], _MOST_CITED)})"
        return line

    def _closed_issues(self) -> list[int]:
        """The numbers of the issues that the passed stories were imported from."""
        prd = self.overview.prd
        if prd is None:
            return []
        passed = {id for id, story in self.overview.state.stories.items() if story.state == "passed"}
        numbers = []
        for story, raw in zip(prd.stories, find_stories(prd.document)[1], strict=True):
            if story.id in passed and isinstance(raw.get("githubIssue"), int):
                numbers.append(raw["githubIssue"])
        return numbers

    def _inert(self, text: str, width: int) -> str:
        """One masked line that closes no issue and mentions nobody: an invisible gap breaks those words."""
        return _REFERENCE.sub(rf"\g<0>{_INVISIBLE_GAP}", one_line(self.secrets.mask(text), width))

    def _escaped(self, text: str, width: int) -> str:
        """The inert line, with nothing in it that Markdown or HTML would act on."""
        text = self._inert(text, width).replace("&", "&amp;").replace("<", "&lt;")
        return _MARKDOWN.sub(r"\\\g<0>", text)

    def _code(self, text: str) -> str:
        """As code, unless it could end that, or pass for one of the body's markers."""
        if "`" in text or "<" in text:
            return self._escaped(text, 200)
        return f"`{self._inert(text, 200)}`"


def _within(room: int, lines: Sequence[str]) -> str:
    """As many of the lines as fit into so many bytes."""
    for shown, line in enumerate(lines):
        room -= size(line) + 1
        if room < 0:
            return "\n".join([*lines[:shown], "", f"And {len(lines) - shown:,} more: see `ralph report`."])
    return "\n".join(lines)


def _cells(story: StoryRecord) -> list[str]:
    evidence = ""
    if story.state == "passed":
        evidence = ", ".join(story.evidence) or UNVERIFIED
    look_at = story.blocked.reason if story.blocked else ""
    if points := attention.of_story(story):
        look_at = f"{count(len(points), 'point')} above"
    attempts = str(story.attempts_made or "")  # those that another clone made are not known
    return [story.info.id, story.info.title, story.state, evidence, attempts, look_at]
