"""The generations: analyse, revise, validate, replay, compare."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ralph.commands.evolve import proposal, temp_repo
from ralph.commands.evolve.benchmark import Benchmark, Case
from ralph.commands.evolve.records import Records
from ralph.commands.evolve.replay import Prompter, Solver
from ralph.commands.evolve.reviser import Advisers
from ralph.commands.evolve.scores import Generation, Replay, Score, objection
from ralph.commands.evolve.spending import Spending
from ralph.model.ending import Ending
from ralph.model.text import safe_name
from ralph.system.process import Shell


@dataclass(frozen=True)
class TuningPlan:
    benchmark: Benchmark
    prompters: list[Prompter]
    """For the training stories, then the held-out ones."""
    generations: int
    trials: int
    """How often each story is replayed with each template."""

    @property
    def replays(self) -> int:
        """At most. The project's own template is replayed too."""
        return len(self.prompters) * self.trials * (self.generations + 1)

    @property
    def consultations(self) -> int:
        """At most: the analyst and the reviser are each asked once for a generation."""
        return 2 * self.generations


@dataclass
class Tuning:
    plan: TuningPlan
    solver: Solver
    advisers: Advisers
    spending: Spending
    records: Records
    on_replay: Callable[[int, Replay], None]
    history: list[Generation] = field(default_factory=list)
    """The last one is the generation in hand."""

    @property
    def best(self) -> Generation:
        """The latest winner, or else the project's own template."""
        winners = [generation for generation in self.history if generation.outcome == "won"]
        return winners[-1] if winners else self.history[0]

    def work(self) -> Ending:
        """Raises Halt if a limit, an outage or a signal cuts it short. What was scored stays on record."""
        self._score_own_template()
        for number in range(1, self.plan.generations + 1):
            held_out = self.best.held_out
            if held_out and held_out.is_unbeatable:
                message = "Nothing can do better: every held-out replay passes, and no cost is known."
                return Ending("done", message)
            self._try_generation(number, self.best)
        return Ending("done", "")

    def _score_own_template(self) -> None:
        self.history.append(Generation(number=0, template=self.advisers.templates.sources["implement"]))
        self._record(training=self._score(self.plan.benchmark.training, "training"))
        self._record(held_out=self._score(self.plan.benchmark.held_out, "held-out"), outcome="baseline")

    def _try_generation(self, number: int, best: Generation) -> None:
        logs = self.records.folder(number)
        earlier = self.history[1:]
        self.history.append(Generation(number=number, parent=best.number, template=best.template))
        analysis = self.advisers.analyse(best, logs)
        template, why = self.advisers.revise(best, analysis, earlier, logs)
        self._record(analysis=analysis, template=template, why=why)
        if fault := self._fault(template, best):
            self._record(outcome="invalid", reason=fault)
            return
        new = self._record(training=self._score(self.plan.benchmark.training, "training"))
        if not objection(new, best):  # otherwise the held-out replays would be paid for in vain
            new = self._record(held_out=self._score(self.plan.benchmark.held_out, "held-out"))
        if reason := objection(new, best):
            self._record(outcome="refused", reason=reason)
        else:
            self._record(outcome="won")

    def _fault(self, template: str, best: Generation) -> str | None:
        if not template:
            return "the reviser's reply held no template"
        sources = self.advisers.templates.sources | {"implement": best.template}
        first_held_out = len(self.plan.benchmark.training)
        training, held_out = self.plan.prompters[:first_held_out], self.plan.prompters[first_held_out:]
        with temp_repo.scratch() as folder:
            shell = Shell(folder, cancel=self.solver.cancel)
            return proposal.fault(template, sources, training, held_out, shell)

    def _score(self, cases: list[Case], folder_name: str) -> Score:
        """Replay these stories with the template of the generation in hand."""
        generation = self.history[-1]
        folder = self.records.folder(generation.number) / folder_name
        replays = []
        for number, case in enumerate(cases * self.plan.trials, 1):
            self.solver.cancel.check()
            logs = folder / f"{number}-{safe_name(case.story.id)}"
            replay = self.solver.replay(case, generation.template, self.spending, logs)
            self.on_replay(generation.number, replay)
            replays.append(replay)
        return Score.of(replays)

    def _record(self, **facts: Any) -> Generation:
        """Add what is now known to the generation in hand, and write it to its folder."""
        generation = self.history[-1].model_copy(update=facts)
        self.history[-1] = generation
        self.records.keep(generation, parent=self.history[generation.parent or 0])
        return generation
