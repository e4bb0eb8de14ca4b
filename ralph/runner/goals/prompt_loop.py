"""The goal of `ralph loop`: one prompt again and again, until its conditions hold."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ralph.model import feature_key
from ralph.model.ending import Ending
from ralph.model.errors import RalphError
from ralph.model.events import Notice, StoryAdded, StoryInfo, StoryReviewed
from ralph.model.policy import Policy
from ralph.model.story import Task
from ralph.model.text import clip, decode, one_line
from ralph.project import feature_branch, runner_files
from ralph.project.locations import Project
from ralph.runner import final_checks
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.goal_spec import GoalSpec
from ralph.runner.goals.base import IN_USE, Goal
from ralph.runner.goals.loop_conditions import ConditionResult, Conditions
from ralph.runner.options import LoopOptions
from ralph.runner.prompt import Briefing, feedback, loop_prompt
from ralph.system import files
from ralph.verify.job import Outcome

_DEFAULT_ITERATIONS = 10
_LARGEST_PROMPT = 1 << 20
_COMMAND_NOT_FOUND = 127
_CRITERION = "The change is honest progress on the task. It need not finish it."


class LoopGoal(Goal):
    """Each iteration that passes the checks is a commit. Verification knows only its task and its policy.

    Each commit to be made is a task with a number, which the journal files under `story`.
    """

    mode = "loop"

    @staticmethod
    def spec(project: Project, loop: LoopOptions) -> GoalSpec:
        path = Path(loop.file)
        _read_prompt(path)
        return GoalSpec(
            project=project,
            feature=feature_key.of_loop(project.name(path)),
            branch=feature_branch.branch_for(project, None, f"loop {path.stem}"),
            own=runner_files.for_loop(project, path),
            file=path,
            prd_path=None,
        )

    def __init__(self, run: Run, loop: LoopOptions) -> None:
        super().__init__(run)
        self._loop, self._path, self._conditions = loop, Path(loop.file), Conditions(run, loop)
        self.title, self.keeps_session = run.project.name(self._path), loop.keep_session
        self._text = _read_prompt(self._path)
        self._landed = [record.state for record in run.state.stories.values()].count("passed")
        self._next: Task | None = None
        self._promised = False
        self._idle = 0
        """How many iterations in a row have changed nothing."""
        self._last = ConditionResult()
        self._given_up = ""
        run.home.workspace.files.leave_to_user(self.title)

    @property
    def policy(self) -> Policy:
        return Policy(
            own_checks_must_pass=False,
            needs_evidence=False,
            tolerance=self.run.tolerance,
            review=self.run.config.review.when,
        )

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or _DEFAULT_ITERATIONS

    @property
    def attempts(self) -> None:
        return None

    # Before the run

    def first(self) -> Task:
        number = str(self._landed + 1)
        return Task(
            id=number,
            title=f"Step {number}",
            description=clip(self._text, 8000),
            acceptance_criteria=[_CRITERION],
            checks=[self._loop.until] if self._loop.until else [],
        )

    def check(self) -> list[str]:
        if self.run.toolchain.checks:
            return []
        return ["No checks are configured or detected, so only the guards judge each iteration."]

    def stories(self) -> list[StoryInfo]:
        records = self.run.state.stories.values()
        return [record.info.model_copy(update={"passes": record.state == "passed"}) for record in records]

    def opening_remarks(self, slots: int) -> list[str]:
        return [IN_USE]

    def noun(self, task: Task) -> str:
        return "the loop"

    def advice_on_a_red_base(self) -> str | None:
        if self._loop.until and self.run.tolerance == "if-proven":
            return "Work is committed once they pass. With --allow-known-failures, partial progress is too."
        return None

    # Each iteration

    def next(self, busy: Collection[str]) -> Task | None:
        return None if busy else self._next

    def head_start(self, task: Task) -> str | None:
        judge = self._conditions.judge
        if not (judge and judge.demonstration) or self.run.state.stories[task.id].attempts:
            return None
        demonstration, judge.demonstration = judge.demonstration, None
        self.run.emit(StoryReviewed(story=task.id, objections=demonstration.objections))
        return demonstration.commit

    def attempt_number(self, task: Task) -> int:
        return self.run.state.iterations + 1

    def prompt(self, briefing: Briefing) -> str:
        run, loop = self.run, self._loop
        self._read_prompt_again()
        changes = {
            "task": briefing.task.model_copy(update={"checks": []}),  # --until need not pass yet
            "feedback": briefing.feedback or self._last.feedback,
        }
        return loop_prompt(
            run.templates,
            briefing.model_copy(update=changes),
            run.branch.files.read(run.project.guardrails_path),
            task=self._text,
            until=loop.until,
            judge=loop.judge,
            promise=loop.promise,
        )

    def _read_prompt_again(self) -> None:
        try:
            text = _read_prompt(self._path)
        except RalphError as error:
            self.run.emit(Notice(level="warning", message=f"Going on with the last prompt: {error}"))
            return
        if text != self._text:
            self._text = text
            message = f"{self.title} has changed, by your hand or the agent's."
            self.run.emit(Notice(level="warning", message=message))

    def land(self, task: Task, outcome: Outcome, events_of: EventsOf) -> None:
        branch = self.run.branch
        written = self.guardrails_with(outcome.lesson)
        if outcome.files and (prompt := _read_if_small(self._path)):  # with a person's edits, if any
            branch.files.accept(self._path, prompt)
            written[self._path] = prompt
        summary = one_line(outcome.reply.summary.partition("<promise>")[0], 60)
        subject = Task(id=f"step {task.id}", title=summary or self.title)
        message = branch.messages.for_task(subject, outcome.evidence, id=task.id)
        branch.commit(written, message, events_of, if_changed=True)
        self._landed += 1
        self._promised = outcome.reply.last_line == f"<promise>{self._loop.promise}</promise>"
        self._idle = 0 if outcome.files else self._idle + 1
        self._next = None

    def abandon(self, task: Task, outcome: Outcome, reason: str) -> None:
        self._given_up, self._next = reason, None

    def skip(self, task: Task) -> Ending:
        return Ending("stopped", "Stopped, as a loop has no other story to go on with.")

    # The end

    def conclude(self) -> Ending | None:
        run = self.run
        if self._given_up:
            advice = f"Tune {self.title}, and run again."
            message = f"The loop was given up: {self._given_up}. {advice}"
            return Ending("blocked", message, brief=f"The loop was given up. {advice}")
        run.branch.follow()
        if ending := self._end_if_the_conditions_hold():
            return ending
        has_room = run.state.iterations < self.iterations
        if self._idle >= 2 and has_room:
            return Ending(
                "blocked", f"The loop has stalled: two iterations changed nothing. Tune {self.title}."
            )
        self._next = task = self.first()
        if has_room and task.id not in run.state.stories:
            run.emit(StoryAdded(story=task.id, info=StoryInfo(id=task.id, title=task.title)))
        return None

    def _end_if_the_conditions_hold(self) -> Ending | None:
        run, until = self.run, self._conditions.run_until()
        is_missing = until and until.code == _COMMAND_NOT_FOUND and "command not found" in until.excerpt
        if until and is_missing and not run.state.iterations:
            return Ending("refused", f"--until cannot be run: {one_line(until.excerpt)}")
        work_so_far = None
        if self._landed:
            work_so_far = Task(id=str(self._landed), title=self.title, description=clip(self._text, 8000))
            if self._loop.judge:
                self._read_prompt_again()  # a person should hear of an edit even if the loop ends here
        self._last = self._conditions.evaluate(until, self._promised, work_so_far)
        if not self._last.held:
            return None
        failures = final_checks.verify(run.checks(run.logs("final")), [], run.known_failures)
        if failures.of_project:
            self._last = ConditionResult(feedback=feedback(failures.of_project))
            return None
        return Ending("done", f"The loop is done: {', and '.join(self._last.held)}.", commit=run.branch.tip)

    def at_the_limit(self, ending: Ending) -> Ending:
        if not self._last.unmet:
            return ending
        return replace(ending, message=f"{self._last.unmet} does not hold yet. {ending.message}")

    def end(self) -> None:
        if not self._path.exists():
            files.write(self._path, self.run.branch.files.read(self._path))


def _read_if_small(path: Path) -> bytes | None:
    return files.read(path) if path.is_file() and path.stat().st_size <= _LARGEST_PROMPT else None


def _read_prompt(path: Path) -> str:
    if not path.is_file():
        raise RalphError(f"{path} is missing. Write the agent's task in it.")
    data = _read_if_small(path)
    if data is None:
        raise RalphError(f"{path} is over 1 MB, which is too long for a prompt. Shorten it.")
    text = decode(data, "replace").strip()
    if not text:
        raise RalphError(f"{path} is empty. Write the agent's task in it.")
    return text
