"""What the report shows of an attempt's visits to the app. sights.html.j2 lays it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph.model.criteria import BROWSER, Criterion
from ralph.model.state import AttemptRecord, StoryRecord
from ralph.model.verdict import Verdict
from ralph.model.walkthrough import Walkthrough
from ralph.views.report.assets import AssetBudget, Picture

_MOST_SCENES = 12
_MOST_OTHER_PICTURES = 12


class Pair(NamedTuple):
    name: str
    before: Picture | None
    after: Picture


class Tour(NamedTuple):
    """A walkthrough, with its pictures."""

    walkthrough: Walkthrough
    pairs: list[Pair]
    left_out: int
    """How many of its scenes cannot be shown."""
    title: str


@dataclass
class Sights:
    """Each tour stands once: under the first criterion that cites it, or else among the `others`."""

    by_criterion: dict[int, list[Tour]] = field(default_factory=dict)
    same_as: dict[int, int] = field(default_factory=dict)
    """From a criterion to an earlier one that has its steps."""
    others: list[Tour] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    """Those that no steps took."""
    traces: list[str] = field(default_factory=list)
    """Paths within the journal's folder."""


def sights_of(
    record: StoryRecord,
    attempt: AttemptRecord,
    verdicts: Sequence[Verdict],
    assets: AssetBudget,
    criteria: Sequence[Criterion] = (),
) -> Sights:
    sights = Sights()
    # The base is visited once, with the first attempt, and a worker on another machine gets no copy of that.
    folders = [attempt, *reversed(record.attempts)]
    for verdict in verdicts:
        if verdict.ok and verdict.earlier_story:
            continue
        for walkthrough in verdict.walkthroughs:
            tour = _tour(verdict, walkthrough, folders, assets)
            citing = [each.index for each in criteria if _cites(each, verdict, walkthrough)]
            if citing:
                sights.by_criterion.setdefault(citing[0], []).append(tour)
                sights.same_as |= dict.fromkeys(citing[1:], citing[0])
            else:
                sights.others.append(tour)
        sights.traces += [f"{attempt.started.logs}/{name}" for name in verdict.files if name.endswith(".zip")]
    names = list(dict.fromkeys(name for verdict in verdicts for name in verdict.other_screenshots))
    found = [assets.picture(name, [attempt]) for name in names[:_MOST_OTHER_PICTURES]]
    sights.pictures = list({picture.data: picture for picture in found if picture}.values())
    return sights


def _cites(criterion: Criterion, verdict: Verdict, walkthrough: Walkthrough) -> bool:
    if verdict.name == BROWSER and BROWSER in criterion.checks:
        return True
    return criterion.browser == walkthrough.steps


def _tour(
    verdict: Verdict, walkthrough: Walkthrough, folders: list[AttemptRecord], assets: AssetBudget
) -> Tour:
    pairs = []
    for scene in walkthrough.scenes[:_MOST_SCENES]:
        # A verdict from another machine has had only its `files` checked for names that lead elsewhere.
        if scene.after.file not in verdict.files:
            continue
        before, after = None, assets.picture(scene.after.file, folders[:1])
        if after and scene.before and scene.before.file in verdict.files:
            before = assets.picture(scene.before.file, folders)
        if after:
            pairs.append(Pair(scene.name, before, after))
    title = f"The steps of {verdict.name}"
    if verdict.name == BROWSER:
        title = "The story's steps"
    elif verdict.stage == "review":
        title = "The reviewer's steps"
    return Tour(walkthrough, pairs, len(walkthrough.scenes) - len(pairs), title)
