"""Puts a decision into words: verdicts for the next agent and the log."""

from collections.abc import Iterator, Mapping, Sequence

from ralph.model.config import Check
from ralph.model.events import Phase
from ralph.model.story import Task
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.verify.checks import rules
from ralph.verify.decide import Decision
from ralph.verify.guards.rejection import rejection
from ralph.verify.review.verdicts import no_review, review_verdict
from ralph.verify.stage_results import Dispute, Results

_ADVICE = "Make the code satisfy the tests and checks as they are."
_IF_NEEDED = "If the story cannot be done without changing them, reply that you are blocked."
_ONCE_GREEN = "If the criteria demand the change, make it again: a reviewer rules on it once the checks pass."


def closing_verdicts(
    decision: Decision, results: Results, task: Task, checks: Mapping[str, Check], phase: Phase
) -> Iterator[Verdict]:
    """What remains to be said after the stages' own verdicts."""
    if decision.refusal == "failed":
        return
    if decision.refusal == "known-failures":
        for name in results.known_failures:
            result = results.check_results[name]
            problem = (
                f"{rules.fault(result)}. Only a story that its own, fixed checks prove may leave that so"
            )
            yield rules.check_verdict(name, checks[name], result, problem)
        return

    if results.void_review:
        yield no_review(f"the review is void: {results.void_review}", ok=decision.passes)
    elif decision.refusal == "unreviewed" and phase == "landing" and not results.disputes:
        yield no_review("on the branch as it is now, its own checks no longer prove it, so it needs a review")
    if results.disputes and decision.refusal in ("unreviewed", "disputed"):
        yield disputes_refused(results.disputes, review_may_follow=False)
    elif results.disputes:
        yield _disputes_allowed(results.disputes)
    if results.review:
        yield review_verdict(task, results.review)

    if decision.refusal == "no-change":
        advice = "Nothing shows that the story is done already. Implement it, or reply that you are blocked."
        yield rejection("no change", "changed nothing", advice)
    elif decision.refusal == "unverifiable":
        advice = "No check ran a test, and review is off. Give the project or the story some checks."
        yield rejection("nothing verifies it", "has nothing to verify it", advice, "unverifiable")


def left_to_the_reviewer(decision: Decision, results: Results) -> Iterator[Verdict]:
    """Why the work does not pass by itself, where a review is still to come."""
    if decision.refusal == "disputed":
        summaries = summaries_of(results.disputes)
        advice = (
            "Only the reviewer can allow that, and only if the criteria demand it. Otherwise the attempt "
            f"fails, and this is put back: {listed(disputed_paths(results.disputes)) or 'nothing'}."
        )
        output = next((dispute.detail for dispute in results.disputes if dispute.detail), "")
        refusal = disputes_refused(results.disputes, review_may_follow=True)
        yield refusal.model_copy(update={"detail": "\n".join([*summaries[1:], advice, output]).strip()})
    elif decision.refusal == "no-change":
        advice = "That passes only if the reviewer finds that the story is done already."
        yield rejection("no change", "changed nothing", advice)


def disputed_paths(disputes: Sequence[Dispute]) -> list[str]:
    return sorted({path for dispute in disputes for path in dispute.paths})


def disputes_refused(disputes: Sequence[Dispute], *, review_may_follow: bool) -> Verdict:
    summaries = summaries_of(disputes)
    way_out = _ONCE_GREEN if review_may_follow else _IF_NEEDED
    advice = f"Put back: {listed(disputed_paths(disputes)) or 'nothing'}. {_ADVICE} {way_out}"
    output = next((dispute.detail for dispute in disputes if dispute.detail), "")
    detail = "\n".join([*summaries[1:], advice, output]).strip()
    return Verdict(
        name="old tests", stage="guard", ok=False, summary=summaries[0], detail=detail, failures=summaries
    )


def _disputes_allowed(disputes: Sequence[Dispute]) -> Verdict:
    summary = "the reviewer finds that the criteria demand the changes"
    return Verdict(
        name="old tests", stage="cross-run", ok=True, summary=summary, warnings=summaries_of(disputes)
    )


def summaries_of(disputes: Sequence[Dispute]) -> list[str]:
    return list(dict.fromkeys(dispute.summary for dispute in disputes))
