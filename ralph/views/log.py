"""`ralph log`: each attempt with its verdicts, and on request the files that it left."""

import sys
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from ralph.model.errors import RalphError, did_you_mean
from ralph.model.events import Audited
from ralph.model.state import AttemptRecord, StoryRecord
from ralph.model.text import count, duration, listed, plain
from ralph.model.verdict import Verdict
from ralph.project.status import Overview, attention, changed_nothing, patch_in_git
from ralph.system import files
from ralph.system.journal import DIFF
from ralph.views import wording
from ralph.views.console import console, show
from ralph.views.objections import fates
from ralph.views.output import Output
from ralph.views.rows import (
    COMMAND_STYLE,
    STYLES,
    beside,
    coloured_diff,
    criterion_lines,
    labelled,
    marked,
    verdict_lines,
)
from ralph.views.wrapping import margin

_OUTPUT_LINES = 15
_MOST_FAILURES = 5


def print_log(overview: Overview, id: str | None, number: int | None) -> None:
    """All stories in short, or one in detail. `number` picks one attempt, counted over all runs."""
    if id or number:
        show(*_story_in_detail(overview, _chosen(overview, id, number), number), Text())
        return
    records = _attempted(overview)
    if not records:
        console().print("No attempts yet. Start with `ralph run`.")
        return
    for record in records:
        show(*_story_in_short(record), Text())
    for audit in overview.state.audits:
        if not audit.postponed:
            show(*_audit(overview, audit), Text())
    if final := wording.final_verdicts(overview.state):
        lines = [Text("On the final commit", "bold")]
        for judged in final:
            lines += _verdict(judged.verdict)
        show(*lines, Text())
    if times := wording.stage_times(overview.state.seconds_by_stage):
        show(labelled("Time in all", times, indent=0), Text())
    console().print("More: ralph log ID [--attempt N] [--prompt] [--output] [--diff]", style="dim")


def print_files(overview: Overview, id: str | None, number: int | None, names: list[str]) -> None:
    """Print files from an attempt's log folder. A lone file gets no heading, so that it can be piped."""
    record = _chosen(overview, id, number)
    output = Output()
    for name in names:
        text = _read(overview, record, number, name)
        if len(names) > 1:
            console().print(f"==> {name} <==", style="bold")
        if name != DIFF:
            output.write(plain(text).removesuffix("\n") + "\n")
        elif output.isatty():
            console().print(coloured_diff(text))
        else:
            # `git apply` needs the line endings, and `plain` would drop the carriage returns.
            output.write("\r\n".join(plain(part) for part in text.split("\r\n")))


# Finding what was asked for


def _attempted(overview: Overview) -> list[StoryRecord]:
    return [record for record in overview.state.stories.values() if record.attempts]


def _chosen(overview: Overview, id: str | None, number: int | None) -> StoryRecord:
    """The story with this id, or the one last attempted. It must have the attempt `number`."""
    stories = overview.state.stories
    if id is None:
        attempted = _attempted(overview)
        if not attempted:
            raise RalphError("There are no attempts yet. Start with `ralph run`.")
        id = max(attempted, key=lambda record: record.attempts[-1].started.time).info.id
    if id not in stories:
        hint = did_you_mean(id, stories) or " `ralph status` lists the stories."
        raise RalphError(f'There is no story "{id}".{hint}')
    made = len(stories[id].attempts)
    if number and number > made:
        raise RalphError(f"{id} has had {count(made, 'attempt')}, so there is no attempt {number}.")
    return stories[id]


def _read(overview: Overview, record: StoryRecord, number: int | None, name: str) -> str:
    """The file of the attempt `number`, or else of the latest attempt that has one."""
    attempts = [record.attempts[number - 1]] if number else record.attempts
    folders = [_folder(overview, attempt) for attempt in reversed(attempts)]
    for folder in folders:
        data = files.read(folder / name)
        if data is not None:
            return data.decode(errors="replace")
    is_latest = number in (None, len(record.attempts))
    if name == DIFF and is_latest:
        patch = patch_in_git(overview.git, record)
        if patch is not None:
            return patch
    if not folders:
        raise RalphError(f"{record.info.id} has had no attempts, so there is no {name}.")
    why = "The attempt did not get that far" if folders[0].exists() else "Its logs were cleaned away"
    raise RalphError(f"That attempt of {record.info.id} has no {name}. {why}.")


def _folder(overview: Overview, attempt: AttemptRecord) -> Path:
    assert overview.home, "attempts come from a journal"
    return overview.home / attempt.started.logs


# The lines


def _audit(overview: Overview, audit: Audited) -> Iterator[Text]:
    yield Text("The audit", "bold")
    if audit.problem:
        yield labelled("No result", audit.problem)
    elif not audit.findings:
        yield Text("  It found no fault.", "dim")
    for finding in audit.findings:
        yield labelled(finding.fix or "Found", finding.title)
    if (
        overview.home
        and not audit.recalled
        and (folder := overview.home / "runs" / audit.run / "audit").exists()
    ):
        yield labelled("Logs", str(folder), COMMAND_STYLE)


