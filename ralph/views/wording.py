"""The words that all views use for the same facts."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from ralph.model.events import Judged, StageStarted
from ralph.model.state import AttemptRecord, RunState, StoryRecord
from ralph.model.text import count, one_line
from ralph.model.verdict import Usage
from ralph.project.status import HandOver, changed_nothing

Tone = Literal["good", "bad", "warn", "busy", "quiet"]

UNVERIFIED = "not verified by ralph"
MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "warn": "!", "busy": "▸", "quiet": "·"}
TONES: dict[str, Tone] = {
    "passed": "good",
    "blocked": "bad",
    "failed": "bad",
    "running": "busy",
    "skipped": "quiet",
    "open": "quiet",
}
EVIDENCE = {
    "checked": "The project's checks pass.",
    "proven": "The story's own checks, fixed before the attempt, failed before it and pass now.",
    "tested": "Tests that the agent wrote fail on the old code and pass on the new.",
    "reviewed": "A fresh, read-only agent confirmed each acceptance criterion.",
}
PURPOSES = {"see": "See the work", "take": "Take it", "retry": "Retry"}
_OUTCOMES: dict[str, tuple[Tone, str]] = {
    "done": ("good", "Done"),
    "iterations": ("warn", "Out of iterations"),
    "time": ("warn", "Out of time"),
    "cost": ("warn", "Cost limit reached"),
    "tokens": ("warn", "Token limit reached"),
    "stopped": ("warn", "Stopped"),
    "hangup": ("warn", "Interrupted"),
    "interrupted": ("warn", "Interrupted"),
    "terminated": ("warn", "Terminated"),
    "refused": ("bad", "Did not start"),
    "crashed": ("bad", "Crashed"),
}
_ROLES = {"implement": "agent", "analyze": "analyst", "review": "reviewer"}


def outcome(state: RunState, outdated: bool) -> tuple[Tone, str]:
    if not state.started:
        return "quiet", "No run yet"
    if not state.finished:
        return "busy", "Running"
    if outdated:
        return "quiet", "Ready to run"
    if state.finished.unreported:
        return "warn", f"{state.finished.reason.capitalize()} not reported"
    return _OUTCOMES.get(state.finished.reason, ("bad", "Needs a person"))


def ending(state: RunState) -> str:
    """Why the run ended, less the reasons that the hand-overs give."""
    if not state.finished:
        return ""
    return state.finished.brief or state.finished.detail


def further_failure(over: HandOver) -> str:
    """The last failure, as far as the reason has not told it."""
    first, _, rest = (over.last_failure or "").partition("\n")
    return rest if first in over.reason or first.endswith(over.reason) else over.last_failure or ""


def name(record: StoryRecord) -> str:
    return record.info.title if record.in_loop else one_line(record.info.id)


def title(record: StoryRecord, width: int = 200) -> str:
    """A loop's step has none of its own, so it goes by what its agent said."""
    if not record.in_loop:
        return one_line(record.info.title, width)
    last = record.attempts[-1].finished if record.attempts else None
    return one_line(last.summary if last else "", width)


def final_verdicts(state: RunState) -> list[Judged]:
    """Those that no landing has made stale."""
    since = state.last_landed.time if state.last_landed else 0
    return [judged for judged in state.final if judged.time >= since]


def tally(state: RunState) -> str:
    records = list(state.stories.values())
    states = Counter(record.state for record in records)
    if state.is_loop:
        idle = sum(map(changed_nothing, records))
        return f"{count(states['passed'] - idle, 'step')} landed" + f", {idle:,} changed nothing" * bool(idle)
    others = [f"{states[kind]:,} {kind}" for kind in ("blocked", "skipped") if states[kind]]
    return ", ".join([f"{states['passed']:,} of {count(states.total(), 'story', 'stories')} passed", *others])


def evidence(labels: Iterable[str]) -> str:
    return ", ".join(labels) or UNVERIFIED


def result(record: StoryRecord, attempt: AttemptRecord) -> str:
    if attempt.finished:
        return attempt.finished.result
    return "running" if record.state == "running" and attempt is record.attempts[-1] else "interrupted"


def stage(event: StageStarted) -> str:
    if event.stage == "agent":
        return _ROLES.get(event.name, event.name or "agent")
    return "waiting for your answer" if event.stage == "person" else event.name or event.stage


def in_hand(state: RunState) -> list[str]:
    """What each story in hand is at."""
    lines = []
    for record in state.stories.values():
        if record.state not in ("open", "running"):
            continue
        if record.waiting:
            lines.append(f"{name(record)} waits until {clock(record.waiting.until)}: {record.waiting.reason}")
        elif record.stage:
            lines.append(f"{name(record)} {stage(record.stage)}")
    return [one_line(line) for line in lines]


def spending(usage: Usage) -> list[str]:
    """Tokens and dollars, as far as they are known."""
    tokens = [] if usage.tokens is None else [f"{amount(usage.tokens)} tokens"]
    return tokens + ([] if usage.cost_usd is None else [dollars(usage.cost_usd)])


def amount(number: float) -> str:
    if number < 10_000:
        return f"{number:,.0f}"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:.1f}M"


def dollars(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < 0.01 else f"${cost:,.2f}"


def clock(moment: float, pattern: str = "%H:%M:%S") -> str:
    return time.strftime(pattern, time.localtime(moment))


def date(moment: float) -> str:
    return clock(moment, "%Y-%m-%d %H:%M")
