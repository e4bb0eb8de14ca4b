"""Where a feature stands, in the terminal: at the end of a run, and for `ralph status`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text

from ralph.model.state import RunState, StoryRecord
from ralph.model.text import count, duration, listed, one_line, plain
from ralph.project.status import (
    Overview,
    attention,
    changed_nothing,
    count_criteria,
    hand_over,
    is_overcome,
    lasting_notices,
)
from ralph.project.status.audits import audit_in_short
from ralph.views import wording
from ralph.views.console import show
from ralph.views.output import Output
from ralph.views.rows import COMMAND_STYLE, STYLES, criterion_lines, labelled, marked, story_rows
from ralph.views.wording import Tone

Paragraph = list[Text]

# The summary of a run should fit a screen. `ralph status` shows everything.
_MOST_ROWS = 15
_MOST_CRITERIA = 30
_MOST_WARNINGS = 8
_MOST_HAND_OVERS = 5


def print_summary(state: RunState, report: Path | None) -> None:
    records = list(state.stories.values())
    has_room = len(records) <= _MOST_ROWS and _has_few_criteria(records)
    stories = _stories(records, with_criteria=has_room) if len(records) <= _MOST_ROWS else _totals(records)
    if not has_room and any(record.has_ruling for record in records):
        stories.append(marked("quiet", "For each criterion and what shows it, see `ralph status`", "dim"))
    closing = _outcome(state, outdated=False) + _spending(state, "This run")
    if report:
        closing.append(labelled("Report", str(report), COMMAND_STYLE))
    text = _joined(
        stories,
        _attention(state, _MOST_CRITERIA if has_room else _MOST_WARNINGS),
        _notices(state, _MOST_WARNINGS),
        _parked_work(state),
        *_hand_overs(state, _MOST_HAND_OVERS),
        closing,
    )
    show(Text("\n") + text)


def print_status(overview: Overview) -> None:
    """Many criteria come ahead of the stories, so that the last screen has the overview."""
    state = overview.state
    records = list(state.stories.values())
    are_few = _has_few_criteria(records)
    text = _joined(
        [_heading(overview)],
        [] if are_few else _criteria_by_story(records),
        _stories(records, with_criteria=are_few),
        _attention(state),
        _notices(state),
        _parked_work(state),
        *_hand_overs(state),
        _outcome(state, overview.outdated)
        + _since_verified(overview)
        + _spending(state, "Latest run")
        + _now_or_next(overview),
    )
    show(text)


def _joined(*paragraphs: Paragraph) -> Text:
    """With a blank line between the paragraphs. Empty ones are left out."""
    return Text("\n\n").join(Text("\n").join(lines) for lines in paragraphs if lines)


def _heading(overview: Overview) -> Text:
    branch = ""
    if overview.state.started:
        branch = overview.state.started.branch
    elif overview.prd and overview.prd.branch_name:
        branch = overview.prd.branch_name
    return Text.assemble((one_line(overview.title), "bold"), (f"  {one_line(branch)}".rstrip(), "dim"))


def _has_few_criteria(records: list[StoryRecord]) -> bool:
    return sum(len(record.criteria) for record in records if record.has_ruling) <= _MOST_CRITERIA


def _stories(records: list[StoryRecord], *, with_criteria: bool) -> Paragraph:
    """The criteria of a story that has no ruling would each say the same, so they are not listed."""
    width, lines = Output().width, []
    for record, row in zip(records, story_rows(records, width), strict=True):
        lines.append(row)
        if with_criteria and record.has_ruling:
            lines += _criteria_of(record, width)
    return lines


def _criteria_by_story(records: list[StoryRecord]) -> Paragraph:
    width, lines = Output().width, []
    for record in records:
        if record.has_ruling:
            lines.append(Text.assemble((wording.name(record), "dim"), "  ", (wording.title(record), "bold")))
            lines += _criteria_of(record, width)
    return lines


def _criteria_of(record: StoryRecord, width: int) -> Iterable[Text]:
    if record.superseded_by:
        return [Text(f"    superseded by {one_line(record.superseded_by)}", "dim")]
    return criterion_lines(record.criteria, width)


def _totals(records: list[StoryRecord]) -> Paragraph:
    """In place of a line for each of many stories: a line for each kind of evidence, and each other state."""
    passed = [record for record in records if record.state == "passed" and not changed_nothing(record)]
    by_evidence = Counter(tuple(record.evidence) for record in passed)
    lines = []
    for labels, number in by_evidence.most_common():
        tone: Tone = "good" if labels else "warn"
        lines.append(marked(tone, f"{count(number, 'story', 'stories')}: {wording.evidence(labels)}"))
    for state in ("blocked", "skipped", "open"):
        ids = [record.info.id for record in records if record.state == state]
        if ids:
            lines.append(marked(wording.TONES[state], f"{len(ids):,} {state}: {listed(ids)}"))
    return lines


def _attention(state: RunState, most: int | None = None) -> Paragraph:
    entries = attention.of_feature(state)
    if not entries:
        return []
    lines = [Text("Needs your attention", "bold")]
    for text, id in entries[:most]:
        lines.append(marked("warn", f"{wording.name(state.stories[id])}: {text}" if id else text))
    return lines + _more(len(entries) - len(entries[:most]))


def _notices(state: RunState, most: int | None = None) -> Paragraph:
    """With `most`, those that a later attempt has overcome are only counted."""
    notices = lasting_notices(state)
    shown = [notice for notice in notices if most is None or not is_overcome(state, notice)][:most]
    lines = []
    for notice in shown:
        record = state.stories.get(notice.story or "")
        text = notice.message.removesuffix(notice.command or "").strip()
        lines.append(marked("warn", f"{wording.name(record)}: {text}" if record else text))
        if notice.command:
            lines.append(labelled("", notice.command, COMMAND_STYLE))
    if len(shown) < len(notices):
        rest = count(len(notices) - len(shown), "more notice" if shown else "notice")
        lines.append(marked("quiet", f"{rest} of what was put back: see `ralph status`", "dim"))
    return lines


def _parked_work(state: RunState) -> Paragraph:
    """That of a blocked story is left to its hand-over."""
    lines = []
    for record in state.stories.values():
        if record.parked and record.state in ("open", "skipped"):
            text = f"{wording.name(record)}: unfinished work is parked at {record.parked.ref}"
            lines.append(marked("quiet", text))
    return lines


def _hand_overs(state: RunState, most: int | None = None) -> list[Paragraph]:
    blocked = [record for record in state.stories.values() if record.state == "blocked"]
    paragraphs = [_hand_over(state, record) for record in blocked[:most]]
    return [*paragraphs, _more(len(blocked) - len(paragraphs))]


def _more(number: int) -> Paragraph:
    if number == 0:
        return []
    return [marked("quiet", f"and {number:,} more: see `ralph status`", "dim")]


def _hand_over(state: RunState, record: StoryRecord) -> Paragraph:
    handover = hand_over(state, record)
    if handover is None:
        return []
    heading = f"{wording.name(record)} is blocked"
    if title := wording.title(record):
        heading += f": {title}"
    lines = [marked("bad", heading, "bold"), labelled("Reason", handover.reason)]
    if failure := wording.further_failure(handover):
        lines.append(labelled("Last failure", failure))
    if handover.last_words and handover.last_words not in handover.reason:
        lines.append(labelled("Agent said", handover.last_words))
    if denied := _denied_commands(record):
        lines.append(labelled("Denied", listed(denied)))
    for purpose, command in handover.commands.items():
        lines.append(labelled(wording.PURPOSES[purpose], command, COMMAND_STYLE))
    return lines


def _denied_commands(record: StoryRecord) -> list[str]:
    """What the agent's CLI refused to run in any attempt, each command once."""
    commands = []
    for attempt in record.attempts:
        commands += attempt.denied
    return [one_line(command) for command in dict.fromkeys(commands)]


