"""Events as lines of text: all of them for a pipe, and the lasting ones above the live view."""

from typing import NamedTuple

from ralph.model import events as ev
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import duration, one_line, plain
from ralph.model.verdict import Verdict
from ralph.project.status import changed_nothing
from ralph.views import wording
from ralph.views.wording import Tone

_PHASES = {
    "base": "on the base, ",
    "attempt": "",
    "landing": "on landing, ",
    "final": "on the final commit, ",
}
_CONDITIONS = {"until": "--until", "judge": "--judge"}


class Line(NamedTuple):
    """`lasting` lines stay on the screen when the live view has moved on."""

    tone: Tone
    text: str
    lasting: bool = True
    command: str = ""
    """What the text ends with, if that is a command to copy."""


def describe(event: ev.Event, state: RunState) -> list[Line]:
    """Free of terminal escapes. A line's text may run over several lines."""
    story = f"{'step ' * state.is_loop}{event.story} " if event.story else ""
    if isinstance(event, ev.Judged) and event.story and event.verdict.earlier_story == event.story:
        story = ""  # the verdict's name begins with it
    if state.is_loop and isinstance(event, (ev.AttemptStarted, ev.AttemptFinished)):
        story = ""  # iterations are counted over the whole loop
    return [line._replace(text=plain(story + line.text).rstrip()) for line in _lines(event, state)]


def _lines(event: ev.Event, state: RunState) -> list[Line]:
    record = state.stories.get(event.story or "")
    title = wording.title(record) if record else ""
    attempt = "iteration" if state.is_loop else "attempt"
    match event:
        case ev.RunStarted():
            return _opening(event, state)
        case ev.StoryAdded() if not state.is_loop:
            return [Line("quiet", f"added: {one_line(event.info.title)}")]
        case ev.NoteAdded():
            return [Line("quiet", f"note: {event.text}" if event.text else "notes cleared")]
        case ev.Notice():
            return [
                Line(
                    "warn" if event.level == "warning" else "quiet",
                    event.message,
                    command=plain(event.command or ""),
                )
            ]
        case ev.AttemptStarted():
            what = f"step {event.story}" if state.is_loop else title
            return [Line("busy", f"{attempt} {event.attempt}: {what}", lasting=False)]
        case ev.AgentFinished():
            facts = ", ".join([duration(event.seconds), *wording.spending(event.usage)])
            denied = [Line("warn", f"the agent was denied: {one_line(what)}") for what in event.denied[:8]]
            return [Line("quiet", f"{event.agent} ({event.role}) ended: {facts}", lasting=False), *denied]
        case ev.Waiting():
            wait = duration(max(0, event.until - event.time))
            return [Line("warn", f"waiting {wait}, until {wording.clock(event.until)}: {event.reason}")]
        case ev.Judged(phase="final") if event.verdict.kind in _CONDITIONS:
            return [_condition(event.verdict)]
        case ev.Judged(verdict=Verdict(stage="review", ok=True)) if record and _is_failing(record):
            return [Line("quiet", f"review: {event.verdict.summary}, but the attempt fails", lasting=False)]
        case ev.Judged(verdict=Verdict(stage="agent")) if record and _is_first(record, event.verdict):
            return []  # the attempt's end says the same
        case ev.Judged():
            return _judged(event.verdict, event.phase)
        case ev.AttemptFinished(result="failed"):
            return [Line("bad", f"{attempt} {event.attempt} failed: {event.reason}")]
        case ev.AttemptFinished(result="conflict" | "interrupted" | "lost"):
            return [Line("warn", f"{attempt} {event.attempt} {event.result}: {event.reason}".rstrip(": "))]
        case ev.StoryLanded() if record and changed_nothing(record):
            return [Line("quiet", "changed nothing, so there is no commit")]
        case ev.StoryLanded():
            how = f"landed as {event.commit[:7]} ({wording.evidence(event.evidence)})"
            landed = Line("good", f"{how}: {title}" if title else how)
            return [landed, *(Line("warn", warning) for warning in event.warnings)]
        case ev.StoryParked():
            return [Line("quiet", f"work parked at {event.ref}")]
        case ev.StoryBlocked() if record and event.reason == _last_reason(record):
            return [Line("bad", "is blocked, and needs a person")]
        case ev.StoryBlocked():
            return [Line("bad", f"blocked: {event.reason}")]
        case ev.StorySkipped():
            return [Line("quiet", "skipped for this run")]
        case ev.StoryReopened():
            return [Line("warn", f"reopened: {event.reason}")]
    return []


def _opening(event: ev.RunStarted, state: RunState) -> list[Line]:
    jobs = f", {event.jobs} at once" if event.jobs > 1 else ""
    heading = f"{one_line(event.title)} on {event.branch} with {event.agent}{jobs}: {wording.tally(state)}"
    origin = "detected" if event.detected else "configured"
    checks = [Line("quiet", f"check {name} ({origin}): {command}") for name, command in event.checks.items()]
    return [Line("busy", heading, lasting=False), *(checks or [Line("quiet", "no project checks yet")])]


def _is_failing(record: StoryRecord) -> bool:
    return bool(record.attempts) and not all(verdict.ok for verdict in record.attempts[-1].verdicts)


def _is_first(record: StoryRecord, verdict: Verdict) -> bool:
    return bool(record.attempts) and record.attempts[-1].verdicts == [verdict]


def _last_reason(record: StoryRecord) -> str:
    finished = record.attempts[-1].finished if record.attempts else None
    return finished.reason if finished else ""


def _condition(verdict: Verdict) -> Line:
    flag = _CONDITIONS[str(verdict.kind)]
    if verdict.ok:
        return Line("good", f"{flag} holds")
    return Line("quiet", f"{flag} does not hold yet: {verdict.summary}")


def _judged(verdict: Verdict, phase: ev.Phase) -> list[Line]:
    took = f" in {duration(verdict.seconds)}" if verdict.seconds is not None else ""
    text = f"{_PHASES[phase]}{one_line(verdict.name)} {'passed' if verdict.ok else 'failed'}{took}"
    if not verdict.ok and verdict.summary:
        is_sentence = verdict.stage in ("guard", "agent", "person") or verdict.kind == "no-review"
        text = _PHASES[phase] + verdict.summary if is_sentence else f"{text}: {verdict.summary}"
    # A story's own checks are meant to fail on the base.
    tone: Tone = "good" if verdict.ok else "quiet" if phase == "base" else "bad"
    warnings = [] if phase == "base" else verdict.warnings[:8]
    return [
        Line(tone, text, lasting=phase == "final" and not verdict.ok),
        *(Line("warn", f"{one_line(verdict.name)}: {warning}") for warning in warnings),
    ]
