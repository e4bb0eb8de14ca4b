"""Where a run's time went. It is read off the times of the events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ralph.model import events as ev

_STAGES = {"setup": "set-up", "check": "checks", "cross-run": "cross-runs", "verifier": "verifiers"}
_ROLES = {"implement": "agent", "analyze": "analyst", "review": "reviewer"}
_AFTER = {"implement": "guards", "review": "reviewer's tests"}
_OUTSIDE = {"base": "checks on the base", "final": "final checks"}


@dataclass
class StageTimes:
    seconds: dict[str, float] = field(default_factory=dict)
    """By the stage's name for people, in the order in which they began."""
    _stage: str | None = None
    _since: float = 0
    _covers_the_rest: bool = False
    """The checks and cross-runs that follow are a part of this stage."""

    def follow_attempt(self, event: ev.Event) -> None:
        match event:
            case ev.StageStarted(stage="agent"):
                self._turn_to(_ROLES.get(event.name, event.name), event)
            case ev.AgentFinished():
                self._turn_to(_AFTER.get(event.role), event, covers_the_rest=event.role == "review")
            case ev.Waiting():
                self._turn_to("waiting", event)
            case ev.StageStarted(stage="landing"):
                self._stage = "waiting"  # for its turn, since its last verdict
                self._turn_to("landing", event, covers_the_rest=True)
            case ev.StageStarted(stage="person"):
                self._turn_to("waiting", event)
            case ev.StageStarted() if not self._covers_the_rest:
                self._turn_to(_STAGES.get(event.stage, event.stage), event)
            case ev.StageStarted() | ev.Judged():
                self._count_until(event)
            case ev.AttemptFinished():
                self._turn_to(None, event)

    def follow_run(self, event: ev.Event) -> None:
        """For the events outside any attempt."""
        match event:
            case ev.StageStarted() if event.stage in _OUTSIDE:
                self._turn_to(_OUTSIDE[event.stage], event)
            case ev.Judged():
                self._count_until(event)
            case ev.AttemptStarted() | ev.StageStarted(stage="agent") | ev.RunFinished():
                self._turn_to(None, event)
            case ev.RunStarted():  # the last one may have been killed
                self._stage = None

    def _turn_to(self, stage: str | None, event: ev.Event, *, covers_the_rest: bool = False) -> None:
        self._count_until(event)
        self._stage, self._covers_the_rest = stage, covers_the_rest

    def _count_until(self, event: ev.Event) -> None:
        if self._stage:
            self.seconds[self._stage] = self.seconds.get(self._stage, 0) + max(0, event.time - self._since)
        self._since = event.time


def added_up(times: Iterable[StageTimes]) -> dict[str, float]:
    total: dict[str, float] = {}
    for each in times:
        for stage, seconds in each.seconds.items():
            total[stage] = total.get(stage, 0) + seconds
    return total
