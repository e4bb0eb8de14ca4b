"""One story's attempts within a run: makes each Job, and learns from each failure."""

from dataclasses import dataclass, field
from pathlib import Path

from ralph.model import schedule
from ralph.model.config import Config
from ralph.model.events import Notice, StoryParked
from ralph.model.story import Story
from ralph.model.text import count, listed
from ralph.model.verdict import Verdict
from ralph.project import guardrails
from ralph.project.patches import shortened
from ralph.runner import parking
from ralph.runner.context import Run
from ralph.runner.goal import Goal
from ralph.runner.prompt import MEMORY_BYTES, Briefing
from ralph.verify.baseline import baseline
from ralph.verify.checks.diagnostics import normalize
from ralph.verify.job import Baseline, Job, Lesson, Outcome, Reply

_DIFF_BYTES = 16_000
_SPLIT = "It keeps outgrowing the agent's context: split it into smaller stories"


@dataclass
class StoryAttempts:
    run: Run
    goal: Goal
    story: Story
    parked: str | None = None
    """The commit that holds the work so far, on top of its base."""
    must_keep: set[str] = field(default_factory=set)
    earlier_diff: str = ""
    conflict: str = ""
    reply: Reply = field(default_factory=Reply)
    lesson: Lesson | None = None
    _streak: schedule.Streak = field(default_factory=schedule.Streak)
    _rejected: dict[str, Verdict] = field(default_factory=dict)
    _failures: list[dict[str, str]] = field(default_factory=list)
    _objections: list[str] = field(default_factory=list)
    _overflows: int = 0
    _analysed: bool = False
    _stronger: bool = False
    _baseline: tuple[str, Baseline] | None = None

    # Before an attempt

    def take_up(self, parked: str | None) -> None:
        """Go on from an earlier run's work, unless that was for another story with this id."""
        self.parked = parked
        if parked and self.run.state.stories[self.story.id].attempts:
            self.run.emit(Notice(story=self.story.id, message="Taking up its parked work"))
        elif parked:
            self.run.home.workspace.backups.save_commit(parked)
            self.drop()

    def job(self, logs: Path, shares: int, session: str | None) -> Job:
        run, story, task = self.run, self.story, self.run.options.task
        start, config, others = self._start(), self._config(), self.goal.others(story)
        briefing = Briefing(
            story=story,
            config=config,
            toolchain=run.toolchain,
            own=run.own,
            attempt=self.goal.attempt_number(story),
            baseline=self.baseline(logs),
            tolerance=run.tolerance,
            keep_green=self.goal.keep_green(story, self.must_keep),
            feedback=self.conflict or run.state.stories[story.id].feedback,
            continues=start != run.branch.tree,
            earlier_diff=self.earlier_diff,
            notes=[*run.state.notes, *self._objections],
            lesson=self.lesson,
        )
        return Job(
            story=story,
            attempt=briefing.attempt,
            base=run.branch.tip,
            base_tree=run.branch.tree,
            start=start,
            config=config,
            toolchain=run.toolchain,
            own=run.own,
            templates=run.templates.sources,
            prompt=self.goal.prompt(briefing),
            analysis=self._analysis(),
            baseline=briefing.baseline,
            tolerance=run.tolerance,
            keep_green=list(briefing.keep_green),
            other_checks={other.id: other.checks for other in others},
            open_stories=[other.id for other in others if not other.passes],
            steps=self.reply.browser,
            rejected=self._rejected,
            budget=run.budget.after(run.state.run_usage).shared_by(shares),
            open_ended=task is not None,
            keep_session=bool(task and task.keep_session),
            session=session,
        )

    def baseline(self, logs: Path) -> Baseline:
        """How the checks do on the branch's tip."""
        run = self.run
        if self._baseline is None or self._baseline[0] != run.branch.tree:
            if run.home.workspace.tree != run.branch.tree:
                run.branch.check_out()
            logs.mkdir(parents=True, exist_ok=True)
            self._baseline = (
                run.branch.tree,
                baseline(
                    run.home,
                    self.story,
                    run.config,
                    run.toolchain,
                    logs,
                    blank=run.blank,
                    quietly=run.options.task is not None,
                ),
            )
        return self._baseline[1]

    def _start(self) -> str:
        """The tip, with the work so far on it if that still fits."""
        git, branch = self.run.project.git, self.run.branch
        if self.parked is None:
            return branch.tree
        tree, conflicts = git.rebase_tree(f"{self.parked}^", self.parked, branch.tip)
        if tree is None:
            self.start_over(conflicts)
        return tree or branch.tree

    def _config(self) -> Config:
        config = self.run.config
        agent = config.agent.model_copy(update={"model": config.agent.stronger_model})
        return config.model_copy(update={"agent": agent}) if self._stronger else config

    def _analysis(self) -> str | None:
        run = self.run
        if self._analysed or len(self._failures) < 2 or not run.config.guardrails.enabled:
            return None
        self._analysed = True
        known = guardrails.newest(run.branch.read(run.project.guardrails_path), MEMORY_BYTES // 4)
        return run.templates.render("analyze", story=self.story, failures=self._failures, guardrails=known)

    # After it

    def absorb(self, outcome: Outcome) -> Outcome:
        """Notes and the lesson outlast the attempt that brought them. Returns the outcome with all so far."""
        old, new = self.reply, outcome.reply
        merged = {
            key: list(dict.fromkeys(getattr(old, key) + getattr(new, key)))
            for key in ("learnings", "patterns")
        }
        notes = new.notes if old.notes in new.notes else f"{old.notes}\n{new.notes}".strip()
        self.reply = new.model_copy(update={**merged, "notes": notes})
        self.lesson = outcome.lesson or self.lesson
        return outcome.model_copy(update={"reply": self.reply, "lesson": self.lesson})

    def keep(self, job: Job, outcome: Outcome) -> None:
        """Put the work where neither a crash nor the next story can lose it."""
        if outcome.parked:
            self.parked = outcome.parked
        elif outcome.tree == job.base_tree:
            self.drop()
        else:
            _, self.parked = parking.park(
                self.run.project.git, self.run.feature, self.story.id, outcome.tree, job.base
            )

    def drop(self) -> None:
        if self.parked:
            self.run.project.git.delete_ref(parking.ref(self.run.feature, self.story.id))
            self.parked = None

    def announce_parked(self) -> None:
        if self.parked:
            self.run.emit(
                StoryParked(
                    story=self.story.id, ref=parking.ref(self.run.feature, self.story.id), commit=self.parked
                )
            )

    def start_over(self, conflicts: list[str]) -> None:
        """The work no longer fits on the branch. The next agent gets it as a diff."""
        assert self.parked
        workspace = self.run.home.workspace
        self.earlier_diff = shortened(workspace.git.patch(f"{self.parked}^", self.parked), _DIFF_BYTES)
        self.conflict = (
            f"The earlier work on this story conflicts with what has landed since, in {listed(conflicts)}."
        )
        ref = workspace.backups.save_commit(self.parked)
        self.drop()
        self.run.emit(Notice(story=self.story.id, message=f"{self.conflict} It is kept under {ref}", ref=ref))

    def failed(self, job: Job, outcome: Outcome, feedback: str) -> str | None:
        """Why to give the story up now, if so."""
        stuck = self._remember(job, outcome, feedback)
        left = self.goal.attempts - self.run.state.stories[self.story.id].spent
        if dead_end := [verdict for verdict in outcome.failed if verdict.kind in ("blocked", "unverifiable")]:
            return self._explained(dead_end[0].summary, outcome.failed)
        if left > 0 and (stuck or left == 1) and self._move_to_stronger_model():
            return None
        if stuck or left <= 0:
            out_of_attempts = f"it is out of attempts after {count(self.goal.attempts, 'failure')}"
            return self._explained(stuck or out_of_attempts, outcome.failed)
        if self._overflows == 2:
            self.run.emit(Notice(story=self.story.id, level="warning", message=_SPLIT))
        return None

    def _remember(self, job: Job, outcome: Outcome, feedback: str) -> str | None:
        """Returns why the story is stuck, if it is."""
        first = outcome.failed[0]
        self.conflict = self.earlier_diff = ""
        self._overflows += first.kind == "overflow"
        if len(self._failures) < 2:
            diff = shortened(self.run.project.git.patch(job.base_tree, outcome.tree), _DIFF_BYTES)
            self._failures.append({"feedback": feedback, "diff": diff})
        if first.stage == "person":
            self._objections.append(f"An earlier attempt at this story was {first.summary}")
        if is_final := self._is_on_the_code(first):
            self._rejected.setdefault(outcome.tree, first)
        signature = [
            (v.name, sorted(v.failures) or normalize(v.summary)) for v in outcome.failed if v.kind != "crash"
        ]
        return self._streak.add(repr(signature), outcome.tree if is_final else None, outcome.changed)

    def _is_on_the_code(self, verdict: Verdict) -> bool:
        """As opposed to on work that was put back, on the agent's own browser steps, or on a void review."""
        if verdict.stage == "browser":
            return bool(self.story.browser)
        return verdict.stage in ("check", "verifier", "review") and verdict.kind != "no-review"

    def _move_to_stronger_model(self) -> bool:
        model = self.run.config.agent.stronger_model
        if not model or self._stronger:
            return False
        self._stronger, self._streak = True, schedule.Streak()
        self.run.emit(
            Notice(story=self.story.id, message=f"{self.story.id} is stuck, so it moves to the model {model}")
        )
        return True

    def _explained(self, reason: str, failed: list[Verdict]) -> str:
        if crashes := [verdict.summary for verdict in failed if verdict.kind == "crash"]:
            reason += f". Look at the agent first: {crashes[0].rstrip('.')}"
        if self._overflows >= 2:
            reason += f". {_SPLIT}"
        if reopened := self.run.state.stories[self.story.id].reopened:
            kept = [other.story.id for other in self.goal.keep_green(self.story, ())]
            rivals = [id for id in kept if any(verdict.earlier_story == id for verdict in failed)]
            if rivals := list(dict.fromkeys(filter(None, [reopened.broken_by, *rivals]))):
                reason += (
                    f". {self.story.id} and {listed(rivals)} could not be made to pass together: mend one's "
                    "checks, or name the outdated one in the other's `supersedes`"
                )
        return reason
