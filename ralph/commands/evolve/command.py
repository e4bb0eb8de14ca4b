"""An evolve from beginning to end: choose the stories, ask, tune, and offer or adopt the winner."""

from dataclasses import dataclass, field

from ralph.commands.evolve import display, temp_repo
from ralph.commands.evolve.benchmark import Benchmark, Case, candidates
from ralph.commands.evolve.records import Records
from ralph.commands.evolve.replay import Prompter, Solver, Unfit
from ralph.commands.evolve.reviser import Advisers
from ralph.commands.evolve.spending import Spending, without_resuming
from ralph.commands.evolve.tuning import Tuning, TuningPlan
from ralph.commands.evolve.watch import Watch
from ralph.model.config import Config
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.project.locations import Project
from ralph.project.templates import OVERRIDES, Templates
from ralph.runner import full_disk
from ralph.runner.options import Options
from ralph.runner.settings import check_reviewer, settings
from ralph.system.signals import Signals
from ralph.views import ask
from ralph.views.console import mask_secrets_of, say
from ralph.views.output import has_keyboard, spooled

_DEFAULT_GENERATIONS = 3
_DEFAULT_TRIALS = 2
_DEFAULT_STORIES = 12


@dataclass(frozen=True)
class EvolveOptions:
    """What the command line said. None stands for a flag that was not given."""

    generations: int | None = None
    trials: int | None = None
    stories: int | None = None
    options: Options = field(default_factory=Options)


def evolve(project: Project, asked: EvolveOptions, *, yes: bool, adopt: bool) -> int:
    """Returns the exit code."""
    has_tuning_flags = asked != EvolveOptions() or project.named_prd is not None
    if adopt and not has_tuning_flags and (earlier := _earlier_winner(project, yes=yes)):
        say(earlier.adopt(project))
        return 0
    mask_secrets_of(project)
    signals = Signals()
    with signals.handled() as cancel:
        config = settings(project, asked.options)
        for warning in check_reviewer(config, project.root, [], installed=True):  # each has checks of its own
            display.show_warning(warning)
        spending = Spending(config.limits)
        watch = Watch(project, config.limits.time, spending.budget, cancel)
        with watch.watching(), spooled(lambda: watch.cancel.wish is not None):
            try:
                tuning = _prepare(project, asked, config, spending, watch, signals, yes=yes)
            except Halt as halt:
                raise Halt(without_resuming(halt.ending)) from None
            return _conclude(project, tuning, _tune(project, tuning), adopt=adopt)


def _conclude(project: Project, tuning: Tuning, ending: Ending, *, adopt: bool) -> int:
    display.show_result(tuning, ending, project.name(tuning.records.home))
    if tuning.best.outcome == "won":
        finished_or_reached_a_limit = ending.exit_code in (0, 1) and ending.reason != "stopped"
        if adopt and finished_or_reached_a_limit:
            say(tuning.records.adopt(project))
        else:
            command = "ralph evolve --adopt"
            say(f"Your template is unchanged. To use the winner: {command}", command=command)
    return ending.exit_code


def _earlier_winner(project: Project, *, yes: bool) -> Records | None:
    """What --adopt by itself adopts. With --yes and no winner waiting, there is a new evolve instead."""
    last = Records.with_last_winner(project)
    if yes:
        return last if last and last.is_waiting(project) else None
    if last is None:
        raise RalphError("No template has won yet, so there is none to adopt. Run `ralph evolve` first.")
    return last


def _tune(project: Project, tuning: Tuning) -> Ending:
    """However it ends, what was scored until then is still shown."""
    try:
        return tuning.work()
    except Halt as halt:
        return without_resuming(halt.ending)
    except (RalphError, OSError) as error:
        return Ending("error", full_disk.explain(error, [project.git.common_dir]) or str(error))


def _prepare(
    project: Project,
    asked: EvolveOptions,
    config: Config,
    spending: Spending,
    watch: Watch,
    signals: Signals,
    *,
    yes: bool,
) -> Tuning:
    """All that comes before the first agent is started, up to the user's consent."""
    git = project.git
    templates = Templates.load(project.root)
    templates.check_syntax()
    solver = Solver(git, config, _own_templates(project, templates), display.show_event, watch)
    temp_repo.sweep()
    cases, prompters = _choose(candidates(project), asked.stories or _DEFAULT_STORIES, solver)
    plan = TuningPlan(
        Benchmark.split(cases),
        prompters,
        generations=asked.generations or _DEFAULT_GENERATIONS,
        trials=asked.trials or _DEFAULT_TRIALS,
    )
    for prompter in prompters:
        prompter(templates)  # raises if the project's own template does not render
    display.show_plan(plan, config)
    if not yes:
        with signals.asking():
            _ask_to_start()
    advisers = Advisers(git, config, templates, plan.benchmark, spending, display.show_event, watch.cancel)
    return Tuning(plan, solver, advisers, spending, Records.new(project), display.show_replay)


def _own_templates(project: Project, templates: Templates) -> dict[str, str]:
    ejected = {path.name.split(".")[0] for path in (project.root / OVERRIDES).glob("*")}
    return {name: source for name, source in templates.sources.items() if name in ejected}


def _choose(cases: list[Case], most: int, solver: Solver) -> tuple[list[Case], list[Prompter]]:
    """The latest stories that are fit to judge by, oldest first, and what makes the prompt of each."""
    chosen: list[Case] = []
    prompters: list[Prompter] = []
    if cases:
        say("Checking that each story's own checks fail before any work…", "dim")
    for case in reversed(cases):
        if len(chosen) == most:
            say(f"Using the last {most} of {len(cases)} stories. --stories sets how many.", "dim")
            break
        solver.cancel.check()
        try:
            prompters.insert(0, solver.examine(case))
            chosen.insert(0, case)
        except Unfit as unfit:
            display.show_warning(f"{case.story.id} is left out: {unfit}")
    return chosen, prompters


def _ask_to_start() -> None:
    if not has_keyboard():
        raise RalphError("Not started, as there is no terminal to ask in. Add --yes to agree to these runs.")
    if not ask.confirm("\nStart?"):
        raise RalphError("Not started. No agent was run.")
