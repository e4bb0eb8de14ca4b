"""What an evolve shows: its plan, its progress and its result. All of it goes to stdout."""

from rich.table import Table
from rich.text import Text

from ralph.commands.evolve.benchmark import Case
from ralph.commands.evolve.records import difference
from ralph.commands.evolve.scores import Generation, Replay, Score
from ralph.commands.evolve.tuning import Tuning, TuningPlan
from ralph.model import events as ev
from ralph.model.config import Config, Limits
from ralph.model.ending import Ending
from ralph.model.text import count, duration, listed, one_line
from ralph.views import wording
from ralph.views.console import new_table, say, show, show_table, show_unwrapped
from ralph.views.rows import coloured_diff, labelled, marked

_OUTCOME_STYLES = {"won": "green", "refused": "yellow", "invalid": "red"}


def show_warning(text: str) -> None:
    show(marked("warn", text))


def show_event(event: ev.Event) -> None:
    match event:
        case ev.Waiting():
            show_warning(f"{event.reason.rstrip('.')}. Waiting until {wording.clock(event.until)}.")
        case ev.StageStarted(stage="agent", name="analyze"):
            say("The analyst reads the failures…", "dim")
        case ev.StageStarted(stage="agent", name="revise"):
            say("The reviser writes a template…", "dim")


def show_plan(plan: TuningPlan, config: Config) -> None:
    generations, trials = count(plan.generations, "generation"), count(plan.trials, "trial")
    show(
        labelled("Training", _ids(plan.benchmark.training)),
        labelled("Held out", _ids(plan.benchmark.held_out)),
        labelled("Rounds", f"your template and {generations}, {trials} each"),
        labelled("Agent", f"{config.agent.label} {config.agent.model or ''}"),
        labelled("Limits", _limits(config.limits)),
        labelled("At most", _agent_runs(plan, config)),
    )


def _ids(cases: list[Case]) -> str:
    return listed([one_line(case.story.id) for case in cases])


def _limits(limits: Limits) -> str:
    parts = [duration(limits.time)]
    if limits.cost:
        parts.append(wording.dollars(limits.cost))
    if limits.tokens:
        parts.append(count(limits.tokens, "token"))
    return ", ".join(parts)


def _agent_runs(plan: TuningPlan, config: Config) -> str:
    runs = plan.replays + plan.consultations
    parts = [count(plan.replays, "replay"), f"{plan.consultations} by the analyst and reviser"]
    if config.review.when != "never":
        runs += plan.replays
        condition = "needs it" if config.review.when == "unproven" else "passes its checks"
        parts.append(f"{plan.replays:,} by the reviewer, if each replay {condition}")
    return f"{runs:,} agent runs: {', '.join(parts)}"


def show_replay(generation: int, replay: Replay) -> None:
    line = one_line(f"generation {generation}: {replay.story} {replay.title}", 100)
    show(marked("good" if replay.passed else "bad", line, indent=2))


def show_result(tuning: Tuning, ending: Ending, folder: str) -> None:
    say("")
    show_table(_scores_table(tuning.history))
    say("")
    show_unwrapped(labelled("Spent", ", ".join(wording.spending(tuning.spending.spent)) or "unknown"))
    show_unwrapped(labelled("Kept in", folder))
    say("")
    if ending.detail:
        show_warning(ending.detail)
    best = tuning.best
    if best.outcome == "won":
        show(marked("good", f"Generation {best.number} wins. {best.why}"))
        show_unwrapped(coloured_diff(difference(tuning.history[0].template, best.template)))
        say("")
    else:
        say("No candidate won. Your template is unchanged.")


def _scores_table(history: list[Generation]) -> Table:
    table = new_table()
    for heading in ("Gen", "Training", "Cost", "Held out", "Cost"):
        table.add_column(heading, overflow="fold", no_wrap=True)
    table.add_column("Result", overflow="fold")
    for generation in history:
        scores = [*_passes_and_cost(generation.training), *_passes_and_cost(generation.held_out)]
        table.add_row(str(generation.number), *scores, _result(generation))
    return table


def _passes_and_cost(score: Score | None) -> tuple[str, str]:
    if score is None:
        return "–", "–"
    cost = "unknown" if score.cost_usd is None else f"${score.cost_usd:,.4f}"
    return f"{score.passes}/{len(score.replays)}", cost


def _result(generation: Generation) -> Text:
    text: str = generation.outcome
    if generation.reason:
        text += f": {generation.reason}"
    return Text(one_line(text), _OUTCOME_STYLES.get(generation.outcome, ""))
