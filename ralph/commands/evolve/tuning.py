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
from ralph.model.ending import Ending, Halt
from ralph.model.text import safe_name
from ralph.system.process import Shell


@dataclass(frozen=True)
class Plan:
    benchmark: Benchmark
    prompters: list[Prompter]
    """For the training stories, then the held-out ones."""
    generations: int
    trials: int

    @property
    def replays(self) -> int:
        return len(self.prompters) * self.trials * (self.generations + 1)

    @property
    def consultations(self) -> int:
        return 2 * self.generations


@dataclass
class Tuning:
    plan: Plan
    solver: Solver
    advisers: Advisers
    spending: Spending
    records: Records
    on_replay: Callable[[int, Replay], None]
    history: list[Generation] = field(default_factory=list)
    """The last one is the generation in hand."""

    @property
    def best(self) -> Generation:
        return next((one for one in reversed(self.history) if one.outcome == "won"), self.history[0])

    def work(self, template: str) -> None:
        """Raises Halt if it is cut short. What was scored until then is on record."""
        self.history.append(Generation(number=0, template=template))
        self._note(training=self._score(self.plan.benchmark.training, "training"))
        self._note(held_out=self._score(self.plan.benchmark.held_out, "held-out"), outcome="baseline")
        for number in range(1, self.plan.generations + 1):
            held_out = self.best.held_out
            if held_out and held_out.cost_usd is None and held_out.passes == len(held_out.replays):
                raise Halt(
                    Ending(
                        "done", "Nothing can do better: every held-out replay passes, and no cost is known."
                    )
                )
            self._generation(number, self.best)

    def _generation(self, number: int, best: Generation) -> None:
        logs, earlier = self.records.folder(number), self.history[1:]
        self.history.append(Generation(number=number, parent=best.number, template=best.template))
        analysis = self.advisers.analyse(best, logs)
        template, why = self.advisers.revise(best, analysis, earlier, logs)
        self._note(analysis=analysis, template=template, why=why)
        if fault := self._fault(template, best):
            self._note(outcome="invalid", reason=fault)
            return
        new = self._note(training=self._score(self.plan.benchmark.training, "training"))
        if not objection(new, best):
            new = self._note(held_out=self._score(self.plan.benchmark.held_out, "held-out"))
        reason = objection(new, best)
        self._note(outcome="refused" if reason else "won", reason=reason or "")

    def _fault(self, template: str, best: Generation) -> str | None:
        if not template:
            return "the reviser's reply held no template"
        sources = self.advisers.templates.sources | {"implement": best.template}
        prompters, cut = self.plan.prompters, len(self.plan.benchmark.training)
        with temp_repo.scratch() as folder:
            shell = Shell(folder, cancel=self.solver.cancel)
            return proposal.fault(template, sources, prompters[:cut], prompters[cut:], shell)

    def _score(self, cases: list[Case], part: str) -> Score:
        generation, replays = self.history[-1], list[Replay]()
        for case in cases * self.plan.trials:
            self.solver.cancel.check()
            logs = (
                self.records.folder(generation.number)
                / part
                / f"{len(replays) + 1}-{safe_name(case.story.id)}"
            )
            replays.append(self.solver.replay(case, generation.template, self.spending, logs))
            self.on_replay(generation.number, replays[-1])
        return Score.of(replays)

    def _note(self, **facts: Any) -> Generation:
        generation = self.history[-1] = self.history[-1].model_copy(update=facts)
        self.records.keep(generation, self.history[generation.parent or 0])
        return generation
