"""The account of a feature: at the end of a run, and for `ralph status`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from ralph.model.state import RunState, StoryRecord
from ralph.model.text import count, duration, listed, one_line, plain
from ralph.project.status import Overview, changed_nothing, hand_over
from ralph.views import wording
from ralph.views.console import Output, show
from ralph.views.rows import STYLES, labelled, marked, story_rows

_MOST_ROWS = 15
_MOST_WARNINGS = 8
_MOST_HAND_OVERS = 5


def print_summary(state: RunState, report: Path | None) -> None:
    records = list(state.stories.values())
    stories = story_rows(records, Output().width) if len(records) <= _MOST_ROWS else _totals(records)
    closing = list(_outcome(state, "This run", outdated=False))
    closing += [labelled("Report", str(report), "cyan")] if report else []
    show(Text("\n") + _paragraphs(stories, *_attention(state, everything=False), closing))


def print_status(overview: Overview) -> None:
    state = overview.state
    branch = state.started.branch if state.started else overview.prd and overview.prd.branch_name
    heading = Text.assemble(
        (one_line(overview.title), "bold"), (f"  {one_line(branch or '')}".rstrip(), "dim")
    )
    stories = story_rows(list(state.stories.values()), Output().width)
    closing = list(_outcome(state, "Latest run", overview.outdated))
    if overview.running:
        closing += [labelled("Now", text) for text in wording.in_hand(state)]
        closing.append(labelled("Follow it", "ralph status --watch", "cyan"))
    elif overview.next:
        closing.append(
            labelled("Next", f"{overview.next} {one_line(state.stories[overview.next].info.title)}")
        )
    show(_paragraphs([heading], stories, *_attention(state, everything=True), closing))


def _paragraphs(*paragraphs: list[Text]) -> Text:
    return Text("\n\n").join(Text("\n").join(lines) for lines in paragraphs if lines)


def _totals(records: list[StoryRecord]) -> list[Text]:
    """In place of a line for each of many stories."""
    passed = [
        record.landed.evidence if record.landed else []
        for record in records
        if record.state == "passed" and not changed_nothing(record)
    ]
    lines = [
        marked(
            "good" if labels else "warn", f"{count(number, 'story', 'stories')}: {wording.evidence(labels)}"
        )
        for labels, number in Counter(map(tuple, passed)).most_common()
    ]
    for state in ("blocked", "skipped", "open"):
        if ids := [record.info.id for record in records if record.state == state]:
            lines.append(marked(wording.TONES[state], f"{len(ids):,} {state}: {listed(ids)}"))
    return lines


def _attention(state: RunState, *, everything: bool) -> Iterator[list[Text]]:
    records = state.stories.values()
    warnings = [f"{wording.name(record)}: {text}" for record in records for text in record.warnings]
    lines = [marked("warn", text) for text in (warnings if everything else warnings[:_MOST_WARNINGS])]
    yield lines + _more(len(warnings) - len(lines))
    yield [
        marked("quiet", f"{wording.name(record)}: unfinished work is parked at {record.parked.ref}")
        for record in records
        if record.parked and record.state in ("open", "skipped")
    ]
    blocked = [record for record in records if record.state == "blocked"]
    shown = blocked if everything else blocked[:_MOST_HAND_OVERS]
    for record in shown:
        yield list(_hand_over(state, record))
    yield _more(len(blocked) - len(shown))


def _more(number: int) -> list[Text]:
    return [marked("quiet", f"and {number:,} more: see `ralph status`", "dim")] if number else []


def _hand_over(state: RunState, record: StoryRecord) -> Iterator[Text]:
    if over := hand_over(state, record):
        yield marked(
            "bad", f"{wording.name(record)} is blocked: {wording.title(record)}".removesuffix(": "), "bold"
        )
        yield labelled("Reason", over.reason)
        if failure := wording.further_failure(over):
            yield labelled("Last failure", failure)
        if denied := list(dict.fromkeys(what for attempt in record.attempts for what in attempt.denied)):
            yield labelled("Denied", listed([one_line(what) for what in denied]))
        for purpose, command in over.commands.items():
            yield labelled(wording.PURPOSES[purpose], command, "cyan")


def _outcome(state: RunState, run: str, outdated: bool) -> Iterator[Text]:
    tone, headline = wording.outcome(state, outdated)
    yield marked(tone, f"{headline}: {wording.tally(state)}", f"bold {STYLES[tone]}".removesuffix(" dim"))
    if state.finished and state.finished.detail and not outdated:
        yield Text("  " + plain(wording.ending(state)).strip().replace("\n", "\n  "))
    if state.started:
        took = duration(max(0, state.updated - state.started.time))
        facts = [took, count(state.iterations, "iteration"), *wording.spending(state.run_usage)]
        yield labelled(run, " · ".join(facts))
        if wording.spending(state.usage) != wording.spending(state.run_usage):
            yield labelled("All runs", " · ".join(wording.spending(state.usage)))
