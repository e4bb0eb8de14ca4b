"""One story's attempts within a run: makes each Job, and says when to give the story up."""

import math
from pathlib import Path

from ralph.model.config import Config
from ralph.model.events import Notice
from ralph.model.objections import Objections
from ralph.model.story import Task
from ralph.model.text import count, listed
from ralph.model.verdict import Verdict
from ralph.project import guardrails
from ralph.runner.context import Run
from ralph.runner.failure_log import ENOUGH_TO_ANALYSE, FailureLog
from ralph.runner.goals import Goal
from ralph.runner.parking import ParkedWork
from ralph.runner.prompt import MEMORY_BYTES, Briefing
from ralph.verify.baseline import baseline
from ralph.verify.job import Assignment, Baseline, Job, Lesson, Outcome, Reply
from ralph.verify.review.additions import missing_from
from ralph.verify.running_attempt import RALPH

_REWORDED = "The person has reworded or removed its criterion since."
_SPLIT = "It keeps outgrowing the agent's context: split it into smaller stories"


class StoryAttempts:
    def __init__(self, run: Run, goal: Goal, task: Task) -> None:
        self.run, self.goal, self.task = run, goal, task
        git = run.project.git
        self.parked = ParkedWork(git, run.spec.feature, task.id, run.home.workspace.backups, run.emit)
        self.must_keep: set[str] = set()
        """The stories that landed while this one was being worked on elsewhere."""
        self.is_finished = False
        """The parked work failed through no fault of its own, so the next attempt only judges it again."""
        self._failures = FailureLog(git)
        self._reply = Reply()
        self._lesson: Lesson | None = None
        self._was_analysed = False
        self._uses_stronger_model = False
        self._baselines: dict[str, Baseline] = {}

    # Before an attempt

    def job(self, logs: Path, shares: int, session: str | None) -> Job:
        """The budget that is left is divided among `shares` attempts."""
        run, goal, task = self.run, self.goal, self.task
        start = self.parked.on_top_of(run.branch.tip) or run.branch.tree
        assignment = Assignment(
            task=task,
            config=self._config(),
            toolchain=run.toolchain,
            own=run.spec.own,
            policy=goal.policy,
            attempt=goal.attempt_number(task),
            baseline=self.baseline(logs),
            keep_green=goal.keep_green(task, self.must_keep),
            objections=self._objections(start),
        )
        briefing = Briefing(
            **dict(assignment),
            feedback=self.parked.conflict or run.state.stories[task.id].feedback,
            continues=start != run.branch.tree,
            earlier_diff=self.parked.conflicting_diff,
            notes=[*run.state.notes, *self._failures.persons_comments],
            lesson=self._lesson,
        )
        others = goal.others(task)
        finished = self._reply if self.is_finished and briefing.continues else None
        self.is_finished = False
        return Job(
            **dict(assignment),
            base=run.branch.tip,
            base_tree=run.branch.tree,
            start=start,
            templates=run.templates.sources,
            prompt=goal.prompt(briefing),
            ralph_command=RALPH,
            analysis=None if finished else self._analysts_prompt(),
            other_checks={other.id: other.checks for other in others},
            open_stories=[other.id for other in others if not other.passes],
            cited_tests=goal.cited_tests(task),
            later_stories=goal.later_stories(task),
            finished=finished,
            steps=self._reply.browser,
            rejected=self._failures.rejected,
            budget=run.budget.after(run.state.run_usage).shared_by(shares),
            keep_session=goal.keeps_session,
            session=session,
        )

    def baseline(self, logs: Path) -> Baseline:
        """How the checks do on the branch's tip."""
        run, tree = self.run, self.run.branch.tree
        if tree not in self._baselines:
            if run.home.workspace.tree != tree:
                run.branch.check_out()
            logs.mkdir(parents=True, exist_ok=True)
            quietly = not self.goal.policy.needs_evidence  # then "it failed before" is no news
            self._baselines = {tree: baseline(run.checks(logs), self.task, blank=run.blank, quietly=quietly)}
        return self._baselines[tree]

    def _objections(self, start: str) -> Objections:
        """Those of earlier reviews, in this run or before, as far as they fit the story and its work."""
        if self.goal.policy.review == "never":
            return Objections()
        objections = self.run.state.stories[self.task.id].objections
        gone = objections.additions
        if start != self.run.branch.tree:
            gone = missing_from(self.run.project.git, start, objections.additions)
        objections = objections.without(gone)
        criteria = [None, *self.task.criteria_to_review]
        outdated = [objection.number for objection in objections.open if objection.criterion not in criteria]
        return objections.with_contests(dict.fromkeys(outdated, _REWORDED))

    def _config(self) -> Config:
        config = self.run.config
        if not self._uses_stronger_model:
            return config
        agent = config.agent.model_copy(update={"model": config.agent.stronger_model})
        return config.model_copy(update={"agent": agent})

    def _analysts_prompt(self) -> str | None:
        """The analyst is asked once for a story."""
        run, failures = self.run, self._failures.for_the_analyst
        if self._was_analysed or len(failures) < ENOUGH_TO_ANALYSE or not run.config.guardrails.enabled:
            return None
        self._was_analysed = True
        known = guardrails.newest(run.branch.files.read(run.project.guardrails_path), MEMORY_BYTES // 4)
        return run.templates.render(
            "analyze", story=self.task.as_story(), failures=failures, guardrails=known
        )

    # After it

    def with_earlier_notes(self, outcome: Outcome) -> Outcome:
        """Notes and the lesson outlast the attempt that brought them. Returns the outcome with all so far."""
        old, new = self._reply, outcome.reply
        so_far = {
            "learnings": list(dict.fromkeys(old.learnings + new.learnings)),
            "patterns": list(dict.fromkeys(old.patterns + new.patterns)),
            "notes": new.notes if old.notes in new.notes else f"{old.notes}\n{new.notes}".strip(),
        }
        self._reply = new.model_copy(update=so_far)
        self._lesson = outcome.lesson or self._lesson
        return outcome.model_copy(update={"reply": self._reply, "lesson": self._lesson})

    def failed(self, job: Job, outcome: Outcome, feedback: str) -> str | None:
        """Why to give the story up now, if so."""
        self.parked.forget_conflict()
        stuck = self._failures.add(job, outcome, feedback)
        for verdict in outcome.failed:
            if verdict.kind in ("blocked", "unverifiable"):  # another attempt could not help
                return self._with_advice(verdict.summary, outcome.failed)

        limit = self.goal.attempts
        left = (limit or math.inf) - self.run.state.stories[self.task.id].spent
        if left > 0 and (stuck or left == 1) and self._move_to_stronger_model():
            return None
        if stuck:
            return self._with_advice(stuck, outcome.failed)
        if limit and left <= 0:
            return self._with_advice(f"it is out of attempts after {count(limit, 'failure')}", outcome.failed)
        if self._failures.overflows == 2:
            self.run.emit(Notice(story=self.task.id, level="warning", message=_SPLIT))
        return None

    def _move_to_stronger_model(self) -> bool:
        model, id = self.run.config.agent.stronger_model, self.task.id
        if not model or self._uses_stronger_model:
            return False
        self._uses_stronger_model = True
        self._failures.start_a_new_streak()
        self.run.emit(Notice(story=id, message=f"{id} is stuck, so it moves to the model {model}"))
        return True

    def _with_advice(self, reason: str, failed: list[Verdict]) -> str:
        if crashes := [verdict.summary for verdict in failed if verdict.kind == "crash"]:
            reason += f". Look at the agent first: {crashes[0].rstrip('.')}"
        if self._failures.overflows >= 2:
            reason += f". {_SPLIT}"
        if rivals := self._rivals(failed):
            reason += (
                f". {self.task.id} and {listed(rivals)} could not be made to pass together: mend one's "
                "checks, or name the outdated one in the other's `supersedes`"
            )
        return reason

    def _rivals(self, failed: list[Verdict]) -> list[str]:
        """For a story that was reopened: the story that broke it, and those that mending it breaks."""
        reopened = self.run.state.stories[self.task.id].reopened
        if reopened is None:
            return []
        ids = [reopened.broken_by, *(verdict.earlier_story for verdict in failed)]
        return [id for id in dict.fromkeys(ids) if id and id != self.task.id]
