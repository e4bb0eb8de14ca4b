"""`ralph log`: each attempt with its verdicts, and on request the files that it left."""

import sys
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from ralph.model.errors import RalphError, did_you_mean
from ralph.model.state import AttemptRecord, StoryRecord
from ralph.model.text import count, duration, listed, plain
from ralph.model.verdict import Verdict
from ralph.project.status import Overview, changed_nothing, patch_in_git
from ralph.system import files
from ralph.system.journal import DIFF
from ralph.views import wording
from ralph.views.console import Output, console, show
from ralph.views.rows import STYLES, coloured_diff, labelled, marked, verdict_lines
from ralph.views.wrapping import margin

_OUTPUT_LINES = 15


def print_log(overview: Overview, id: str | None, number: int | None) -> None:
    """For one story, with the output of what failed. Attempts are numbered over all runs."""
    screen, state = console(), overview.state
    tried = [record for record in state.stories.values() if record.attempts]
    records = [_chosen(overview, id, number)] if id or number else tried
    for record in records:
        show(*_story(overview, record, number, in_full=bool(id or number)), Text())
    if not records:
        screen.print("No attempts yet. Start with `ralph run`.")
    elif not (id or number):
        if final := wording.final_verdicts(state):
            lines = [line for judged in final for line in _verdict(judged.verdict)]
            show(Text("On the final commit", "bold"), *lines, Text())
        screen.print("More: ralph log ID [--attempt N] [--prompt] [--output] [--diff]", style="dim")


def print_files(overview: Overview, id: str | None, number: int | None, names: list[str]) -> None:
    """A lone file gets no heading, so it can be piped."""
    screen, output = console(), Output()
    record = _chosen(overview, id, number)
    for name in names:
        text = _read(overview, record, number, name)
        if len(names) > 1:
            screen.print(f"==> {name} <==", style="bold")
        if name != DIFF:
            output.write(plain(text).removesuffix("\n") + "\n")
        elif output.isatty():
            screen.print(coloured_diff(text))
        else:
            output.write("\r\n".join(map(plain, text.split("\r\n"))))  # `git apply` needs the line endings


def _read(overview: Overview, record: StoryRecord, number: int | None, name: str) -> str:
    """Of the attempt `number`, or else of the latest that has the file."""
    attempts = [record.attempts[number - 1]] if number else record.attempts
    folders = [_folder(overview, attempt) for attempt in reversed(attempts)]
    for folder in folders:
        if (data := files.read(folder / name)) is not None:
            return data.decode(errors="replace")
    is_latest = number in (None, len(record.attempts))
    if name == DIFF and is_latest and (patch := patch_in_git(overview.git, record)) is not None:
        return patch
    if not folders:
        raise RalphError(f"{record.info.id} has had no attempts, so there is no {name}.")
    why = "The attempt did not get that far" if folders[0].exists() else "Its logs were cleaned away"
    raise RalphError(f"That attempt of {record.info.id} has no {name}. {why}.")


def _chosen(overview: Overview, id: str | None, number: int | None) -> StoryRecord:
    """The story with this id, or the one last attempted. It must have the attempt `number`."""
    stories = overview.state.stories
    if id is None:
        tried = [record for record in stories.values() if record.attempts]
        if not tried:
            raise RalphError("There are no attempts yet. Start with `ralph run`.")
        id = max(tried, key=lambda record: record.attempts[-1].started.time).info.id
    if id not in stories:
        hint = did_you_mean(id, stories) or " `ralph status` lists the stories."
        raise RalphError(f'There is no story "{id}".{hint}')
    if number and number > (made := len(stories[id].attempts)):
        raise RalphError(f"{id} has had {count(made, 'attempt')}, so there is no attempt {number}.")
    return stories[id]


def _folder(overview: Overview, attempt: AttemptRecord) -> Path:
    assert overview.home, "attempts come from a journal"
    return overview.home / attempt.started.logs


def _story(overview: Overview, record: StoryRecord, only: int | None, *, in_full: bool) -> Iterator[Text]:
    tone = wording.TONES[record.state]
    heading = marked(tone, f"{wording.name(record)}  {wording.title(record)}", "bold")
    yield heading.append(f"  {record.state}", STYLES[tone])
    if in_full and record.before:
        yield Text("  On the base")
        for verdict in record.before.values():
            yield from _verdict(verdict)
    most = sys.maxsize if only else _OUTPUT_LINES if in_full else 0
    for number, attempt in enumerate(record.attempts, 1):
        if only in (None, number):
            yield from _attempt(number, attempt, wording.result(record, attempt), most)
            if in_full and _folder(overview, attempt).exists():
                yield labelled("Logs", str(_folder(overview, attempt)), "cyan", indent=4)
    if not record.attempts:
        yield Text("  No attempts.", "dim")
    if record.reopened:
        yield labelled("Reopened", record.reopened.reason)
    if record.blocked:
        yield labelled("Blocked", record.blocked.reason)
    if changed_nothing(record):
        yield Text("  It changed nothing, so there is no commit.", "dim")
    elif landed := record.landed:
        yield labelled("Landed", f"{landed.commit[:7]} ({wording.evidence(landed.evidence)})")
        yield from (marked("warn", warning, indent=2) for warning in landed.warnings)


def _attempt(number: int, attempt: AttemptRecord, result: str, most: int) -> Iterator[Text]:
    started, finished = attempt.started, attempt.finished
    took = [duration(finished.time - started.time)] if finished else []
    facts = " · ".join([wording.date(started.time), *took, *wording.spending(attempt.usage)])
    style = STYLES[wording.TONES.get(result, "warn")]
    yield Text.assemble(f"  Attempt {number} ", (result, style), (f"  {facts}", "dim"))
    for index, verdict in enumerate(attempt.verdicts):
        if index == attempt.before_landing:
            yield Text("    On landing", "dim")
        yield from _verdict(verdict, most)
    notes = {
        "Why": finished.reason if finished else "",
        "Agent said": finished.summary if finished and most else "",
        "Changed": listed(finished.files) if finished and most else "",
        "Denied": listed(attempt.denied),
    }
    yield from (labelled(label, text, indent=4) for label, text in notes.items() if text)


def _verdict(verdict: Verdict, most: int = 0) -> Iterator[Text]:
    """With at most `most` lines of a failure's output."""
    yield from verdict_lines(verdict, indent=4)
    if not verdict.ok:
        failures = [failure for failure in verdict.failures[:5] if failure not in verdict.summary]
        lines = (most and plain(verdict.detail).strip().splitlines()) or failures
        if most and len(lines) > most:
            lines[most:] = [f"… {count(len(lines) - most, 'more line')}: add --attempt N"]
        yield from (
            Text.assemble(margin(("      │ ", "dim")), plain(line).replace("\n", " ")) for line in lines
        )
