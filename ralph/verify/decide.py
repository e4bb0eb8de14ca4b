"""The rule for a pass, and for the evidence labels. It runs nothing, and nothing else decides either.

Work passes if no stage failed, no check is left red without permission, and the reviewer, where one is
needed, approves. One is needed unless the story is `proven`, changed no old test and has no open objection.
By default the reviewer is asked even then, and its no counts. Only the lack of a ruling does not.

The facts come from the stages (see pipeline.py):
- whether one check has failed: checks/rules.py, and stages/checks.py for the known failures
- `proven`: tampering/old_tests.py for a story's checks, and stages/browser.py for its steps
- whether the reviewer approves: review/objections.py
- `tested`: noticing/new_tests.py, and stages/browser.py for an agent's steps
"""

from dataclasses import dataclass
from typing import Literal

from ralph.model.policy import Policy
from ralph.model.verdict import Evidence
from ralph.verify.stage_results import Results

Refusal = Literal[
    "failed",  # a guard, check, browser step or verifier said no, or the files changed under them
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

    if results.has_failed or results.rewritten:
        return Decision("failed")
    if results.known_failures and not policy.tolerates_known_failures(labels["proven"]):
        return Decision("known-failures")

    speaks_for_itself = labels["proven"] and not results.changed_tests
    is_questioned = bool(results.disputes) or results.has_open_objections
    in_doubt = is_questioned or (policy.needs_evidence and not speaks_for_itself)
    needs_review = policy.review == "always" or (policy.review != "never" and in_doubt)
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

    return Decision(evidence=evidence)  # with review off, there may be none: "not verified by ralph"
