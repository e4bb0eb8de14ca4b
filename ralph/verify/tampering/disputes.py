"""What becomes of changes to the tests and their machinery: allowed by the reviewer, or put back."""

from collections.abc import Iterator

from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.verify.tampering.check_files import CheckFiles
from ralph.verify.tampering.weakened_checks import signs
from ralph.verify.verification import Verification

_ADVICE = "Make the code satisfy the tests and checks as they are."
_IF_NEEDED = "If the story cannot be done without changing them, reply that you are blocked."
_ONCE_GREEN = "If the criteria demand the change, make it again: a reviewer rules on it once the checks pass."


def settle(verification: Verification) -> Verdict:
    if not (verification.review and verification.review.test_changes_justified):
        return _refuse(verification, _IF_NEEDED)
    summaries = _summaries(verification)
    verification.changed_tests |= {path for dispute in verification.disputes for path in dispute.paths}
    verification.flags += [f"Allowed by the reviewer: {summary}" for summary in summaries]
    summary = "the reviewer finds that the criteria demand the changes"
    return Verdict(name="old tests", stage="cross-run", ok=True, summary=summary, warnings=summaries)


def behind_a_failure(verification: Verification) -> Iterator[Verdict]:
    """The checks failed, so no review will come. But the next agent must not inherit a deleted test."""
    verification.disputes += [
        dispute for dispute in signs(verification, CheckFiles(verification)) if dispute.paths
    ]
    if verification.disputes:
        yield _refuse(
            verification, _IF_NEEDED if verification.job.config.review.when == "never" else _ONCE_GREEN
        )


def _refuse(verification: Verification, way_out: str) -> Verdict:
    names = sorted({path for dispute in verification.disputes for path in dispute.paths})
    verification.put_back(names, "changes to what judges the work")
    first, *others = summaries = _summaries(verification)
    advice = f"Put back: {listed(names) or 'nothing'}. {_ADVICE} {way_out}"
    evidence = next((dispute.detail for dispute in verification.disputes if dispute.detail), "")
    detail = "\n".join([*others, advice, evidence]).strip()
    return Verdict(
        name="old tests", stage="guard", ok=False, summary=first, detail=detail, failures=summaries
    )


def _summaries(verification: Verification) -> list[str]:
    return list(dict.fromkeys(dispute.summary for dispute in verification.disputes))
