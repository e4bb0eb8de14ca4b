"""The words that all views use for the same facts."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from ralph.model.criteria import Strength
from ralph.model.events import Judged, StageStarted
from ralph.model.state import AttemptRecord, RunState, StoryRecord
from ralph.model.text import count, duration, one_line
from ralph.model.verdict import UNVERIFIED, Usage
from ralph.project.status import HandOver, Overview, changed_nothing

Tone = Literal["good", "bad", "warn", "busy", "quiet"]

MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "warn": "!", "busy": "▸", "quiet": "·"}
TONES: dict[str, Tone] = {
    "passed": "good",
    "blocked": "bad",
    "failed": "bad",
    "running": "busy",
    "skipped": "quiet",
    "open": "quiet",
}
"""By a story's state, or an attempt's result."""
EVIDENCE = {
    "checked": "The project's checks pass.",
    "proven": "The story's own checks, fixed before the attempt, failed before it and pass now.",
    "tested": "Tests that the story added or changed pass now, and would notice if its work were missing.",
    "reviewed": "A fresh agent confirmed each acceptance criterion.",
}
"""What a story's labels mean."""
MEANINGS: dict[Strength | None, str] = {
    "shown": "What the criterion cites passes now, and did not before the story.",
    "holds": "What it cites passes now, and did before.",
    "read": "There is only the reviewer's word for it.",
    None: "No evidence was kept for it, as it is worded now.",
}
"""What a criterion's evidence means."""
STRENGTH_TONES: dict[Strength | None, Tone] = {"shown": "good", "holds": "good", "read": "warn", None: "warn"}
PURPOSES = {"see": "See the work", "take": "Take it", "retry": "Retry"}
"""The labels of a hand-over's commands."""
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


def tone_of(ok: bool) -> Tone:
    return "good" if ok else "bad"


def outcome(state: RunState, outdated: bool) -> tuple[Tone, str]:
    """The headline for the latest run, such as "Done" or "Out of time"."""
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


def since_verified(overview: Overview) -> str:
    """Empty unless the branch has moved on from the commit that the latest run verified."""
    if overview.unverified_tip is None or overview.state.started is None:
        return ""
    where = f"{overview.state.started.branch} has moved to {overview.unverified_tip[:7]} since"
    return f"{where}, and that is not verified. To verify it: `ralph verify`"


def further_failure(handover: HandOver) -> str:
    """The last failure, without its first line if the reason has told that already."""
    failure = handover.last_failure or ""
    first_line, _, rest = failure.partition("\n")
    if first_line in handover.reason or first_line.endswith(handover.reason):
        return rest
    return failure


def name(record: StoryRecord) -> str:
    """Such as "US-001", or in a loop "Step 1"."""
    return record.info.title if record.in_loop else one_line(record.info.id)


def title(record: StoryRecord, width: int = 200) -> str:
    """The story's title. A piece of a loop's work has none, so it goes by what its agent last said."""
    if not record.in_loop:
        return one_line(record.info.title, width)
    if record.attempts and record.attempts[-1].finished:
        return one_line(record.attempts[-1].finished.summary, width)
    return ""


def final_verdicts(state: RunState) -> list[Judged]:
    """The verdicts on the final commit, less those from before the last landing."""
    since = state.last_landed.time if state.last_landed else 0
    return [judged for judged in state.final if judged.time >= since]


def tally(state: RunState) -> str:
    """Such as "2 of 4 stories passed, 1 blocked"."""
    records = list(state.stories.values())
    if state.is_loop:
        return _loop_tally(records)
    states = Counter(record.state for record in records)
    parts = [f"{states['passed']:,} of {count(len(records), 'story', 'stories')} passed"]
    for kind in ("blocked", "skipped"):
        if states[kind]:
            parts.append(f"{states[kind]:,} {kind}")
    return ", ".join(parts)


def _loop_tally(records: list[StoryRecord]) -> str:
    passed = [record for record in records if record.state == "passed"]
    idle = [record for record in records if changed_nothing(record)]
    text = f"{count(len(passed) - len(idle), 'step')} landed"
    if idle:
        text += f", {len(idle):,} changed nothing"
    return text


def evidence(labels: Iterable[str]) -> str:
    return ", ".join(labels) or UNVERIFIED


def result(record: StoryRecord, attempt: AttemptRecord) -> str:
    """How the attempt ended. One that has no end in the journal is running, or was cut off by a crash."""
    if attempt.finished:
        return attempt.finished.result
    if record.state == "running" and attempt is record.attempts[-1]:
        return "running"
    return "interrupted"


def stage(event: StageStarted) -> str:
    """Who or what is at work, such as "reviewer" or the name of a check."""
    if event.stage == "agent":
        return _ROLES.get(event.name, event.name or "agent")
    if event.stage == "person":
        return "waiting for your answer"
    return event.name or event.stage


def stage_times(seconds: dict[str, float]) -> str:
    """Such as "agent 2m10s · checks 14s". Stages that took no time to speak of are left out."""
    return " · ".join(f"{stage} {duration(spent)}" for stage, spent in seconds.items() if spent >= 0.05)


def in_hand(state: RunState) -> list[str]:
    """A line for each story in hand, such as "US-002 reviewer"."""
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
    facts = []
    if usage.tokens is not None:
        facts.append(f"{amount(usage.tokens)} tokens")
    if usage.cost_usd is not None:
        facts.append(dollars(usage.cost_usd))
    return facts


def amount(number: float) -> str:
    """Such as "9,500", "21k" or "1.2M"."""
    if number < 10_000:
        return f"{number:,.0f}"
    if number < 999_500:  # any more would be rounded to "1000k"
        return f"{number / 1000:.0f}k"
    return f"{number / 1e6:.1f}M"


def dollars(cost: float) -> str:
    if 0 < cost < 0.01:
        return f"${cost:.4f}"
    return f"${cost:,.2f}"


def clock(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))


def date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
