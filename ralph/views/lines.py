"""Events as lines of text: all of them for a pipe, and the lasting ones above the live view."""

from typing import NamedTuple

from ralph.model import events as ev
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import duration, one_line, plain
from ralph.model.verdict import Verdict
from ralph.project.status import attention, audits, changed_nothing
from ralph.views import wording
from ralph.views.wording import Tone

_PHASES = {
    "base": "on the base, ",
    "attempt": "",
    "landing": "on landing, ",
    "final": "on the final commit, ",
}
_LOOP_CONDITIONS = {"until": "--until", "judge": "--judge"}
_MOST_WARNINGS = 8


class Line(NamedTuple):
    tone: Tone
    text: str
    lasting: bool = True
    """Whether it stays on the screen when the live view has moved on."""
    command: str = ""
    """What the text ends with, if that is a command to copy."""


def describe(event: ev.Event, state: RunState) -> list[Line]:
    """What to say of the event, free of terminal escapes. A line's text may hold line breaks."""
    subject = _subject(event, state)
    return [line._replace(text=plain(subject + line.text).rstrip()) for line in _lines(event, state)]


def _subject(event: ev.Event, state: RunState) -> str:
    """What each of the event's lines begins with, such as "US-001 "."""
    if not event.story:
        return ""
    if isinstance(event, ev.Judged) and event.verdict.earlier_story == event.story:
        return ""  # the verdict's name begins with it
    if not state.is_loop:
        return f"{event.story} "
    if isinstance(event, (ev.AttemptStarted, ev.AttemptFinished)):
        return ""  # iterations are counted over the whole loop
    return f"step {event.story} "


def _lines(event: ev.Event, state: RunState) -> list[Line]:
    record = state.stories.get(event.story or "")
    attempt = "iteration" if state.is_loop else "attempt"
    match event:
        case ev.RunStarted():
            return _run_started(event, state)
        case ev.StoryAdded() if not state.is_loop:
            return [Line("quiet", f"added: {one_line(event.info.title)}")]
        case ev.NoteAdded(text=""):
            return [Line("quiet", "notes cleared")]
        case ev.NoteAdded():
            return [Line("quiet", f"note: {event.text}")]
        case ev.Notice():
            tone: Tone = "warn" if event.level == "warning" else "quiet"
            return [Line(tone, event.message, command=plain(event.command or ""))]
        case ev.AttemptStarted() if state.is_loop:
            return [Line("busy", f"iteration {event.attempt}: step {event.story}", lasting=False)]
        case ev.AttemptStarted():
            return [Line("busy", f"attempt {event.attempt}: {_title(record)}", lasting=False)]
        case ev.AgentFinished():
            return _agent_finished(event)
        case ev.Waiting():
            wait = duration(max(0, event.until - event.time))
            return [Line("warn", f"waiting {wait}, until {wording.clock(event.until)}: {event.reason}")]
        case ev.Judged():
            return _judged(event, record)
        case ev.AttemptFinished(result="failed"):
            return [Line("bad", f"{attempt} {event.attempt} failed: {event.reason}")]
        case ev.AttemptFinished(result="conflict" | "interrupted" | "lost"):
            return [Line("warn", f"{attempt} {event.attempt} {event.result}: {event.reason}".rstrip(": "))]
        case ev.StoryLanded():
            return _landed(event, record)
        case ev.EvidenceChanged():
            weakened = [each for each in event.findings.criteria if each.index in event.weakened]
            return [Line("warn", attention.only_read(criterion)) for criterion in weakened]
        case ev.StoryParked():
            return [Line("quiet", f"work parked at {event.ref}")]
        case ev.StoryBlocked() if record and event.reason == _last_reason(record):
            return [Line("bad", "is blocked, and needs a person")]  # the attempt's end has given the reason
        case ev.StoryBlocked():
            return [Line("bad", f"blocked: {event.reason}")]
        case ev.Audited():
            return _audited(event)
        case ev.StorySkipped() if record and audits.is_withdrawn(record):
            return [Line("warn", "is dropped: its reviewer has withdrawn the finding")]
        case ev.StorySkipped():
            return [Line("quiet", "skipped for this run")]
        case ev.StoryReopened():
            return [Line("warn", f"reopened: {event.reason}")]
    return []


