"""The rule for a pass, as a table."""

import dataclasses
import itertools

import pytest

from ralph.model.config import Check
from ralph.model.objections import Objection, Objections
from ralph.model.policy import Policy
from ralph.model.review import Review
from ralph.model.story import Story
from ralph.model.verdict import Verdict
from ralph.verify.checks.results import CheckResult
from ralph.verify.decide import decide
from ralph.verify.explain import closing_verdicts
from ralph.verify.stage_results import Dispute, Results

OPEN = Objections(reviews=1, raised=[Objection(number=1, reason="It special-cases the test")])

WORK = Results(has_changes=True)
GREEN = Results(project_checks_ran=True, verdicts=(Verdict(name="test", ok=True),))
RED = Results(verdicts=(Verdict(name="lint", ok=False),))
RED_AS_BEFORE = Results(known_failures={"old": ["test_a"]}, check_results={"old": CheckResult(code=1)})
OWN_CHECK = Results(has_own_checks=True)
PROVEN = OWN_CHECK + Results(own_checks_failed_before=True)
TESTED = Results(new_tests_failed_before=True)
EDITED_A_TEST = Results(changed_tests=frozenset({"test_a.py"}))
DISPUTED = Results(disputes=(Dispute("a test was deleted", ["test_a.py"]),))
VERIFIER = Results(verifiers_ran=True)
APPROVED = Results(review=Review())
EXCUSED = Results(review=Review(test_changes_justified=True))
UNMET_BUT_EXCUSED = Results(review=Review(objections=OPEN, test_changes_justified=True))
OBJECTED = Results(review=Review(objections=OPEN))
OBJECTED_BEFORE = Results(has_open_objections=True)
VOID = Results(void_review="no json block")

AUTO, ALWAYS, NEVER = Policy(), Policy(review="always"), Policy(review="never")
ALLOW, FIX_BASE = Policy(review="never", tolerance="always"), Policy(tolerance="never")
UNPROVEN = Policy(review="unproven")
LOOP = Policy(needs_evidence=False, own_checks_must_pass=False)

