"""The rule for a pass, and for the evidence labels. It runs nothing, and nothing else decides either."""

from dataclasses import dataclass
from typing import Literal

from ralph.model.policy import Policy
from ralph.model.verdict import Evidence
from ralph.verify.stage_results import Results

Refusal = Literal[
    "failed",  # a guard, check, browser step or verifier said no
    "known-failures",  # a check fails as it did on the base, and that is not tolerated
    "unreviewed",  # it needs a review, and has none
    "disputed",  # it changed what judges it, without the reviewer's consent
    "rejected",  # the reviewer said no
    "no-change",  # it changed nothing, and nothing shows that the story was done already
    "unverifiable",  # nothing looked at it at all
]


@dataclass(frozen=True)
class Decision:
    refusal: Refusal | None = None
    evidence: tuple[Evidence, ...] = ()

    @property
    def passes(self) -> bool:
        return self.refusal is None


def decide(results: Results, policy: Policy) -> Decision:
    review = results.review
    labels: dict[Evidence, bool] = {
        "checked": results.project_checks_ran and not results.known_failures,
        "proven": results.own_checks_failed_before,
        "tested": results.new_tests_failed_before,
        "reviewed": review is not None and review.approves,
    }
    evidence = tuple(label for label, earned in labels.items() if earned)

    if results.has_failed:
        return Decision("failed")
    if results.known_failures and not policy.tolerates_known_failures(labels["proven"]):
        return Decision("known-failures")

    speaks_for_itself = labels["proven"] and not results.changed_tests
    in_doubt = bool(results.disputes) or (policy.needs_evidence and not speaks_for_itself)
    needs_review = policy.review == "always" or (policy.review == "auto" and in_doubt)
    if needs_review and review is None:
        return Decision("unreviewed")
    if results.disputes and not (review and review.test_changes_justified):
        return Decision("disputed")
    if review and not review.approves:
        return Decision("rejected")

    if policy.needs_evidence and not results.has_own_checks:
        if not results.has_changes and not labels["reviewed"]:
            return Decision("no-change")
        if not (evidence or results.known_failures or results.verifiers_ran):
            return Decision("unverifiable")

    return Decision(evidence=evidence)
