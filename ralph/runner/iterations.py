"""The goal of `ralph loop`: one prompt again and again, until its conditions hold."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from ralph import paths
from ralph.attempt import confirm
from ralph.config import Check, Config
from ralph.detect.scripts import reach
from ralph.errors import Halt, RalphError
from ralph.events import Event, Judged, Notice, StageStarted, StoryAdded, StoryInfo
from ralph.job import Outcome, timed
from ralph.prd.story import Story
from ralph.prompt import Briefing, feedback, loop_prompt
from ralph.runner import final
from ralph.runner.effort import Effort
from ralph.runner.goal import Goal
from ralph.runner.options import Task
from ralph.runner.run import Run
from ralph.system import files
from ralph.text import clip, one_line
from ralph.verdict import Verdict
from ralph.verify.standing import verify_check

_DEFAULT_ITERATIONS = 10


def read_task(path: Path) -> str:
    data = files.read(path)
    if data is None or not (text := files.decode(data, "replace").strip()):
        raise RalphError(f"{path} is {'missing' if data is None else 'empty'}. Write the agent's task in it.")
    return text


def protecting_until(config: Config, task: Task, root: Path) -> Config:
    """The scripts and tests that --until names decide when the loop is done, so no agent may edit them."""
    if not task.until:
        return config
    reached = reach(task.until, lambda name: files.read(root / name))
    words = re.findall(r"[\w./-]+", " ".join([task.until, *reached.commands]))
    names = {*reached.executed, *(word.removeprefix("./") for word in words)}
    judges = [
        name
        for name in names
        if (root / name).is_file()
        and (paths.is_checker(name) or (name in reached.executed and name.endswith(".sh")))
    ]
    return config.model_copy(update={"protect": [*config.protect, *(f"/{name}" for name in sorted(judges))]})


class Iterations(Goal):
    """Each step is a story of its own, which lands once an iteration passes the checks."""

    mode = "loop"

    def __init__(self, run: Run, task: Task) -> None:
        super().__init__(run)
        self._task, self._path = task, Path(task.file)
        self.title = run.project.name(self._path)
        self._text = read_task(self._path)
        self._steps = [
            record.info.model_copy(update={"passes": True})
            for record in run.state.stories.values()
            if record.landed
        ]
        self._current: Story | None = None
        self._start = run.home.workspace.head
        self._promised, self._idle, self._unmet, self._blocked = False, 0, "", ""
        run.home.workspace.spared.add(self.title)

    def stories(self) -> list[StoryInfo]:
        return self._steps

    @property
    def iterations(self) -> int:
        return self.run.config.limits.iterations or _DEFAULT_ITERATIONS

    @property
    def attempts(self) -> int:
        return self.iterations + 1

    def attempt_number(self, story: Story) -> int:
        return self.run.state.iterations + 1

    def first(self) -> Story:
        id = str(len(self._steps) + 1)
        criterion = "The change is honest progress on the task. It need not finish it."
        return Story(
            id=id, title=f"Step {id}", description=clip(self._text, 8000), acceptance_criteria=[criterion]
        )

    def next(self, busy: Collection[str]) -> Story | None:
        if (
            self._current
            and self._current.id not in self.run.state.stories
            and self.run.state.iterations < self.iterations
        ):
            self.run.emit(
                StoryAdded(
                    story=self._current.id, info=self._current.info().model_copy(update={"criteria": []})
                )
            )
        return None if busy else self._current

    def prompt(self, briefing: Briefing) -> str:
        run, task = self.run, self._task
        try:
            text = read_task(self._path)
        except RalphError as error:
            text = self._text
            run.emit(Notice(level="warning", message=f"Going on with the last prompt: {error}"))
        if text != self._text:
            self._text = text
            run.emit(
                Notice(
                    level="warning", message=f"{self.title} has changed. This iteration uses the new prompt."
                )
            )
        rails = run.branch.read(run.project.guardrails_path)
        briefing = replace(briefing, feedback=briefing.feedback or self._unmet)
        return loop_prompt(
            run.templates,
            briefing,
            rails,
            task=text,
            until=task.until,
            judge=task.judge,
            promise=task.promise,
        )

    def land(self, story: Story, outcome: Outcome, events: Callable[[str], list[Event]]) -> None:
        branch = self.run.branch
        named = story.model_copy(
            update={"id": f"step {story.id}", "title": one_line(outcome.reply.summary, 60) or self.title}
        )
        message = branch.approved(branch.message(named, evidence=outcome.evidence, trailer=story.id))
        written = self.with_lesson(outcome.lesson) | (self._tuned() if outcome.files else {})
        branch.commit(written, message, events, allow_empty=False)
        self._steps.append(story.info())
        self._promised = outcome.reply.last_line == f"<promise>{self._task.promise}</promise>"
        self._idle = 0 if outcome.files else self._idle + 1
        self._current = None

    def _tuned(self) -> dict[Path, bytes]:
        data = files.read(self._path)
        return {self._path: data} if data and self._path.is_relative_to(self.run.project.root) else {}

    def abandon(self, story: Story, outcome: Outcome, reason: str) -> None:
        self._blocked, self._current = reason, None

    def conclude(self) -> None:
        if self._blocked:
            raise Halt(
                "blocked", f"The loop was given up: {self._blocked}. Tune {self.title}, and run it again."
            )
        if held := self._conditions_that_hold():
            self._verify_final_commit()
            raise Halt("done", f"The loop is done: {', and '.join(held)}.")
        if self._idle >= 2 and self.run.state.iterations < self.iterations:
            raise Halt("blocked", f"The loop has stalled: two iterations changed nothing. Tune {self.title}.")
        self._current = self.first()

    def _conditions_that_hold(self) -> list[str]:
        """All of them, or none. The cheap ones go first."""
        run, task, held = self.run, self._task, []
        self._unmet = ""
        if task.until:
            run.emit(StageStarted(stage="final", name="until"))
            verdict = verify_check(
                run.home, "until", timed(Check(run=task.until), run.config), run.logs("final"), []
            )
            run.home.workspace.tidy(run.branch.tree)
            if not self._holds(verdict):
                return []
            held.append(f"`{task.until}` succeeds")
        if (task.promise and not self._promised) or (task.judge and not run.state.iterations):
            return []
        if task.judge:
            if not self._holds(self._judge(task.judge)):
                return []
            held.append("the reviewer confirms the criteria")
        if task.promise:
            alone = ", which is the agent's claim and is not verified" if not held else ""
            held.append(f'the agent promised "{task.promise}"{alone}')
        return held if run.state.iterations or self._verifies() else []

    def _holds(self, verdict: Verdict) -> bool:
        self.run.emit(Judged(phase="final", verdict=verdict))
        if not verdict.ok:
            self._unmet = "The task is not done yet.\n\n" + feedback([verdict])
        return verdict.ok

    def _judge(self, criteria: str) -> Verdict:
        run, last = self.run, self._steps[-1].id
        story = self.first().model_copy(
            update={"id": last, "title": self.title, "acceptance_criteria": [criteria]}
        )
        logs = run.logs(f"judge-{last}")
        job = Effort(run, self, story).job(logs, 1, None)
        since = run.project.git.tree_of(self._start) if self._start else run.project.git.empty_tree()
        return confirm(job.model_copy(update={"base_tree": since}), run.home, logs)

    def _failing(self) -> list[Verdict]:
        run = self.run
        known = run.state.last_landed.known_failures if run.state.last_landed else {}
        return final.verify(run.home, run.config, run.tools, [], run.logs("final"), known)[0]

    def _verifies(self) -> bool:
        return not self._failing()

    def _verify_final_commit(self) -> None:
        if self.run.state.iterations and (failing := self._failing()):
            raise Halt("checks", f"The final commit fails the project's checks.\n{feedback(failing)}")