def _story_in_short(record: StoryRecord) -> Iterator[Text]:
    yield _story_heading(record)
    for number, attempt in enumerate(record.attempts, 1):
        yield from _attempt(record, number, attempt, output_lines=0)
    yield from _objections(record)
    yield from _story_outcome(record)


def _story_in_detail(overview: Overview, record: StoryRecord, only: int | None) -> Iterator[Text]:
    """Adds the base, the criteria and the output of what failed. With `only`, that output is not cut."""
    yield _story_heading(record)
    if record.before:
        yield Text("  On the base")
        for verdict in record.before.values():
            yield from _verdict(verdict)
    output_lines = sys.maxsize if only else _OUTPUT_LINES
    for number, attempt in enumerate(record.attempts, 1):
        if only not in (None, number):
            continue
        yield from _attempt(record, number, attempt, output_lines)
        folder = _folder(overview, attempt)
        if folder.exists():
            yield labelled("Logs", str(folder), COMMAND_STYLE, indent=4)
    if not record.attempts:
        yield Text("  No attempts.", "dim")
    yield from _objections(record)
    if record.has_ruling:
        yield Text("  Criteria")
        yield from criterion_lines(record.criteria, Output().width, reasons=True)
    yield from _story_outcome(record)


def _story_heading(record: StoryRecord) -> Text:
    tone = wording.TONES[record.state]
    heading = marked(tone, f"{wording.name(record)}  {wording.title(record)}", "bold")
    return heading.append(f"  {record.state}", STYLES[tone])


def _objections(record: StoryRecord) -> Iterator[Text]:
    found, below = fates(record), margin(" " * 6)
    if found:
        yield Text("  Objections")
    for fate in found:
        objection = fate.objection
        yield marked(fate.tone, f"{objection.number}. {objection.reason}", indent=4)
        if objection.criterion:
            yield beside(below, f"Criterion: {objection.criterion}", "dim")
        if fate.demonstration:
            yield beside(below, f"Demonstrated by {listed(fate.demonstration)}", "dim")
        for why in fate.contests:
            yield beside(below, f"Contested: {why}", "dim")
        yield beside(below, fate.history, STYLES[fate.tone])


def _story_outcome(record: StoryRecord) -> Iterator[Text]:
    if record.reopened:
        yield labelled("Reopened", record.reopened.reason)
    if record.blocked:
        yield labelled("Blocked", record.blocked.reason)
    if changed_nothing(record):
        yield Text("  It changed nothing, so there is no commit.", "dim")
    elif record.landed:
        yield labelled("Landed", f"{record.landed.commit[:7]} ({wording.evidence(record.evidence)})")
        for warning in attention.of_story(record):
            yield marked("warn", warning, indent=2)


def _attempt(record: StoryRecord, number: int, attempt: AttemptRecord, output_lines: int) -> Iterator[Text]:
    """With no `output_lines` it is the short form, which also leaves out what the agent said and changed."""
    yield _attempt_heading(record, number, attempt)
    for index, verdict in enumerate(attempt.verdicts):
        if index == attempt.before_landing:
            yield Text("    On landing", "dim")
        yield from _verdict(verdict, output_lines)
    notes = {}
    if attempt.finished:
        notes["Why"] = attempt.finished.reason
        if output_lines:
            notes["Agent said"] = attempt.finished.summary
            notes["Changed"] = listed(attempt.finished.files)
    notes["Time"] = wording.stage_times(attempt.times.seconds)
    notes["Denied"] = listed(attempt.denied)
    for label, text in notes.items():
        if text:
            yield labelled(label, text, indent=4)


def _attempt_heading(record: StoryRecord, number: int, attempt: AttemptRecord) -> Text:
    facts = [wording.date(attempt.started.time)]
    if attempt.finished:
        facts.append(duration(attempt.finished.time - attempt.started.time))
    facts += wording.spending(attempt.usage)
    result = wording.result(record, attempt)
    style = STYLES[wording.TONES.get(result, "warn")]
    return Text.assemble(f"  Attempt {number} ", (result, style), (f"  {' · '.join(facts)}", "dim"))


def _verdict(verdict: Verdict, output_lines: int = 0) -> Iterator[Text]:
    yield from verdict_lines(verdict, indent=4)
    if not verdict.ok:
        for line in _what_failed(verdict, output_lines):
            yield Text.assemble(margin(("      │ ", "dim")), plain(line).replace("\n", " "))


def _what_failed(verdict: Verdict, output_lines: int) -> list[str]:
    """Up to `output_lines` lines of the output. Without any, the failures that the summary does not name."""
    output = plain(verdict.detail).strip().splitlines()
    if not output_lines or not output:
        return [failure for failure in verdict.failures[:_MOST_FAILURES] if failure not in verdict.summary]
    if len(output) <= output_lines:
        return output
    more = count(len(output) - output_lines, "more line")
    return [*output[:output_lines], f"… {more}: add --attempt N"]
