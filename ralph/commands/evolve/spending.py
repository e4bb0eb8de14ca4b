"""What a whole evolve spends of its one budget: every replay, reviewer, analyst and reviser."""

from ralph.model.budget import Budget
from ralph.model.config import Limits
from ralph.model.ending import Ending, Halt, StopReason
from ralph.model.verdict import Usage


class Spending:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.budget = Budget.starting_now(limits)
        self._unreported: StopReason | None = None
        self.spent = Usage()

    def spend(self, *usages: Usage) -> None:
        for usage in usages:
            self.spent += usage
            if missing := self.budget.missing_from(usage):
                self._unreported = missing

    def spend_if_known(self, *usages: Usage) -> None:
        """For calls that a run can do without, whose silence ends nothing."""
        self.spent = sum(usages, self.spent)

    def left(self) -> Budget:
        """What the next agent may spend. Raises Halt if there is no room for one."""
        if ending := self.budget.ending_after(self.spent):
            raise Halt(ending)
        if self._unreported:
            raise Halt(_cannot_be_kept(self._unreported))
        if self.budget.seconds_left() <= 0:
            raise Halt(Ending("time", "The time is up."))
        return self.budget.after(self.spent)

    def limits_left(self) -> Limits:
        """What is left, as the settings of a replay's run."""
        left = self.left()
        return self._limits.model_copy(
            update={"time": left.seconds_left(), "cost": left.dollars, "tokens": left.tokens}
        )


def without_resuming(ending: Ending) -> Ending:
    """The ending in an evolve's terms. A run's advice is to run it again, but an evolve starts afresh."""
    if ending.reason in ("cost", "tokens", "time") and not ending.unreported:
        advice = f"Raise --max-{ending.reason}, or ask for fewer --generations, --trials or --stories."
        return Ending(ending.reason, f"Reached the limit on {ending.reason}. {advice}")
    return Ending(ending.reason, ending.message)


def _cannot_be_kept(limit: StopReason) -> Ending:
    problem = f"An agent did not report its {limit}, so the limit cannot be kept."
    return Ending(limit, f"{problem} Have it report its usage, or use --max-time instead.", unreported=True)
