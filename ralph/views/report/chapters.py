"""What the report shows of one story, beyond its record. story.html.j2 lays it out."""

from dataclasses import dataclass
from typing import NamedTuple

from ralph.model.events import Notice
from ralph.model.state import AttemptRecord, RunState, StoryRecord
from ralph.model.verdict import Ruling, Verdict
from ralph.project.status import HandOver, attention, hand_over, was_put_back_in
from ralph.views import wording
from ralph.views.objections import Fate, fates
from ralph.views.report.assets import AssetBudget
from ralph.views.report.diffs import FileDiff
from ralph.views.report.sights import Sights, sights_of

_MOST_ATTEMPTS = 10


class BeforeAndAfter(NamedTuple):
    """One check's verdicts: on the base, if it ran there, and on the latest attempt."""

    before: Verdict | None
    after: Verdict


class Setback(NamedTuple):
    """An attempt that did not pass."""

    number: int
    attempt: AttemptRecord
    put_back: list[Notice]
    """The notices of what the runner undid in it."""
    sights: Sights


@dataclass
class Chapter:
    attention: list[str]
    handover: HandOver | None
    objections: list[Fate]
    rulings: dict[int, Ruling]
    """By the number of the criterion."""
    checks: list[BeforeAndAfter]
    sights: Sights
    diffs: list[FileDiff]
    more_files: int
    """How many changed files are not among the diffs."""
    setbacks: list[Setback]


def chapter_of(state: RunState, record: StoryRecord, assets: AssetBudget) -> Chapter:
    latest = _latest_judged_attempt(record)
    verdicts = {}
    sights = Sights()
    if latest:
        # A check that ran again on landing is shown once, with its later verdict.
        verdicts = {verdict.name: verdict for verdict in latest.verdicts}
        sights = sights_of(record, latest, list(verdicts.values()), assets, record.criteria)
    rulings = {}
    for verdict in verdicts.values():
        for ruling in verdict.rulings:
            rulings[ruling.index] = ruling
    if record.findings.criteria:  # they have the reasons, and follow the PRD's edits, which numbers do not
        rulings = {}
    diffs, more_files = assets.diffs(record, latest)
    return Chapter(
        attention=attention.of_story(record),
        handover=hand_over(state, record),
        objections=fates(record),
        rulings=rulings,
        checks=[BeforeAndAfter(record.before.get(name), verdict) for name, verdict in verdicts.items()],
        sights=sights,
        diffs=diffs,
        more_files=more_files,
        setbacks=_setbacks(state, record, latest, assets),
    )


def _latest_judged_attempt(record: StoryRecord) -> AttemptRecord | None:
    for attempt in reversed(record.attempts):
        if attempt.verdicts or attempt.counts:
            return attempt
    return None


def _setbacks(
    state: RunState, record: StoryRecord, latest: AttemptRecord | None, assets: AssetBudget
) -> list[Setback]:
    setbacks = []
    numbered = list(enumerate(record.attempts, 1))
    for number, attempt in numbered[-_MOST_ATTEMPTS:]:
        if wording.result(record, attempt) in ("passed", "running"):
            continue
        put_back = [notice for notice in state.notices if was_put_back_in(attempt, notice)]
        # The chapter itself shows the pictures of the latest attempt.
        sights = Sights() if attempt is latest else sights_of(record, attempt, attempt.verdicts, assets)
        setbacks.append(Setback(number, attempt, put_back, sights))
    return setbacks
