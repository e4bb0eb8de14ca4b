"""What the pull request says."""

import re
from dataclasses import dataclass

from ralph.model.state import StoryRecord
from ralph.model.text import count, one_line, size
from ralph.model.verdict import UNVERIFIED
from ralph.project.prd.reading import find_stories
from ralph.project.status import Overview
from ralph.system.secrets import Secrets

_START = "<!-- ralph:start -->"
_END = "<!-- ralph:end -->"
_MAX_TABLE_BYTES = 40_000  # GitHub takes 65,536 characters, and people add their own
_MOST_CLOSED = 1000
_INVISIBLE_GAP = "\u200b"
_REFERENCE = re.compile(
    r"""[#@](?=\w)                                                         # of "#5" or "@name"
      | \b(?:clos(?=e[sd]?\b) | fi(?=x(?:e[sd])?\b) | resol(?=ve[sd]?\b))  # of "closes", "fixed"...
        (?=\w+:?\s+\S*\d)                                                  # ...before a number or a link
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$]")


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
        return ended_well and all(story.state in ("passed", "skipped") for story in state.stories.values())

    @property
    def title(self) -> str:
        if self._about:
            return self._inert(f"{self.overview.title}: {self._about}", 100)
        return self._inert(self.overview.title, 100)

    def body(self, earlier: str = "") -> str:
        """What people wrote around ralph's part of an `earlier` body stays."""
        closes = "\n".join(f"Closes #{number}" for number in self._closed_issues()[:_MOST_CLOSED])
        parts = [_START, self._escaped(self._about, 1000), self._outcome(), self._table(), closes, _END]
        ours = "\n\n".join(part for part in parts if part)
        before, _, rest = earlier.partition(_START)
        if before and not rest:  # a person wrote the whole body, so ralph's part goes below it
            before += "\n\n"
        after = rest.partition(_END)[2]
        return before + ours + after

    @property
    def _about(self) -> str:
        return self.overview.prd.description if self.overview.prd else ""

    def _outcome(self) -> str:
        state = self.overview.state
        passed = [story for story in state.stories.values() if story.state == "passed"]
        tally = f"**{len(passed)} of {count(len(state.stories), 'story', 'stories')} passed.**"
        if state.finished is None:
            return tally
        return f"{tally} {self._escaped(state.finished.detail, 600)}".strip()

    def _table(self) -> str:
        stories = list(self.overview.state.stories.values())
        table = "| Story | Title | State | Evidence | Attempts | Look at |\n|---|---|---|---|---|---|"
        for shown, story in enumerate(stories):
            if size(table) > _MAX_TABLE_BYTES:
                return f"{table}\n\nAnd {len(stories) - shown:,} more: see `ralph report`."
            cells = [self._escaped(cell, 200) for cell in _cells(story)]
            table += f"\n| {' | '.join(cells)} |"
        return table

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


def _cells(story: StoryRecord) -> list[str]:
    evidence = ""
    if story.state == "passed":
        evidence = ", ".join(story.evidence) or UNVERIFIED
    look_at = story.blocked.reason if story.blocked else "; ".join(story.warnings)
    return [story.info.id, story.info.title, story.state, evidence, str(story.attempts_made), look_at]
