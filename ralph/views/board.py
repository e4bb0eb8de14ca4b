"""One frame of the live view. It fits the terminal, and keeps its height so that nothing jumps."""

import itertools
from collections.abc import Callable, Mapping

from rich.text import Text

from ralph.model.events import RunStarted, StageStarted, Waiting
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import duration, one_line
from ralph.model.verdict import Verdict
from ralph.views import wording
from ralph.views.rows import STYLES, marked, story_rows

ACTIVITY_LINES = 4
_WIDEST = 110
_MOST_ROWS = 12
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_NEARLY_SPENT = 0.8

Activity = Mapping[str | None, list[str]]


def board(state: RunState, activity: Activity, width: int, height: int, now: float) -> Text:
    """Other threads change the state meanwhile, so each field that may become None is read once."""
    started, records, width = state.started, list(state.stories.values()), min(width, _WIDEST)
    if started is None:
        return Text()
    room = height - 9  # less the heading, the budget, the gaps and a line for the cursor
    work_room = max(1, min(max(3 + ACTIVITY_LINES, started.jobs), room // 2))
    work = _work(state, records, activity, work_room, width - 2, now)
    work = [Text.assemble(("│ ", "dim"), line) for line in work[:work_room]]
    lines = [
        Text(),
        _heading(started, width),
        _progress(state, records, width),
        Text(),
        *_window(records, max(1, min(_MOST_ROWS, room - work_room)), width),
        Text(),
        *work,
        *[Text()] * (work_room - len(work)),
        Text(),
        _budget(state, started, now),
    ]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n", no_wrap=True).join(lines)


def _heading(started: RunStarted, width: int) -> Text:
    where = one_line(f"{started.branch} · {started.agent}", max(2, width // 2))
    title = Text(one_line(started.title))
    title.truncate(max(1, width - Text(where).cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble((title.plain, "bold"), " ", (where, "dim"))


def _progress(state: RunState, records: list[StoryRecord], width: int) -> Text:
    """Its parts differ in shape as well as in colour."""
    tally = wording.tally(state)
    length = max(0, width - len(tally) - 2)
    bar, counted = Text(), 0
    for name, shape in (("passed", "━"), ("blocked", "╍"), ("running", "╌")):
        counted += sum(record.state == name for record in records)
        end = min(length, round(length * counted / max(1, len(records))))
        bar.append(shape * (end - len(bar)), STYLES[wording.TONES[name]])
    return Text.assemble(bar, ("─" * (length - len(bar)), "dim"), "  ", tally)


def _window(records: list[StoryRecord], room: int, width: int) -> list[Text]:
    """The stories in hand, the blocked ones, and as many of their neighbours as fit."""
    if len(records) <= room:
        return story_rows(records, width)
    states = [record.state for record in records]
    focus = next((states.index(name) for name in ("running", "open") if name in states), len(states) - 1)
    urgency = {"running": 0, "blocked": 1}
    nearest = sorted(range(len(records)), key=lambda n: (urgency.get(states[n], 2), abs(n - focus)))
    shown = [records[n] for n in sorted(nearest[: max(1, room - 1)])]
    return [*story_rows(shown, width), Text(f"  and {len(records) - len(shown):,} more", "dim")]


def _work(
    state: RunState, records: list[StoryRecord], activity: Activity, room: int, width: int, now: float
) -> list[Text]:
    busy = [r for r in records if r.state == "running" or (r.state == "open" and (r.stage or r.waiting))]
    if not busy:
        final = [judged.verdict for judged in wording.final_verdicts(state)]
        stage = state.stage
        heading = [Text("Checking the final commit", "bold")] if stage and stage.stage == "final" else []
        return [*heading, _ticks(final, stage, None, width, now)] if stage else []
    share = max(1, room // len(busy))
    blocks = (_story_work(state, record, activity, share, width, now) for record in busy)
    return list(itertools.chain.from_iterable(blocks))


def _story_work(
    state: RunState, record: StoryRecord, activity: Activity, room: int, width: int, now: float
) -> list[Text]:
    id = one_line(wording.name(record), 24)
    attempt = record.attempts[-1] if record.state == "running" and record.attempts else None
    verdicts = list(attempt.verdicts if attempt else record.before.values())
    doing = [Text(one_line(text), "dim") for text in activity.get(record.info.id, [])]
    if room < 4:
        name = Text(f"{id}  ", "bold")
        ticks = _ticks(verdicts, record.stage, record.waiting, width - name.cell_len, now)
        return [Text.assemble(name, Text("   ").join([ticks, *doing[-1:]]))]
    limit = state.started and state.started.limits.attempts
    which = f"attempt {record.spent + 1}{f' of {limit}' if limit else ''}" if attempt else "checking the base"
    if attempt and state.is_loop:
        which = f"iteration {attempt.started.attempt}"
    took = f" · {duration(max(0, now - attempt.started.time))}" if attempt else ""
    lines = [Text.assemble((id, "bold"), f"  {which}", (took, "dim"))]
    earlier = record.attempts[-2].finished if attempt and len(record.attempts) > 1 else None
    if earlier and earlier.result == "failed":
        lines.append(Text.assemble(("last time ", "yellow"), (one_line(earlier.reason), "dim")))
    lines.append(_ticks(verdicts, record.stage, record.waiting, width, now))
    return lines + doing[-(room - len(lines)) :]


def _ticks(
    verdicts: list[Verdict], stage: StageStarted | None, waiting: Waiting | None, width: int, now: float
) -> Text:
    """The verdicts so far and the stage in hand. The oldest make way."""
    if waiting:
        left = duration(max(0, waiting.until - now))
        return marked(
            "warn", f"waiting {left}, until {wording.clock(waiting.until)}: {one_line(waiting.reason)}"
        )
    ticks = [
        marked("good" if verdict.ok else "bad", one_line(verdict.name, 30)) for verdict in verdicts[-12:]
    ]
    if stage:
        spinner = _SPINNER[int(now * 8) % len(_SPINNER)]
        name, took = one_line(wording.stage(stage), 40), duration(max(0, now - stage.time))
        ticks.append(Text.assemble((f"{spinner} {name}", "cyan"), (f" {took}", "dim")))
    while len(ticks) > 1 and sum(tick.cell_len + 3 for tick in ticks) > width + 3:
        del ticks[0]
    return Text("   ").join(ticks)


def _budget(state: RunState, started: RunStarted, now: float) -> Text:
    limits, usage = started.limits, state.run_usage
    meters = [
        _meter("time", max(0, now - started.time), limits.seconds, duration),
        _meter("iterations", state.iterations, limits.iterations, wording.amount),
        _meter("tokens", usage.tokens, limits.tokens, wording.amount),
        _meter("cost", usage.cost_usd, limits.cost_usd, wording.dollars),
    ]
    return Text("   ").join(filter(len, meters))


def _meter(name: str, used: float | None, limit: float | None, spell: Callable[[float], str]) -> Text:
    if used is None and limit is None:
        return Text()
    style = "yellow" if used and limit and used >= _NEARLY_SPENT * limit else ""
    value = "?" if used is None else spell(used)
    return Text.assemble((f"{name} ", "dim"), (value, style), (f"/{spell(limit)}" if limit else "", "dim"))
