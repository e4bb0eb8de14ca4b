"""What a review is about."""

from dataclasses import dataclass

from ralph.model.browser_steps import Step
from ralph.model.objections import Objections
from ralph.verify.review.citations import all_outcomes
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


@dataclass(frozen=True)
class Subject:
    verification: Verification
    found: Results
    """What the stages found."""
    checked_tree: str
    """The files that they ran on: the work, without any contested tests."""
    is_optional: bool = False
    """The work would pass without a review."""
    is_last: bool = False
    """No later round will try the reviewer's tests with the whole suite, so this one does."""
    has_criteria: bool = True
    """An audit has none: it only looks for problems."""

    @property
    def criteria(self) -> list[str]:
        if not self.has_criteria:
            return []
        return self.verification.job.task.criteria_to_review

    @property
    def objections(self) -> Objections:
        return self.verification.job.objections

    @property
    def steps_that_ran(self) -> list[Step]:
        if not self.verification.toolchain.has_server:
            return []
        return self.verification.job.task.browser or list(self.found.agents_steps)

    @property
    def removed_tests(self) -> list[str]:
        return removed_tests(self.verification, self.found)


def removed_tests(verification: Verification, found: Results) -> list[str]:
    """The tests that earlier stories cite, and that ran before this work but run no longer."""
    before = all_outcomes(verification.job.baseline.results.values())
    now = all_outcomes(found.check_results.values())
    ran_before = [test for test in verification.job.cited_tests if before.get(test) == "passed"]
    return [test for test in ran_before if now.get(test, "skipped") == "skipped"]
