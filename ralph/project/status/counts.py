"""A feature's criteria, counted by their evidence."""

from collections import Counter
from collections.abc import Iterable

from ralph.model.criteria import Strength
from ralph.model.state import StoryRecord
from ralph.model.text import count

STRENGTHS: dict[Strength | None, str] = {
    "shown": "shown",
    "holds": "holds",
    "read": "only read",
    None: "not looked at",
}
"""What people are shown for a criterion's evidence, strongest first."""


def count_criteria(records: Iterable[StoryRecord]) -> str:
    """Such as "31 criteria: 26 shown, 3 hold, 2 only read". Empty until a story with criteria has passed."""
    passed: Counter[Strength | None] = Counter()
    still_open = superseded = 0
    for record in records:
        if record.state == "passed" and record.superseded_by:
            superseded += len(record.criteria)
        elif record.state == "passed":
            passed.update(criterion.evidence for criterion in record.criteria)
        elif record.state != "skipped":
            still_open += len(record.criteria)
    if not passed and not superseded:
        return ""
    words = dict(STRENGTHS)
    if passed["holds"] > 1:
        words["holds"] = "hold"
    parts = [f"{passed[strength]:,} {word}" for strength, word in words.items() if passed[strength]]
    if superseded:
        parts.append(f"{superseded:,} superseded")
    if still_open:
        parts.append(f"{still_open:,} still open")
    return f"{count(passed.total() + superseded + still_open, 'criterion', 'criteria')}: {', '.join(parts)}"
