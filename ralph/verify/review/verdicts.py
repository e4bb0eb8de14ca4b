"""A review in words, for the log and for the next agent."""

from collections import Counter

from ralph.model.objections import Objection
from ralph.model.review import Review
from ralph.model.story import Task
from ralph.model.text import clip_together, count, one_line
from ralph.model.verdict import Verdict
from ralph.verify.checks.diagnostics import normalize

_DETAIL_BYTES = 5000
_EVIDENCE_WORDS = {"shown": "shown", "holds": "holding", "read": "only read"}


def review_verdict(task: Task, review: Review) -> Verdict:
    objections = review.objections.open
    reasons = [_reason(task, objection) for objection in objections]
    details = [
        f"Objection {objection.number}. {reason}\n{review.failures.get(objection.number, '')}".strip()
        for objection, reason in zip(objections, reasons, strict=True)
    ]
    if not reasons:
        summary = _approval(task, review)
    elif len(reasons) == 1:
        summary = one_line(reasons[0])
    else:
        summary = f"{one_line(reasons[0])} (and {len(reasons) - 1} more)"
    return Verdict(
        name="review",
        stage="review",
        ok=review.approves,
        summary=summary,
        detail="\n".join(clip_together(details, _DETAIL_BYTES, at_least=100)),
        failures=[normalize(one_line(reason)) for reason in reasons[:20]],
        rulings=review.rulings,
        files=review.files,
        walkthroughs=review.walkthroughs,
    )


def _reason(task: Task, objection: Objection) -> str:
    criteria = task.criteria_to_review
    if objection.criterion not in criteria:
        return f"Problem: {objection.reason}"
    index = criteria.index(objection.criterion) + 1
    return f"Criterion {index} ({one_line(objection.criterion, 70)}) is not met: {objection.reason}"


def _approval(task: Task, review: Review) -> str:
    met = f"{count(len(task.criteria_to_review), 'criterion', 'criteria')} met"
    counts = Counter(str(criterion.evidence) for criterion in review.criteria)
    parts = [f"{counts[evidence]} {word}" for evidence, word in _EVIDENCE_WORDS.items() if counts[evidence]]
    return f"{met}: {', '.join(parts)}" if parts else met


def no_review(summary: str, *, ok: bool = False) -> Verdict:
    """It is `ok` where the work needs none."""
    return Verdict(name="no review", kind="no-review", stage="review", ok=ok, summary=summary)