def _audited(event: ev.Audited) -> list[Line]:
    if event.recalled:
        return []
    if event.postponed:
        return [Line("warn", "the audit is left for the next run")]
    if event.problem:
        return [Line("warn", f"the audit gave no result: {event.problem}")]
    if not event.findings:
        return [Line("good", "the audit found no fault")]
    return [
        Line("bad" if finding.is_demonstrated else "warn", f"the audit found: {finding.title}")
        for finding in event.findings
    ]


def _title(record: StoryRecord | None) -> str:
    return wording.title(record) if record else ""


def _last_reason(record: StoryRecord) -> str:
    if record.attempts and record.attempts[-1].finished:
        return record.attempts[-1].finished.reason
    return ""


def _run_started(event: ev.RunStarted, state: RunState) -> list[Line]:
    heading = f"{one_line(event.title)} on {event.branch} with {event.agent}"
    if event.jobs > 1:
        heading += f", {event.jobs} at once"
    lines = [Line("busy", f"{heading}: {wording.tally(state)}", lasting=False)]
    origin = "detected" if event.detected else "configured"
    for name, command in event.checks.items():
        lines.append(Line("quiet", f"check {name} ({origin}): {command}"))
    if not event.checks:
        lines.append(Line("quiet", "no project checks yet"))
    return lines


def _agent_finished(event: ev.AgentFinished) -> list[Line]:
    facts = ", ".join([duration(event.seconds), *wording.spending(event.usage)])
    return [Line("quiet", f"{event.agent} ({event.role}) ended: {facts}", lasting=False)]


def _landed(event: ev.StoryLanded, record: StoryRecord | None) -> list[Line]:
    if record and changed_nothing(record):
        return [Line("quiet", "changed nothing, so there is no commit")]
    text = f"landed as {event.commit[:7]} ({wording.evidence(event.evidence)})"
    if title := _title(record):
        text += f": {title}"
    # What may be true of every story is left to the summary, which says it once.
    points = attention.points(record) if record else []
    warnings = [Line("warn", point.text) for point in points if not point.weakness]
    return [Line("good", text), *warnings]


def _judged(event: ev.Judged, record: StoryRecord | None) -> list[Line]:
    verdict = event.verdict
    if event.phase == "final" and verdict.kind in _LOOP_CONDITIONS:
        return [_loop_condition(verdict)]

    of_the_attempt = record.attempts[-1].verdicts if record and record.attempts else []
    attempt_fails = any(not each.ok for each in of_the_attempt)
    if verdict.stage == "review" and verdict.ok and attempt_fails:
        return [Line("quiet", f"review: {verdict.summary}, but the attempt fails", lasting=False)]
    if verdict.stage == "agent" and of_the_attempt == [verdict]:
        return []  # the attempt's end says the same

    text = _PHASES[event.phase] + _verdict_text(verdict)
    tone = wording.tone_of(verdict.ok)
    if event.phase == "base":
        # A story's own checks are meant to fail on the base, so that is no cause for alarm.
        return [Line(tone if verdict.ok else "quiet", text, lasting=False)]
    if verdict.ok and verdict.kind == "no-review":
        tone = "warn"
    lines = [Line(tone, text, lasting=event.phase == "final" and not verdict.ok)]
    for warning in verdict.warnings[:_MOST_WARNINGS]:
        lines.append(Line("warn", f"{one_line(verdict.name)}: {warning}"))
    return lines


def _loop_condition(verdict: Verdict) -> Line:
    flag = _LOOP_CONDITIONS[str(verdict.kind)]
    if verdict.ok:
        return Line("good", f"{flag} holds")
    return Line("quiet", f"{flag} does not hold yet: {verdict.summary}")


def _verdict_text(verdict: Verdict) -> str:
    """Such as "test passed in 1.2s", or "test failed in 0.8s: 2 tests failed"."""
    name = one_line(verdict.name)
    took = ""
    if verdict.seconds is not None:
        took = f" in {duration(verdict.seconds)}"
    if verdict.kind == "tolerated":
        return f"{name} ran{took}: {verdict.summary}"
    if verdict.kind == "no-review":
        return verdict.summary
    if verdict.ok and verdict.stage in ("cross-run", "review") and verdict.summary:
        return f"{name}{took}: {verdict.summary}"  # they may pass, and yet show nothing
    if verdict.ok:
        return f"{name} passed{took}"
    if not verdict.summary:
        return f"{name} failed{took}"
    if verdict.stage in ("guard", "agent", "person"):
        return verdict.summary
    return f"{name} failed{took}: {verdict.summary}"
