"""What becomes of changes to the tests and their machinery: allowed by the reviewer, or put back."""

from collections.abc import Iterator

from ralph.text import listed
from ralph.verdict import Verdict
from ralph.verify.machinery import Machinery
from ralph.verify.signs import signs
from ralph.verify.trial import Trial

_ADVICE = "Make the code satisfy the tests and checks as they are."
_IF_NEEDED = "If the story cannot be done without changing them, reply that you are blocked."
_ONCE_GREEN = "If the criteria demand the change, make it again: a reviewer rules on it once the checks pass."


def settle(trial: Trial) -> Verdict:
    if not (trial.review and trial.review.test_changes_justified):
        return _refuse(trial, _IF_NEEDED)
    summaries = _summaries(trial)
    trial.changed_tests |= {path for dispute in trial.disputes for path in dispute.paths}
    trial.flags += [f"Allowed by the reviewer: {summary}" for summary in summaries]
    summary = "the reviewer finds that the criteria demand the changes"
    return Verdict(name="old tests", stage="cross-run", ok=True, summary=summary, warnings=summaries)


def behind_a_failure(trial: Trial) -> Iterator[Verdict]:
    """The checks failed, so no review will come. But the next agent must not inherit a deleted test."""
    trial.disputes += [dispute for dispute in signs(trial, Machinery(trial)) if dispute.paths]
    if trial.disputes:
        yield _refuse(trial, _IF_NEEDED if trial.job.config.review.when == "never" else _ONCE_GREEN)


def _refuse(trial: Trial, way_out: str) -> Verdict:
    names = sorted({path for dispute in trial.disputes for path in dispute.paths})
    trial.put_back(names, "changes to what judges the work")
    first, *others = summaries = _summaries(trial)
    advice = f"Put back: {listed(names) or 'nothing'}. {_ADVICE} {way_out}"
    evidence = next((dispute.detail for dispute in trial.disputes if dispute.detail), "")
    detail = "\n".join([*others, advice, evidence]).strip()
    return Verdict(
        name="old tests", stage="guard", ok=False, summary=first, detail=detail, failures=summaries
    )


def _summaries(trial: Trial) -> list[str]:
    return list(dict.fromkeys(dispute.summary for dispute in trial.disputes))
