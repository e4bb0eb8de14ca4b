"""What a template achieved, and whether that beats another."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from ralph.model.base import Model

_LEAST_SAVING = 0.1
"""Costs vary from run to run, so a smaller share saved is taken for noise."""


class Replay(Model):
    """One attempt at one story. `feedback` and `diff` are for the analyst."""

    story: str
    title: str
    passed: bool
    cost_usd: float | None = None
    feedback: str = Field("", exclude=True)
    diff: str = Field("", exclude=True)


class Score(Model):
    passes: int
    cost_usd: float | None
    """None unless every replay's cost is known."""
    replays: list[Replay]

    @staticmethod
    def of(replays: list[Replay]) -> "Score":
        cost = total(replay.cost_usd for replay in replays)
        passed = [replay for replay in replays if replay.passed]
        return Score(passes=len(passed), cost_usd=cost, replays=replays)

    @property
    def is_unbeatable(self) -> bool:
        """Every replay passed, and without a known cost no other template can be cheaper."""
        return self.passes == len(self.replays) and self.cost_usd is None

    def beats(self, other: "Score") -> bool:
        """By passes, then by cost. Failing everything cheaply is no gain."""
        if self.passes != other.passes:
            return self.passes > other.passes
        if self.passes == 0 or self.cost_usd is None or other.cost_usd is None:
            return False
        return self.cost_usd < (1 - _LEAST_SAVING) * other.cost_usd


class Generation(Model):
    """Number 0 is the project's own template. `parent` is the generation that this one had to beat."""

    number: int
    parent: int | None = None
    template: str = Field(exclude=True)
    analysis: str = ""
    why: str = ""
    """What the reviser changed, in its own words."""
    training: Score | None = None
    held_out: Score | None = None
    outcome: Literal["baseline", "won", "refused", "invalid", "unfinished"] = "unfinished"
    reason: str = ""
    """Why it was refused, or is invalid."""


def total(costs: Iterable[float | None]) -> float | None:
    """None unless there are costs, and all of them are known."""
    given = list(costs)
    known = [cost for cost in given if cost is not None]
    if not known or len(known) < len(given):
        return None
    return round(sum(known), 9)


def objection(new: Generation, best: Generation) -> str | None:
    """Why the new generation does not replace the best so far, as far as it has been scored."""
    assert new.training and best.training and best.held_out, "they are compared once they are scored"
    if new.training.passes < best.training.passes:
        return "worse on the training stories"
    if new.held_out is None:
        return None
    if not new.held_out.beats(best.held_out):
        return "no better on the held-out stories"
    if new.held_out.passes == best.held_out.passes and best.training.beats(new.training):
        return "cheaper on the held-out stories, but dearer on the training stories"
    return None
