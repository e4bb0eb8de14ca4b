"""The report's two charts, as percentages for CSS to draw."""

from collections import defaultdict
from typing import NamedTuple

from ralph.model.state import AttemptRecord, StoryRecord
from ralph.model.text import duration
from ralph.views import wording

MOST_COSTS = 20


class Bar(NamedTuple):
    """`left` and `width` are percentages of the lane. `kind` is its CSS class, and `label` its tooltip."""

    left: float
    width: float
    kind: str
    label: str


class Lane(NamedTuple):
    """One story's row in a chart. `figure` is the total that stands at its end."""

    record: StoryRecord
    bars: list[Bar]
    figure: str


def timeline(records: list[StoryRecord]) -> list[Lane]:
    """Each story's attempts. The runs lie end to end, without the hours or days between them."""
    origins, total_seconds = _runs_end_to_end(records)
    percent_a_second = 100 / (total_seconds or 1)
    attempted = [record for record in records if record.attempts]
    attempted.sort(key=lambda record: record.attempts[0].started.time)
    lanes = []
    for record in attempted:
        bars = []
        for number, attempt in enumerate(record.attempts, 1):
            began = attempt.started.time
            seconds = _seconds(attempt)
            result = wording.result(record, attempt)
            offset = began - origins[attempt.started.run]
            label = f"Attempt {number} {result}: {wording.date(began)}, {duration(seconds)}"
            bars.append(Bar(offset * percent_a_second, seconds * percent_a_second, result, label))
        took = sum(_seconds(attempt) for attempt in record.attempts)
        lanes.append(Lane(record, bars, duration(took)))
    return lanes


def _runs_end_to_end(records: list[StoryRecord]) -> tuple[dict[str, float], float]:
    """For each run, the time that stands for the chart's left edge; and the seconds that the chart spans."""
    all_attempts = []
    for record in records:
        all_attempts += record.attempts
    attempts_by_run = defaultdict(list)
    for attempt in sorted(all_attempts, key=lambda attempt: attempt.started.time):
        attempts_by_run[attempt.started.run].append(attempt)

    origins = {}
    total_seconds = 0.0
    for run, attempts in attempts_by_run.items():
        origins[run] = attempts[0].started.time - total_seconds
        end = max(attempt.started.time + _seconds(attempt) for attempt in attempts)
        total_seconds = end - origins[run]
    return origins, total_seconds


def _seconds(attempt: AttemptRecord) -> float:
    if attempt.finished is None:
        return 0
    return max(0, attempt.finished.time - attempt.started.time)


def costs(records: list[StoryRecord]) -> list[Lane]:
    """The dearest stories: in dollars, or in tokens if no dollars are known."""
    in_dollars = any(record.usage.cost_usd is not None for record in records)
    spell = wording.dollars if in_dollars else wording.amount
    known = []
    for record in records:
        cost = record.usage.cost_usd if in_dollars else record.usage.tokens
        if cost is not None:
            known.append((cost, record))
    known.sort(key=lambda pair: pair[0], reverse=True)

    highest = max((cost for cost, _ in known), default=0)
    lanes = []
    for cost, record in known[:MOST_COSTS]:
        label = ", ".join(wording.spending(record.usage))
        bar = Bar(0, 100 * cost / (highest or 1), "cost", label)
        lanes.append(Lane(record, [bar], spell(cost)))
    return lanes
