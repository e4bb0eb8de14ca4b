"""The goal of `ralph loop`: one prompt again and again, until its conditions hold."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ralph.model.config import Check
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Judged, Notice, StageStarted, StoryAdded, StoryInfo
from ralph.model.story import Story
from ralph.model.text import clip, decode, one_line
from ralph.model.verdict import Verdict
from ralph.project.toolchain import with_time_limit
from ralph.runner import final_checks
from ralph.runner.attempt import confirm
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.goal import Goal
from ralph.runner.options import Task
from ralph.runner.prompt import Briefing, feedback, loop_prompt
from ralph.runner.story_attempts import StoryAttempts
from ralph.system import files
from ralph.verify.checks import rules
from ralph.verify.job import Outcome

_DEFAULT_ITERATIONS = 10
_CRITERION = "The change is honest progress on the task. It need not finish it."


def read_task(path: Path) -> str:
    data = files.read(path)
    if data is None or not (text := decode(data, "replace").strip()):
        raise RalphError(f"{path} is {'missing' if data is None else 'empty'}. Write the agent's task in it.")
    return text


class Iterations(Goal):
    """Each step is a story of its own, which lands once an iteration passes the checks."""

    mode = "loop"

    def __init__(self, run: Run, task: Task) -> None:
        super().__init__(run)
        self._task, self._path = task, Path(task.file)
        self.title = run.project.name(self._path)
        self._text = read_task(self._path)
        self._landed = sum(record.state == "passed" for record in run.state.stories.values())
        self._start = run.home.workspace.head.commit
        self._step: Story | None = None
        self._promised = False
        self._idle = 0
        self._unmet = self._unmet_names = self._blocked = ""
        run.home.workspace.files.leave_to_user(self.title)

    def stories(self) -> list[StoryInfo]:
        records = self.run.state.stories.values()
        return [record.info.model_copy(update={"passes": record.state == "passed"}) for record in records]

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or _DEFAULT_ITERATIONS

    @property
    def attempts(self) -> int:
        """A step has no limit but the loop's."""
        spent_before = max((record.spent for record in self.run.state.stories.values()), default=0)
        return spent_before + self.iterations

    def attempt_number(self, story: Story) -> int:
        return self.run.state.iterations + 1

    def first(self) -> Story:
        """--until is each step's own check. It need not pass yet, but it is guarded like any other."""
        id, until = str(self._landed + 1), self._task.until
        return Story(
            id=id,
            title=f"Step {id}",
            description=clip(self._text, 8000),
            acceptance_criteria=[_CRITERION],
            checks=[until] if until else [],
        )

    def next(self, busy: Collection[str]) -> Story | None:
        return None if busy else self._step

    def skip(self, story: Story) -> None:
        raise Halt(Ending("stopped", "Stopped, as a loop has no other story to go on with."))

    def prompt(self, briefing: Briefing) -> str:
        run, task = self.run, self._task
        self._reread()
        story = briefing.story.model_copy(update={"checks": []})
        briefing = replace(briefing, story=story, feedback=briefing.feedback or self._unmet)
        ends = {"until": task.until, "judge": task.judge, "promise": task.promise}
        guardrails = run.branch.read(run.project.guardrails_path)
        return loop_prompt(run.templates, briefing, guardrails, task=self._text, **ends)

    def _reread(self) -> None:
        try:
            before, self._text = self._text, read_task(self._path)
        except RalphError as error:
            self.run.emit(Notice(level="warning", message=f"Going on with the last prompt: {error}"))
            return
        if before != self._text:
            self.run.emit(
                Notice(level="warning", message=f"{self.title} has changed, by your hand or the agent's.")
            )

    def land(self, story: Story, outcome: Outcome, events_of: EventsOf) -> None:
        branch = self.run.branch
        summary = outcome.reply.summary.partition("<promise>")[0]
        named = Story(id=f"step {story.id}", title=one_line(summary, 60) or self.title)
        written = self.with_lesson(outcome.lesson)
        if outcome.files and (tuned := files.read(self._path)):
            branch.accept(self._path, tuned)
            written[self._path] = tuned
        message = branch.messages.for_story(named, outcome.evidence, id=story.id)
        branch.commit(written, message, events_of, if_changed=True)
        self._landed += 1
        self._promised = outcome.reply.last_line == f"<promise>{self._task.promise}</promise>"
        self._idle = 0 if outcome.files else self._idle + 1
        self._step = None

    def end(self) -> None:
        if not self._path.exists():
            files.write(self._path, self.run.branch.read(self._path))

    @property
    def outstanding(self) -> str:
        return f"{self._unmet_names} does not hold yet." if self._unmet_names else ""

    def abandon(self, story: Story, outcome: Outcome, reason: str) -> None:
        self._blocked, self._step = reason, None

    def conclude(self) -> None:
        run = self.run
        if self._blocked:
            advice = f"Tune {self.title}, and run again."
            message = f"The loop was given up: {self._blocked}. {advice}"
            raise Halt(Ending("blocked", message, brief=f"The loop was given up. {advice}"))
        if held := self._conditions_that_hold():
            failing, _ = final_checks.verify(
                run.home, run.config, run.toolchain, [], run.logs("final"), run.known_failures
            )
            if not failing:
                raise Halt(Ending("done", f"The loop is done: {', and '.join(held)}."))
            self._unmet = feedback(failing)
        has_room = run.state.iterations < self.iterations
        if self._idle >= 2 and has_room:
            raise Halt(
                Ending("blocked", f"The loop has stalled: two iterations changed nothing. Tune {self.title}.")
            )
        self._step = step = self.first()
        if has_room and step.id not in run.state.stories:
            run.emit(StoryAdded(story=step.id, info=StoryInfo(id=step.id, title=step.title)))

    def _conditions_that_hold(self) -> list[str]:
        """All of them, or none. The reviewer is asked last, as it costs money."""
        task, held = self._task, []
        self._unmet = self._unmet_names = ""
        if task.until:
            if not self._holds(self._until(task.until)):
                return []
            held.append(f"`{task.until}` succeeds")
        if task.promise and not self._promised:
            self._unmet_names = "--promise"
            return []
        if task.judge:
            if not self._landed or not self._holds(self._judge(task.judge)):
                return []
            held.append("the reviewer confirms the criteria")
        if task.promise:
            alone = "" if held else ", which is the agent's claim and is not verified"
            held.append(f'the agent promised "{task.promise}"{alone}')
        return held

    def _holds(self, verdict: Verdict) -> bool:
        self.run.emit(Judged(phase="final", verdict=verdict))
        if not verdict.ok:
            self._unmet_names = "--until" if verdict.kind == "until" else "--judge"
            self._unmet = f"The task is not done yet.\n\n{feedback([verdict])}"
        return verdict.ok

    def _until(self, command: str) -> Verdict:
        """Its result is remembered from the iteration that has just landed, if there was one."""
        run, check = self.run, with_time_limit(Check(run=command), self.run.config)
        run.emit(StageStarted(stage="final", name="until"))
        result = run.home.check(check, run.logs("final") / "until.log")
        run.home.workspace.restore_after_checks(run.branch.tree)
        if not run.state.iterations and result.code == 127 and "command not found" in result.excerpt:
            raise Halt(Ending("refused", f"--until cannot be run: {one_line(result.excerpt)}"))
        verdict = rules.check_verdict("until", check, result, rules.fault(result, own=True))
        return verdict.model_copy(update={"kind": "until"})

    def _judge(self, criteria: str) -> Verdict:
        """On all that has changed since the run began."""
        run, git, id = self.run, self.run.project.git, str(self._landed)
        story = Story(
            id=id, title=self.title, description=clip(self._text, 8000), acceptance_criteria=[criteria]
        )
        job = StoryAttempts(run, self, story).job(logs := run.logs(f"judge-{id}"), 1, None)
        since = git.tree_of(self._start)
        verdict = confirm(job.model_copy(update={"base_tree": since}), run.home, logs)
        return verdict.model_copy(update={"kind": verdict.kind or "judge"})