PASSES = {
    "proven needs no review": (WORK + GREEN + PROVEN, AUTO, "checked proven"),
    "proven, and the reviewer gave no ruling": (WORK + GREEN + PROVEN + VOID, AUTO, "checked proven"),
    "proven, with review only for the unproven": (WORK + GREEN + PROVEN, UNPROVEN, "checked proven"),
    "proven, with review always on": (WORK + GREEN + PROVEN + APPROVED, ALWAYS, "checked proven reviewed"),
    "tested and approved": (WORK + GREEN + TESTED + APPROVED, AUTO, "checked tested reviewed"),
    "green checks alone, with review off": (WORK + GREEN, NEVER, "checked"),
    "a review alone": (WORK + APPROVED, AUTO, "reviewed"),
    "a verifier alone": (WORK + VERIFIER, NEVER, ""),
    "an excused dispute": (WORK + GREEN + DISPUTED + EXCUSED, AUTO, "checked reviewed"),
    "known failures beside a proven story": (WORK + GREEN + RED_AS_BEFORE + PROVEN, AUTO, "proven"),
    "known failures that are allowed": (WORK + RED_AS_BEFORE, ALLOW, ""),
    "no change, but its own check passes": (GREEN + OWN_CHECK, NEVER, "checked"),
    "no change, but the reviewer confirms it": (GREEN + APPROVED, AUTO, "checked reviewed"),
    "a loop's green iteration": (WORK + GREEN, LOOP, "checked"),
    "a loop's iteration that changed nothing": (Results(), LOOP, ""),
    "a loop's iteration that edited a test": (WORK + GREEN + EDITED_A_TEST, LOOP, "checked"),
}
REFUSALS = {
    "one red verdict beats all else": (WORK + GREEN + RED + PROVEN + APPROVED, AUTO, "failed"),
    "known failures, and its own check passed before": (
        WORK + RED_AS_BEFORE + OWN_CHECK,
        AUTO,
        "known-failures",
    ),
    "known failures, and only tested": (WORK + RED_AS_BEFORE + TESTED + APPROVED, AUTO, "known-failures"),
    "known failures that it was to mend": (WORK + RED_AS_BEFORE + PROVEN, FIX_BASE, "known-failures"),
    "tested is not enough": (WORK + GREEN + TESTED, AUTO, "unreviewed"),
    "proven, but it edited a test": (WORK + GREEN + PROVEN + EDITED_A_TEST, AUTO, "unreviewed"),
    "proven, but disputed": (WORK + GREEN + PROVEN + DISPUTED, AUTO, "unreviewed"),
    "proven, but review is always on": (WORK + GREEN + PROVEN, ALWAYS, "unreviewed"),
    "proven, but an objection is open": (WORK + GREEN + PROVEN + OBJECTED_BEFORE + VOID, AUTO, "unreviewed"),
    "proven, but the reviewer says no": (WORK + GREEN + PROVEN + OBJECTED, AUTO, "rejected"),
    "unproven, with review only for that": (WORK + GREEN + TESTED, UNPROVEN, "unreviewed"),
    "a void review is no approval": (WORK + GREEN + VOID, AUTO, "unreviewed"),
    "a loop's dispute goes to the reviewer": (WORK + GREEN + DISPUTED, LOOP, "unreviewed"),
    "a dispute with review off": (WORK + GREEN + PROVEN + DISPUTED, NEVER, "disputed"),
    "an approval does not excuse a dispute": (WORK + GREEN + DISPUTED + APPROVED, AUTO, "disputed"),
    "an excuse does not meet a criterion": (WORK + GREEN + DISPUTED + UNMET_BUT_EXCUSED, AUTO, "rejected"),
    "an objection beats the proof": (WORK + GREEN + PROVEN + OBJECTED, ALWAYS, "rejected"),
    "no change, and no check of its own": (GREEN, NEVER, "no-change"),
    "nothing looked at it": (WORK, NEVER, "unverifiable"),
}


@pytest.mark.parametrize(("results", "policy", "labels"), PASSES.values(), ids=PASSES)
def test_work_passes_with_the_labels_that_it_earned(results, policy, labels):
    decision = decide(results, policy)
    assert decision.passes
    assert " ".join(decision.evidence) == labels


@pytest.mark.parametrize(("results", "policy", "refusal"), REFUSALS.values(), ids=REFUSALS)
def test_refused_work_has_a_reason_and_no_labels(results, policy, refusal):
    decision = decide(results, policy)
    assert (decision.refusal, decision.evidence) == (refusal, ())


@pytest.mark.parametrize("policy", [AUTO, UNPROVEN, ALWAYS, NEVER, ALLOW, FIX_BASE, LOOP])
def test_every_refusal_and_no_pass_is_told_by_a_failing_verdict(policy):
    story, checks = Story(id="1", title="Pay"), {"old": Check(run="false")}
    facts = [(Results(), fact) for fact in (WORK, GREEN, RED_AS_BEFORE, PROVEN, EDITED_A_TEST, DISPUTED)]
    reviews = (Results(), VOID, OBJECTED_BEFORE, APPROVED, EXCUSED, UNMET_BUT_EXCUSED)
    for parts in itertools.product(*facts, reviews):
        results = sum(parts, Results())
        decision = decide(results, policy)
        verdicts = list(closing_verdicts(decision, results, story, checks, "landing"))
        assert decision.passes == all(verdict.ok for verdict in verdicts), results


def test_work_that_changed_under_the_checks_does_not_pass():
    assert decide(WORK + GREEN + PROVEN + Results(rewritten=("a.py",)), AUTO).refusal == "failed"


def test_no_stage_can_change_what_another_found():
    with pytest.raises(dataclasses.FrozenInstanceError):
        GREEN.own_checks_failed_before = True
    assert not (GREEN + RED + GREEN).verdicts[1].ok
