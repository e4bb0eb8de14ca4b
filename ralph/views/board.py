"""One frame of the live view. It fits the terminal, and keeps its height so that nothing jumps.

Task list                                     ralph/tasks · claude     the heading
━━━━━━━━━━━╌╌╌╌╌╌╌╌╌╌╌───────────────────  1 of 4 stories passed     the progress bar

✓ US-001  Store a priority  1 attempt  checked, proven                 the stories
▸ US-002  Sort by priority  1 attempt  running

│ US-002  attempt 1 of 5 · 12s                                         the work in hand (work_panel.py)
│ ✓ typecheck   ⠹ test 1.2s

time 48s   iterations 1/20   cost $0.25                                the meters
"""

from collections.abc import Callable

from rich.text import Text

from ralph.model.events import RunStarted
from ralph.model.state import RunState, StoryRecord, StoryState
from ralph.model.text import duration, one_line
from ralph.views import wording
from ralph.views.rows import STYLES, story_rows
from ralph.views.work_panel import FULL_HEIGHT, ActivityByStory, work_panel

_WIDEST = 110
_MOST_ROWS = 12
_FIXED_LINES = 9
"""The heading, the progress bar, the meters, the gaps between the parts, and room for the cursor."""
_BAR_SHAPES: dict[StoryState, str] = {"passed": "━", "blocked": "╍", "running": "╌"}
_URGENCY = {"running": 0, "blocked": 1}
_NEARLY_SPENT = 0.8


def board(state: RunState, activity: ActivityByStory, width: int, height: int, now: float) -> Text:
    """Other threads change the state meanwhile, so each field that may become None is read once."""
    started = state.started
    if started is None:
        return Text()
    records = list(state.stories.values())
    width = min(width, _WIDEST)
    room = height - _FIXED_LINES
    wanted_for_work = max(FULL_HEIGHT, started.jobs)
    work_height = max(1, min(wanted_for_work, room // 2))
    stories_height = max(1, min(_MOST_ROWS, room - work_height))
    lines = [
        Text(),
        _heading(started, width),
        _progress_bar(state, records, width),
        Text(),
        *_stories(records, stories_height, width),
        Text(),
        *work_panel(state, activity, work_height, width, now),
        Text(),
        _meters(state, started, now),
    ]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True).join(lines)


def _heading(started: RunStarted, width: int) -> Text:
    where = one_line(f"{started.branch} · {started.agent}", max(2, width // 2))
    title = Text(one_line(started.title))
    title.truncate(max(1, width - Text(where).cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble((title.plain, "bold"), " ", (where, "dim"))


def _progress_bar(state: RunState, records: list[StoryRecord], width: int) -> Text:
    """Its parts differ in shape as well as in colour."""
    tally = wording.tally(state)
    length = max(0, width - len(tally) - 2)
    states = [record.state for record in records]
    bar = Text()
    counted = 0
    for name, shape in _BAR_SHAPES.items():
        counted += states.count(name)
        end = min(length, round(length * counted / max(1, len(states))))
        bar.append(shape * (end - len(bar)), STYLES[wording.TONES[name]])
    rest = "─" * (length - len(bar))
    return Text.assemble(bar, (rest, "dim"), "  ", tally)


def _stories(records: list[StoryRecord], height: int, width: int) -> list[Text]:
    """All stories if they fit. Or else the running ones, the blocked ones, and the nearest others."""
    if len(records) <= height:
        return story_rows(records, width)
    states: list[str] = [record.state for record in records]
    focus = _focus(states)

    def rank(position: int) -> tuple[int, int]:
        return _URGENCY.get(states[position], len(_URGENCY)), abs(position - focus)

    chosen = sorted(range(len(records)), key=rank)[: max(1, height - 1)]
    shown = [records[position] for position in sorted(chosen)]
    more = Text(f"  and {len(records) - len(shown):,} more", "dim")
    return [*story_rows(shown, width), more]


def _focus(states: list[str]) -> int:
    """The position of the first running story, or else of the first open one, or else of the last."""
    for name in ("running", "open"):
        if name in states:
            return states.index(name)
    return len(states) - 1


def _meters(state: RunState, started: RunStarted, now: float) -> Text:
    limits = started.limits
    usage = state.run_usage
    meters = [
        _meter("time", max(0, now - started.time), limits.seconds, duration),
        _meter("iterations", state.iterations, limits.iterations, wording.amount),
        _meter("tokens", usage.tokens, limits.tokens, wording.amount),
        _meter("cost", usage.cost_usd, limits.cost_usd, wording.dollars),
    ]
    return Text("   ").join(meter for meter in meters if meter is not None)


def _meter(name: str, used: float | None, limit: float | None, spell: Callable[[float], str]) -> Text | None:
    """Such as "cost $0.25/$5.00". None if there is neither a figure nor a limit."""
    if used is None and limit is None:
        return None
    meter = Text.assemble((f"{name} ", "dim"))
    if used is None:
        meter.append("?")
    elif limit and used >= _NEARLY_SPENT * limit:
        meter.append(spell(used), "yellow")
    else:
        meter.append(spell(used))
    if limit:
        meter.append(f"/{spell(limit)}", "dim")
    return meter
