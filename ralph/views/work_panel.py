"""The part of the live view that shows the work in hand: attempts, their verdicts, and what agents do."""

from collections.abc import Mapping

from rich.text import Text

from ralph.model.events import StageStarted, Waiting
from ralph.model.state import AttemptRecord, RunState, StoryRecord
from ralph.model.text import duration, one_line
from ralph.model.verdict import Verdict
from ralph.views import wording
from ralph.views.rows import marked

ActivityByStory = Mapping[str | None, list[str]]
"""The last few lines from each story's agent."""

ACTIVITY_LINES = 4
FULL_HEIGHT = 3 + ACTIVITY_LINES
"""What one story can fill: its attempt, why the last one failed, its verdicts, and its agent's activity."""

_LEAST_HEIGHT = 4
"""A story that has less room than this is shown on a single line."""
_BORDER = "│ "
_GAP = "   "
_MOST_VERDICTS = 12
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SPINNER_FRAMES_A_SECOND = 8


def work_panel(state: RunState, activity: ActivityByStory, height: int, width: int, now: float) -> list[Text]:
    """Exactly `height` lines. The stories in hand share them equally."""
    width -= len(_BORDER)
    in_hand = [record for record in list(state.stories.values()) if _is_in_hand(record)]
    lines = []
    for record in in_hand:
        share = height // len(in_hand)
        doing = [Text(one_line(text), "dim") for text in activity.get(record.info.id, [])]
        if share < _LEAST_HEIGHT:
            lines.append(_story_on_one_line(record, doing, width, now))
        else:
            own = _story_lines(state, record, width, now)
            room_left = share - len(own)
            lines += own + doing[-room_left:]
    if not in_hand:
        lines = _work_of_no_story(state, width, now)
    bordered = [Text.assemble((_BORDER, "dim"), line) for line in lines[:height]]
    padding = [Text() for _ in range(height - len(bordered))]
    return bordered + padding


def _is_in_hand(record: StoryRecord) -> bool:
    """A story is still open while its checks run on the base, before its attempt starts."""
    if record.state == "open":
        return record.stage is not None or record.waiting is not None
    return record.state == "running"


def _work_of_no_story(state: RunState, width: int, now: float) -> list[Text]:
    stage = state.stage
    if stage is None:
        return []
    verdicts = [judged.verdict for judged in wording.final_verdicts(state)]
    checklist = _checklist(verdicts, stage, width, now)
    if stage.stage == "final":
        return [Text("Checking the final commit", "bold"), checklist]
    return [checklist]


def _story_on_one_line(record: StoryRecord, doing: list[Text], width: int, now: float) -> Text:
    name = Text(f"{_short_name(record)}  ", "bold")
    progress = _progress(record, _running_attempt(record), width - name.cell_len, now)
    return Text.assemble(name, Text(_GAP).join([progress, *doing[-1:]]))


def _story_lines(state: RunState, record: StoryRecord, width: int, now: float) -> list[Text]:
    attempt = _running_attempt(record)
    heading = Text.assemble((_short_name(record), "bold"), "  ")
    progress = _progress(record, attempt, width, now)
    if attempt is None:
        heading.append("checking the base")
        return [heading, progress]
    heading.append(_attempt_label(state, record, attempt))
    heading.append(f" · {_since(attempt.started.time, now)}", "dim")
    previous = record.attempts[-2].finished if len(record.attempts) > 1 else None
    if previous and previous.result == "failed":
        last_time = Text.assemble(("last time ", "yellow"), (one_line(previous.reason), "dim"))
        return [heading, last_time, progress]
    return [heading, progress]


def _short_name(record: StoryRecord) -> str:
    return one_line(wording.name(record), 24)


def _running_attempt(record: StoryRecord) -> AttemptRecord | None:
    if record.state == "running" and record.attempts:
        return record.attempts[-1]
    return None


def _attempt_label(state: RunState, record: StoryRecord, attempt: AttemptRecord) -> str:
    if state.is_loop:
        return f"iteration {attempt.started.attempt}"
    label = f"attempt {record.spent + 1}"
    if state.started and state.started.limits.attempts:
        label += f" of {state.started.limits.attempts}"
    return label


def _progress(record: StoryRecord, attempt: AttemptRecord | None, width: int, now: float) -> Text:
    """How long the story still waits, or else how far its attempt or the check of its base has come."""
    if waiting := record.waiting:
        return _countdown(waiting, now)
    verdicts = attempt.verdicts if attempt else record.before.values()
    return _checklist(list(verdicts), record.stage, width, now)


def _countdown(waiting: Waiting, now: float) -> Text:
    left = duration(max(0, waiting.until - now))
    return marked("warn", f"waiting {left}, until {wording.clock(waiting.until)}: {one_line(waiting.reason)}")


def _checklist(verdicts: list[Verdict], stage: StageStarted | None, width: int, now: float) -> Text:
    """The verdicts so far and the stage in hand, on one line. The oldest are dropped until it fits."""
    items = []
    for verdict in verdicts[-_MOST_VERDICTS:]:
        items.append(marked(wording.tone_of(verdict.ok), one_line(verdict.name, 30)))
    if stage:
        spinner = _SPINNER[int(now * _SPINNER_FRAMES_A_SECOND) % len(_SPINNER)]
        name = one_line(wording.stage(stage), 40)
        items.append(Text.assemble((f"{spinner} {name}", "cyan"), (f" {_since(stage.time, now)}", "dim")))
    while len(items) > 1 and Text(_GAP).join(items).cell_len > width:
        del items[0]
    return Text(_GAP).join(items)


def _since(moment: float, now: float) -> str:
    return duration(max(0, now - moment))
