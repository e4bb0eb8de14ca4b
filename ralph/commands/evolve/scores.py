"""What a template achieved, and whether that beats another. Pure."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from ralph.model.base import Model

_SAVING = 0.1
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
        return Score(passes=sum(replay.passed for replay in replays), cost_usd=cost, replays=replays)

    def beats(self, other: "Score") -> bool:
        """By passes, then by cost. Failing everything cheaply is no gain."""
        if self.passes != other.passes or self.cost_usd is None or other.cost_usd is None:
            return self.passes > other.passes
        return self.passes > 0 and self.cost_usd < (1 - _SAVING) * other.cost_usd


class Generation(Model):
    """Number 0 is the project's own template. `parent` is the generation that this one had to beat."""

    number: int
    parent: int | None = None
    template: str = Field(exclude=True)
    analysis: str = ""
    why: str = ""
    training: Score | None = None
    held_out: Score | None = None
    outcome: Literal["baseline", "won", "refused", "invalid", "unfinished"] = "unfinished"
    reason: str = ""


def total(costs: Iterable[float | None]) -> float | None:
    given = list(costs)
    return None if None in given or not given else round(sum(filter(None, given)), 9)


def objection(new: Generation, best: Generation) -> str | None:
    """Why the new generation does not replace the best so far, as far as it has been scored."""
    assert new.training and best.training and best.held_out
    if new.training.passes < best.training.passes:
        return "worse on the training stories"
    if new.held_out is None:
        return None
    if not new.held_out.beats(best.held_out):
        return "no better on the held-out stories"
    if new.held_out.passes == best.held_out.passes and best.training.beats(new.training):
        return "cheaper on the held-out stories, but dearer on the training stories"
    return None
