"""One budget for a whole evolve: every replay, reviewer, analyst and reviser."""

import time

from ralph.model import schedule
from ralph.model.config import Limits
from ralph.model.ending import Ending, Halt, StopReason
from ralph.model.verdict import Usage


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.spent = limits, Usage()
        self.deadline = time.time() + limits.time
        self._unaccounted: Ending | None = None

    def spend(self, *usages: Usage) -> None:
        for usage in usages:
            self.spent += usage
            if self.limits.cost is not None and usage.cost_usd is None:
                self._unaccounted = _unreported("cost")
            if self.limits.tokens is not None and usage.tokens is None:
                self._unaccounted = _unreported("tokens")

    def left(self) -> Limits:
        """The limits for the next agent. Raises Halt if there is no room for one."""
        if ending := schedule.spent(self.limits, self.spent) or self._unaccounted:
            raise Halt(ending)
        if (seconds := self.deadline - time.time()) <= 0:
            raise Halt(Ending("time", "The time is up."))
        rest = schedule.allowance(self.limits, self.spent, 1)
        return self.limits.model_copy(update={"time": seconds, "cost": rest.cost_usd, "tokens": rest.tokens})

    def explained(self, ending: Ending) -> Ending:
        """A run's advice is to run it again and go on, but an evolve starts afresh."""
        if ending.reason in ("cost", "tokens", "time") and not ending.unreported:
            advice = f"Raise --max-{ending.reason}, or ask for fewer --generations, --trials or --stories."
            return Ending(ending.reason, f"Reached the limit on {ending.reason}. {advice}")
        return Ending(ending.reason, ending.message)


def _unreported(limit: StopReason) -> Ending:
    problem = f"An agent did not report its {limit}, so the limit cannot be kept."
    return Ending(limit, f"{problem} Have it report its usage, or use --max-time instead.", unreported=True)
