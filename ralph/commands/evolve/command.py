"""An evolve from beginning to end: choose the stories, ask, tune, and offer or adopt the winner."""

from dataclasses import dataclass, field

from ralph.commands.evolve import display, temp_repo
from ralph.commands.evolve.benchmark import Benchmark, Case, candidates
from ralph.commands.evolve.records import Records
from ralph.commands.evolve.replay import Prompter, Solver, Unfit
from ralph.commands.evolve.reviser import Advisers
from ralph.commands.evolve.spending import Spending
from ralph.commands.evolve.tuning import Plan, Tuning
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.templates import OVERRIDES, Templates
from ralph.runner.options import Options
from ralph.runner.settings import settings
from ralph.system.signals import Signals
from ralph.views.console import say

GENERATIONS, TRIALS, STORIES = 3, 2, 12


@dataclass(frozen=True)
class EvolveOptions:
    """What the command line said. None stands for an option that was not given."""

    generations: int | None = None
    trials: int | None = None
    stories: int | None = None
    options: Options = field(default_factory=Options)


def evolve(project: Project, asked: EvolveOptions, *, yes: bool, adopt: bool) -> int:
    """Returns the exit code."""
    if adopt and asked == EvolveOptions() and not project.named_prd:
        last = Records.with_last_winner(project)
        if last and (not yes or last.is_waiting(project)):
            say(last.adopt(project))
            return 0
        if not yes:
            raise RalphError("No template has won yet, so there is none to adopt. Run `ralph evolve` first.")
    signals = Signals()
    with signals.handled():
        tuning = _prepare(project, asked, signals, ask=not yes)
        try:
            tuning.work(tuning.advisers.templates.sources["implement"])
            ending = Ending("done", "")
        except Halt as early:
            ending = tuning.spending.explained(early.ending)
        except (RalphError, OSError) as error:
            ending = Ending("error", str(error))
    code, won = ending.exit_code, tuning.best.outcome == "won"
    display.show_result(tuning, ending, project.name(tuning.records.home))
    if won and adopt and code in (0, 1):
        say(tuning.records.adopt(project))
    elif won:
        say(
            "Your template is unchanged. To use the winner: ralph evolve --adopt",
            command="ralph evolve --adopt",
        )
    return code


def _prepare(project: Project, asked: EvolveOptions, signals: Signals, *, ask: bool) -> Tuning:
    git, config, templates = (
        project.git,
        settings(project, asked.options),
        Templates.load(project.root),
    )
    templates.compile_all()
    ejected = {path.name.split(".")[0] for path in (project.root / OVERRIDES).glob("*")}
    overrides = {name: source for name, source in templates.sources.items() if name in ejected}
    solver = Solver(git, config, overrides, display.show_event, signals.cancel)
    temp_repo.sweep()
    cases, prompters = _choose(candidates(project), asked.stories or STORIES, solver)
    plan = Plan(Benchmark.split(cases), prompters, asked.generations or GENERATIONS, asked.trials or TRIALS)
    for prompter in prompters:
        prompter(templates)
    display.show_plan(plan, config)
    if ask:
        with signals.asking():
            display.confirm()
    spending = Spending(config.limits)
    advisers = Advisers(git, config, templates, plan.benchmark, spending, display.show_event, signals.cancel)
    return Tuning(plan, solver, advisers, spending, Records.new(project), display.show_replay)


def _choose(cases: list[Case], most: int, solver: Solver) -> tuple[list[Case], list[Prompter]]:
    """The latest stories that are fit to judge by, oldest first."""
    chosen, prompters = list[Case](), list[Prompter]()
    if cases:
        say("Checking that each story's own checks fail before any work…", "dim")
    for case in reversed(cases):
        if len(chosen) == most:
            say(f"Using the last {most} of {len(cases)} stories. --stories sets how many.", "dim")
            break
        try:
            prompters.insert(0, solver.examine(case))
            chosen.insert(0, case)
        except Unfit as unfit:
            display.warn(f"{case.story.id} is left out: {unfit}")
    return chosen, prompters
