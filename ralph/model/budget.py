"""What agents may spend. A run, a single attempt and `ralph evolve` all keep their limits with this."""

import math
import time
from dataclasses import dataclass, replace
from typing import Literal

from ralph.model.config import Limits
from ralph.model.ending import Ending, StopReason
from ralph.model.text import count
from ralph.model.verdict import Usage

Resource = Literal["cost", "tokens"]


@dataclass(frozen=True)
class Budget:
    """None stands for no limit."""

    dollars: float | None = None
    tokens: int | None = None
    deadline: float | None = None
    """In seconds since the epoch."""

    @staticmethod
    def starting_now(limits: Limits) -> "Budget":
        return Budget(limits.cost, limits.tokens, time.time() + limits.time)

    def after(self, spent: Usage) -> "Budget":
        """What is left."""
        dollars, tokens = self.dollars, self.tokens
        if dollars is not None:
            dollars = round(dollars - (spent.cost_usd or 0), 9)
        if tokens is not None:
            tokens -= spent.tokens or 0
        return replace(self, dollars=dollars, tokens=tokens)

    def shared_by(self, attempts: int) -> "Budget":
        """The share of one of several attempts that run at once."""
        dollars, tokens = self.dollars, self.tokens
        if dollars is not None:
            dollars /= attempts
        if tokens is not None:
            tokens = math.ceil(tokens / attempts)
        return replace(self, dollars=dollars, tokens=tokens)

    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.time()

    def used_up_by(self, spent: Usage) -> Resource | None:
        left = self.after(spent)
        if left.dollars is not None and left.dollars <= 0:
            return "cost"
        if left.tokens is not None and left.tokens <= 0:
            return "tokens"
        return None

    def missing_from(self, reported: Usage) -> Resource | None:
        """The limit that cannot be kept, because an agent did not say what it spent."""
        if self.dollars is not None and reported.cost_usd is None:
            return "cost"
        if self.tokens is not None and reported.tokens is None:
            return "tokens"
        return None

    def ending_after(self, spent: Usage) -> Ending | None:
        """How a run with this budget ends, if it leaves no room for another agent."""
        match self.used_up_by(spent):
            case "cost":
                return limit_reached("cost", f"${self.dollars:.2f} (${spent.cost_usd:.2f} spent)")
            case "tokens":
                return limit_reached("tokens", f"{count(self.tokens or 0, 'token')} ({spent.tokens:,} used)")
        return None


def limit_reached(limit: StopReason, amount: str) -> Ending:
    resume = f"Run the command again to go on, or raise --max-{limit}."
    return Ending(limit, f"Reached the limit of {amount}.", resume)
