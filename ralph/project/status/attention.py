"""What to look at before merging a passed story: the one list that every view and `--json` show."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ralph.model.criteria import Criterion
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import count, listed, one_line
from ralph.model.verdict import UNVERIFIED
from ralph.project.status import audits
from ralph.project.status.changes import changed_nothing

_MOST_LISTED_SINGLY = 3
"""If more stories than this have the same point, they share one entry."""


class Point(NamedTuple):
    text: str
    weakness: str = ""
    """The same without the story's particulars, if it may be true of every story in a plan."""

    @property
    def gist(self) -> str:
        return self.weakness or self.text


class Entry(NamedTuple):
    """A line of "Needs your attention"."""

    text: str
    story: str | None
    """None if it is about the whole feature, or about many stories, which the text then names."""


def of_story(record: StoryRecord) -> list[str]:
    return [point.text for point in points(record)]


def of_feature(state: RunState, most_named: int = 3) -> list[Entry]:
    """What many stories share comes first, and is said once."""
    found = {id: list(points(record)) for id, record in state.stories.items()}
    ids_by_gist = defaultdict(list)
    for id, of_one in found.items():
        for gist in dict.fromkeys(point.gist for point in of_one):
            ids_by_gist[gist].append(id)
    shared = {gist: ids for gist, ids in ids_by_gist.items() if len(ids) > _MOST_LISTED_SINGLY}
    entries = [Entry(f"{listed(ids, most_named)}: {gist}", None) for gist, ids in shared.items()]
    for id, of_one in found.items():
        entries += [Entry(point.text, id) for point in of_one if point.gist not in shared]
    return [*(Entry(text, None) for text in audits.left_for_the_person(state)), *entries]


def points(record: StoryRecord) -> Iterator[Point]:
    if record.state != "passed":
        return
    findings = record.findings
    yield from map(Point, findings.warnings)
    if not record.evidence and not changed_nothing(record):
        yield _common(f"Marked as passed, but {UNVERIFIED}")
    elif not record.in_loop and not record.superseded_by:
        yield from _of_evidence(record)
    if findings.untested:
        yield Point(
            f"Untested (the story's tests still pass when it is emptied): {listed(findings.untested)}"
        )
    if findings.skipped_tests:
        yield Point(f"New or changed tests were skipped: {listed(findings.skipped_tests)}")
    for test in record.flaky:
        yield _common(f"{test.removeprefix('::')} is flaky (it failed, and then passed on the same code)")
    yield from map(Point, findings.notes)


def only_read(criterion: Criterion) -> str:
    text = f"Criterion {criterion.index}, {_quoted(criterion)}, was only read"
    return f"{text}: {criterion.caveat}" if criterion.caveat else text


def _of_evidence(record: StoryRecord) -> Iterator[Point]:
    criteria = record.criteria
    if not record.has_ruling:
        yield from _without_a_ruling(record)
        return
    for criterion in criteria:
        if criterion.evidence == "read":
            yield Point(only_read(criterion))
        elif criterion.evidence is None:
            yield Point(f"Nobody looked at criterion {criterion.index}, {_quoted(criterion)}")
    if not any(criterion.evidence == "shown" for criterion in criteria):
        yield _common("No criterion is shown by something that failed before the story")


def _without_a_ruling(record: StoryRecord) -> Iterator[Point]:
    criteria = record.criteria
    if record.evidence == ["checked"]:
        yield _common("Weak evidence: the project's checks pass, but none shows the story itself")
    if not criteria:
        yield _common("There are no acceptance criteria to show")
    elif "reviewed" in record.evidence and not record.findings.criteria:
        yield _common("Reviewed, but no evidence was kept for the criteria")
    else:
        what = "criterion" if len(criteria) == 1 else count(len(criteria), "criterion", "criteria")
        texts = listed([_quoted(criterion, 60) for criterion in criteria], 3)
        yield Point(f"Nobody looked at its {what}: {texts}", "Nobody looked at the criteria")


def _common(weakness: str) -> Point:
    return Point(weakness, weakness)


def _quoted(criterion: Criterion, width: int = 200) -> str:
    return f'"{one_line(criterion.text, width)}"'
