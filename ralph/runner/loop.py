"""The one loop: pick, submit, wait, land. Serial, parallel and remote runs differ only in their slots."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ralph import schedule
from ralph.errors import Halt, RalphError
from ralph.events import AttemptFinished, AttemptStarted, NoteAdded, Notice, Result, StoryBlocked
from ralph.job import Job, Outcome
from ralph.prd.story import Story
from ralph.prompt import feedback
from ralph.runner import landing, notify, parking
from ralph.runner.effort import Effort
from ralph.runner.goal import Goal
from ralph.runner.run import Run
from ralph.runner.slots import Slot, SlotLost
from ralph.text import count, one_line


@dataclass(frozen=True)
class Running:
    effort: Effort
    job: Job
    slot: Slot
    logs: Path
    shares: int


class Loop:
    def __init__(self, run: Run, goal: Goal, slots: list[Slot]) -> None:
        self.run, self.goal, self.free = run, goal, list(slots)
        self.running: dict[Future[Outcome], Running] = {}
        self.efforts: dict[str, Effort] = {}
        self.parked = run.project.git.refs(parking.folder(run.feature))
        self.stop: Halt | None = None
        self.session: str | None = None

    def work(self) -> NoReturn:
        """Ends by raising Halt, with the reason "done" if all went well."""
        with ThreadPoolExecutor(len(self.free)) as threads:
            try:
                while True:
                    self.run.cancel.check()
                    self._take_requests()
                    held_back = self._fill_slots(threads)
                    if self.running:
                        finished, _ = wait(self.running, return_when=FIRST_COMPLETED)
                        self._settle(next(future for future in self.running if future in finished))
                    elif held_back:
                        raise held_back
                    else:
                        self.goal.conclude()
            finally:
                self._wind_down()

    # Pick and submit

    def _fill_slots(self, threads: ThreadPoolExecutor) -> Halt | None:
        """Start every story that can start. Returns the limit that held one back, if any."""
        run, starting = self.run, list[Story]()
        busy, limit = {attempt.job.story.id for attempt in self.running.values()}, None
        while len(starting) < len(self.free) and (story := self.goal.next(busy)):
            if limit := self._limit(len(busy)):
                break
            starting.append(story)
            busy.add(story.id)
        for story in starting:
            run.branch.follow()
            effort, logs = self._effort(story), run.next_logs(story)
            job = effort.job(logs, len(busy), self.session)
            slot = self.free.pop(0)
            where = str(logs.relative_to(run.project.journal.home))
            run.emit(AttemptStarted(story=story.id, attempt=job.attempt, base=job.base, logs=where))
            self.running[threads.submit(slot.run, job, logs)] = Running(effort, job, slot, logs, len(busy))
        return limit

    def _limit(self, under_way: int) -> Halt | None:
        if self.run.state.iterations + under_way >= self.goal.iterations:
            return self.stop or schedule.reached("iterations", count(self.goal.iterations, "iteration"))
        return self.stop or schedule.spent(self.run.config.limits, self.run.state.run_usage)

    def _effort(self, story: Story) -> Effort:
        if story.id not in self.efforts:
            parked = self.parked.pop(parking.ref(self.run.feature, story.id), None)
            self.efforts[story.id] = Effort(self.run, self.goal, story, parked)
            if parked:
                self.run.emit(Notice(story=story.id, message=f"Taking up the parked work on {story.id}"))
        return self.efforts[story.id]

    def _take_requests(self) -> None:
        run, inbox = self.run, self.run.inbox
        if inbox.pending("stop"):
            self.stop = Halt("stopped", "Stopped by `ralph stop`. Run the command again to go on.")
        for path, text in inbox.pending("note"):
            run.emit(NoteAdded(text=str(text)))
            path.unlink()
        for path, story in inbox.pending("story") if self.goal.mode == "run" else ():
            try:
                self.goal.add(story)
            except RalphError as error:
                run.emit(Notice(level="warning", message=f"This story could not be added: {story}. {error}"))
            path.unlink()

    # Land, or learn from the failure

    def _settle(self, future: Future[Outcome]) -> None:
        attempt = self.running.pop(future)
        self.free.append(attempt.slot)
        effort, job = attempt.effort, attempt.job
        try:
            outcome = effort.absorb(future.result())
        except SlotLost as lost:
            self._finish(job, "lost", str(lost))
            return
        self.session = outcome.session or self.session
        self.stop = Halt(*outcome.unaccounted) if outcome.unaccounted else self.stop
        try:
            if outcome.halt:
                raise Halt(*outcome.halt)
            if outcome.passed and not attempt.slot.is_home:
                job, outcome = landing.bring_home(effort, job, outcome, attempt.logs)
            if outcome.passed and self.run.options.step:
                outcome = landing.ask_person(effort, job, outcome)
            if outcome.passed:
                landing.land(effort, job, outcome)
                del self.efforts[job.story.id]
                return
        except landing.Unlanded as unlanded:
            if unlanded.then:
                effort.keep(job, outcome.tree)
            self._finish(job, unlanded.result, unlanded.reason)
            if unlanded.then:
                self.run.emit(unlanded.then)
            return
        except (Halt, RalphError, OSError) as error:
            effort.keep(job, outcome.tree)
            self._finish(job, "interrupted", str(error))
            only_its_share = (
                attempt.shares > 1 and isinstance(error, Halt) and error.reason in ("cost", "tokens")
            )
            if only_its_share:
                return
            raise
        self._fail(effort, job, outcome)

    def _fail(self, effort: Effort, job: Job, outcome: Outcome) -> None:
        run, story, first = self.run, job.story, outcome.failed[0]
        effort.keep(job, outcome.tree)
        told = feedback(outcome.failed, run.state.stories[story.id].attempts[-1].denied)
        reason = first.summary if first.stage in ("guard", "agent") else f"{first.name}: {first.summary}"
        self._finish(
            job, "failed", reason, feedback=told, summary=outcome.reply.summary, files=outcome.files[:200]
        )
        if reason_to_give_up := effort.failed(job, outcome, told):
            self.efforts.pop(story.id).announce_parked()
            run.emit(StoryBlocked(story=story.id, reason=reason_to_give_up))
            self.goal.abandon(story, outcome, reason_to_give_up)
            if self.running or self.goal.next(()):
                notify.send(run, "blocked")

    def _finish(self, job: Job, result: Result, reason: str, **more: Any) -> None:
        self.run.emit(
            AttemptFinished(
                story=job.story.id, attempt=job.attempt, result=result, reason=one_line(reason, 400), **more
            )
        )

    def _wind_down(self) -> None:
        """End the attempts in hand, park all unfinished work, and leave the workspace clean."""
        self.run.cancel.set("stopped", "The run is ending.")
        for future, attempt in self.running.items():
            if future.exception() is None:
                attempt.effort.keep(attempt.job, future.result().tree)
            self._finish(attempt.job, "interrupted", "the run ended")
        for effort in self.efforts.values():
            effort.announce_parked()