def _outcome(state: RunState, outdated: bool) -> Paragraph:
    tone, headline = wording.outcome(state, outdated)
    style = "bold" if tone == "quiet" else f"bold {STYLES[tone]}"
    lines = [marked(tone, f"{headline}: {wording.tally(state)}", style)]
    if criteria := count_criteria(state.stories.values()):
        lines.append(Text(f"  {criteria}"))
    if audit := audit_in_short(state):
        lines.append(Text(f"  {audit}"))
    if state.finished and state.finished.detail and not outdated:
        why = plain(wording.ending(state)).strip()
        lines.append(Text("  " + why.replace("\n", "\n  ")))
    return lines


def _since_verified(overview: Overview) -> Paragraph:
    moved = wording.since_verified(overview)
    return [marked("warn", moved)] if moved else []


def _spending(state: RunState, label: str) -> Paragraph:
    """What the latest run took, and what all runs together spent if that is more."""
    if state.started is None:
        return []
    took = duration(max(0, state.updated - state.started.time))
    this_run = wording.spending(state.run_usage)
    all_runs = wording.spending(state.usage)
    lines = [labelled(label, " · ".join([took, count(state.iterations, "iteration"), *this_run]))]
    if all_runs != this_run:
        lines.append(labelled("All runs", " · ".join(all_runs)))
    return lines


def _now_or_next(overview: Overview) -> Paragraph:
    if overview.running:
        now = [labelled("Now", text) for text in wording.in_hand(overview.state)]
        return [*now, labelled("Follow it", "ralph status --watch", COMMAND_STYLE)]
    if overview.next:
        title = one_line(overview.state.stories[overview.next].info.title)
        return [labelled("Next", f"{overview.next} {title}")]
    return []
