"""The report's list "Needs your attention".

What it says of a passed story is the same as in every other view: see project/status/attention.py. The rest
is what the terminal shows in other places or only while the run lasts: states, final checks and notices.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ralph.model.state import RunState, StoryRecord
from ralph.project.status import HandOver, Overview, attention, hand_over, is_overcome
from ralph.views import wording
from ralph.views.wording import Tone

_WORST_FIRST = ("bad", "warn", "quiet")


class Concern(NamedTuple):
    tone: Tone
    text: str
    story: str | None = None
    command: str = ""
    """A command to copy, which follows the text."""
    handover: HandOver | None = None


def find_concerns(overview: Overview) -> list[Concern]:
    state = overview.state
    concerns = [*_of_stories(state), *_of_final_checks(state), *_of_notices(state)]
    if moved := wording.since_verified(overview):
        concerns.append(Concern("warn", moved))
    return sorted(concerns, key=lambda concern: _WORST_FIRST.index(concern.tone))


def _of_stories(state: RunState) -> Iterator[Concern]:
    for record in state.stories.values():
        if unfinished := _of_unfinished_story(state, record):
            yield unfinished
    for text, id in attention.of_feature(state, most_named=30):
        yield Concern("warn", text, id)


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
