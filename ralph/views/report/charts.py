"""The report's two charts, as percentages for CSS to draw."""

from typing import NamedTuple

from ralph.model.state import AttemptRecord, StoryRecord
from ralph.model.text import duration
from ralph.views import wording

_MOST_COSTS = 20


class Bar(NamedTuple):
    left: float
    width: float
    kind: str
    label: str


class Lane(NamedTuple):
    record: StoryRecord
    bars: list[Bar]
    figure: str


def seconds(attempt: AttemptRecord) -> float:
    return max(0, attempt.finished.time - attempt.started.time) if attempt.finished else 0


def timeline(records: list[StoryRecord]) -> list[Lane]:
    """Each story's attempts. The runs lie end to end, without the hours or days between them."""
    runs: dict[str, list[AttemptRecord]] = {}
    for attempt in sorted((a for record in records for a in record.attempts), key=lambda a: a.started.time):
        runs.setdefault(attempt.started.run, []).append(attempt)
    origins, total = {}, 0.0
    for run, attempts in runs.items():
        origins[run] = attempts[0].started.time - total
        total = max(attempt.started.time + seconds(attempt) for attempt in attempts) - origins[run]
    scale = 100 / (total or 1)

    def bar(record: StoryRecord, number: int, attempt: AttemptRecord) -> Bar:
        began, result = attempt.started.time, wording.result(record, attempt)
        label = f"Attempt {number} {result}: {wording.date(began)}, {duration(seconds(attempt))}"
        return Bar((began - origins[attempt.started.run]) * scale, seconds(attempt) * scale, result, label)

    return [
        Lane(
            record,
            [bar(record, number, attempt) for number, attempt in enumerate(record.attempts, 1)],
            duration(sum(map(seconds, record.attempts))),
        )
        for record in sorted((r for r in records if r.attempts), key=lambda r: r.attempts[0].started.time)
    ]


def costs(records: list[StoryRecord]) -> list[Lane]:
    """The dearest stories: in dollars, or in tokens if no dollars are known."""
    in_dollars = any(record.usage.cost_usd is not None for record in records)
    spent = [(record.usage.cost_usd if in_dollars else record.usage.tokens, record) for record in records]
    known = sorted(((cost, record) for cost, record in spent if cost is not None), key=lambda pair: -pair[0])
    return [
        Lane(
            record,
            [Bar(0, 100 * cost / (known[0][0] or 1), "cost", ", ".join(wording.spending(record.usage)))],
            wording.dollars(cost) if in_dollars else wording.amount(cost),
        )
        for cost, record in known[:_MOST_COSTS]
    ]
