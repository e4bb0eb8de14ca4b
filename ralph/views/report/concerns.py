"""The report's list "Needs your attention".

A story's warnings are the same as in every other view: `Findings.warnings`. The rest is what the terminal
shows in other places or only while the run lasts: states, weak evidence, final checks and notices.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ralph.model.state import RunState, StoryRecord
from ralph.model.text import listed
from ralph.model.verdict import UNVERIFIED
from ralph.project.status import HandOver, changed_nothing, hand_over, is_overcome
from ralph.views import wording
from ralph.views.wording import Tone

_WORST_FIRST = ("bad", "warn", "quiet")
_MOST_LISTED_SINGLY = 3
"""If more stories than this have the same weakness in their evidence, they share one entry."""


class Concern(NamedTuple):
    tone: Tone
    text: str
    story: str | None = None
    command: str = ""
    """A command to copy, which follows the text."""
    handover: HandOver | None = None


def find_concerns(state: RunState) -> list[Concern]:
    concerns = [*_of_stories(state), *_of_final_checks(state), *_of_notices(state)]
    return sorted(concerns, key=lambda concern: _WORST_FIRST.index(concern.tone))


def _of_stories(state: RunState) -> Iterator[Concern]:
    ids_by_weakness = defaultdict(list)
    for id, record in state.stories.items():
        if unfinished := _of_unfinished_story(state, record):
            yield unfinished
        elif weakness := _weakness_of_evidence(state, record):
            ids_by_weakness[weakness].append(id)
        for warning in record.warnings:
            yield Concern("warn", warning, id)
    for weakness, ids in ids_by_weakness.items():
        if len(ids) > _MOST_LISTED_SINGLY:
            yield Concern("warn", f"{weakness}: {listed(ids, 30)}.")
        else:
            for id in ids:
                yield Concern("warn", f"{weakness}.", id)


def _of_unfinished_story(state: RunState, record: StoryRecord) -> Concern | None:
    id = record.info.id
    if handover := hand_over(state, record):
        return Concern("bad", f"Blocked: {handover.reason}", id, handover=handover)
    if record.reopened:
        return Concern("bad", f"Reopened: {record.reopened.reason}", id)
    if record.state == "skipped":
        return Concern("quiet", "Skipped.", id)
    if record.parked:
        return Concern("quiet", f"Unfinished work is parked at {record.parked.ref}", id)
    return None


def _weakness_of_evidence(state: RunState, record: StoryRecord) -> str | None:
    if record.state == "passed" and not record.evidence and not changed_nothing(record):
        return f"Marked as passed, but {UNVERIFIED}"
    if record.evidence == ["checked"] and not state.is_loop:
        return "Weak evidence: the project's checks pass, but none shows the story itself"
    return None


def _of_final_checks(state: RunState) -> Iterator[Concern]:
    for judged in wording.final_verdicts(state):
        verdict = judged.verdict
        if not verdict.ok:
            yield Concern("bad", f"{verdict.name} fails on the final commit: {verdict.summary}", judged.story)


def _of_notices(state: RunState) -> Iterator[Concern]:
    for notice in state.branch_notices + [notice for notice in state.notices if not notice.branch]:
        if notice.level == "warning" and not is_overcome(state, notice):
            command = notice.command or ""
            yield Concern("warn", notice.message.removesuffix(command), notice.story, command)
