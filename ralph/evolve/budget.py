"""One budget for a whole evolve: every replay, reviewer, analyst and reviser."""

import time

from ralph import schedule
from ralph.config import Limits
from ralph.errors import Halt
from ralph.verdict import Usage


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.spent = limits, Usage()
        self.deadline = time.time() + limits.time
        self._unaccounted: Halt | None = None

    def spend(self, *usages: Usage) -> None:
        for usage in usages:
            self.spent += usage
            for name, limit, used in (
                ("cost", self.limits.cost, usage.cost_usd),
                ("tokens", self.limits.tokens, usage.tokens),
            ):
                if limit is not None and used is None:
                    self._unaccounted = Unaccounted(
                        name,
                        f"An agent did not report its {name}, so the limit cannot be kept. Have it "
                        "report its usage, or use --max-time instead.",
                    )

    def left(self) -> Limits:
        """The limits for the next agent. Raises Halt if there is no room for one."""
        if halt := schedule.spent(self.limits, self.spent) or self._unaccounted:
            raise halt
        if (seconds := self.deadline - time.time()) <= 0:
            raise Halt("time", "The time is up.")
        rest = schedule.allowance(self.limits, self.spent, 1)
        return self.limits.model_copy(update={"time": seconds, "cost": rest.cost_usd, "tokens": rest.tokens})

    def explained(self, halt: Halt) -> Halt:
        """A run's advice is to run it again and go on, but an evolve starts afresh."""
        if halt.reason in ("cost", "tokens", "time") and not isinstance(halt, Unaccounted):
            advice = f"Raise --max-{halt.reason}, or ask for fewer --generations, --trials or --stories."
            return Halt(halt.reason, f"Reached the limit on {halt.reason}. {advice}")
        return Halt(halt.reason, halt.detail.removesuffix(" Run the command again to go on."))


class Unaccounted(Halt):
    """An agent spent an unknown amount under a limit."""
