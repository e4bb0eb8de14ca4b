"""What an evolve prints and asks."""

from rich import box
from rich.table import Table
from rich.text import Text

from ralph.commands.evolve.records import difference
from ralph.commands.evolve.scores import Replay, Score
from ralph.commands.evolve.tuning import Plan, Tuning
from ralph.model import events as ev
from ralph.model.config import Config
from ralph.model.ending import Ending
from ralph.model.errors import RalphError
from ralph.model.text import count, duration, listed, one_line
from ralph.views import ask, wording
from ralph.views.console import console, say, show
from ralph.views.rows import coloured_diff, labelled, marked

_STYLES = {"won": "green", "refused": "yellow", "invalid": "red"}


def warn(text: str) -> None:
    show(marked("warn", text))


def show_event(event: ev.Event) -> None:
    match event:
        case ev.Waiting():
            warn(f"{event.reason.rstrip('.')}. Waiting until {wording.clock(event.until)}.")
        case ev.StageStarted(stage="agent", name="analyze"):
            say("The analyst reads the failures…", "dim")
        case ev.StageStarted(stage="agent", name="revise"):
            say("The reviser writes a template…", "dim")


def show_plan(plan: Plan, config: Config) -> None:
    limits, reviews = config.limits, 0 if config.review.when == "never" else plan.replays
    runs = [count(plan.replays, "replay"), f"{plan.consultations} by the analyst and reviser"]
    runs += [f"{reviews:,} by the reviewer, if each replay needs it"] if reviews else []
    most = [duration(limits.time), limits.cost and wording.dollars(limits.cost)]
    most += [limits.tokens and count(limits.tokens, "token")]
    generations = count(plan.generations, "generation")
    facts = {
        "Training": listed([one_line(case.story.id) for case in plan.benchmark.training]),
        "Held out": listed([one_line(case.story.id) for case in plan.benchmark.held_out]),
        "Rounds": f"your template and {generations}, {count(plan.trials, 'trial')} each",
        "Agent": " ".join(filter(None, [config.agent.label, config.agent.model])),
        "Limits": ", ".join(str(limit) for limit in most if limit),
        "At most": f"{plan.replays + plan.consultations + reviews:,} agent runs: {', '.join(runs)}",
    }
    show(*(labelled(label, text) for label, text in facts.items()))


def confirm() -> None:
    if not ask.has_keyboard():
        raise RalphError("Not started, as there is no terminal to ask in. Add --yes to agree to these runs.")
    if not ask.confirm("\nStart?"):
        raise RalphError("Not started. No agent was run.")


def show_replay(generation: int, replay: Replay) -> None:
    line = one_line(f"generation {generation}: {replay.story} {replay.title}", 100)
    show(marked("good" if replay.passed else "bad", line, indent=2))


def show_result(tuning: Tuning, ending: Ending, folder: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("Gen", "Training", "Cost", "Held out", "Cost", "Result"):
        table.add_column(heading, overflow="fold", no_wrap=heading != "Result")
    for one in tuning.history:
        result = Text(
            one_line(": ".join(filter(None, [one.outcome, one.reason]))), _STYLES.get(one.outcome, "")
        )
        table.add_row(str(one.number), *_cells(one.training), *_cells(one.held_out), result)
    screen, best = console(), tuning.best
    screen.print()
    screen.print(table, soft_wrap=False)
    screen.print()
    screen.print(labelled("Spent", ", ".join(wording.spending(tuning.spending.spent)) or "unknown"))
    screen.print(labelled("Kept in", folder), end="\n\n")
    if ending.detail:
        warn(ending.detail)
    if best.outcome == "won":
        show(marked("good", f"Generation {best.number} wins. {best.why}"))
        screen.print(coloured_diff(difference(tuning.history[0].template, best.template)), end="\n\n")
    else:
        say("No candidate won. Your template is unchanged.")


def _cells(score: Score | None) -> tuple[str, str]:
    if score is None:
        return "–", "–"
    cost = "unknown" if score.cost_usd is None else f"${score.cost_usd:,.4f}"
    return f"{score.passes}/{len(score.replays)}", cost
