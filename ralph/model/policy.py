"""What a goal demands of a piece of work before it may land."""

from typing import Literal

from ralph.model.base import Model

Tolerance = Literal["if-proven", "always", "never"]
"""When a check may keep the failures that it had on the base."""
ReviewWhen = Literal["auto", "always", "unproven", "never"]


class Policy(Model):
    """The defaults are those of a PRD's story. `ralph loop` asks only for progress that breaks nothing."""

    own_checks_must_pass: bool = True
    """If not, they are still run and guarded. That is how a loop treats its --until."""
    needs_evidence: bool = True
    """Whether something has to show that the work is done: a check, browser steps or the reviewer."""
    tolerance: Tolerance = "if-proven"
    review: ReviewWhen = "auto"

    def tolerates_known_failures(self, proven: bool) -> bool:
        return self.tolerance == "always" or (self.tolerance == "if-proven" and proven)

    @property
    def asks_even_if_proven(self) -> bool:
        """Only a reviewer can tie criteria to evidence. A loop's iteration has no such criteria."""
        return self.review == "auto" and self.needs_evidence

    @property
    def always_asks(self) -> bool:
        return self.review == "always" or self.asks_even_if_proven
