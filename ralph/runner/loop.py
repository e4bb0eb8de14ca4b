"""The one loop: pick, submit, wait, land. Serial, parallel and remote runs differ only in their slots."""

import contextlib
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from ralph.model.budget import limit_reached
from ralph.model.ending import RUN_AGAIN, Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import (
    AttemptFinished,
    AttemptStarted,
    NoteAdded,
    Notice,
    Result,
    StoryBlocked,
    StorySkipped,
)
from ralph.model.story import Story
from ralph.model.text import count, one_line
from ralph.runner import landing, notify, parking
from ralph.runner.context import Run
from ralph.runner.goal import Goal
from ralph.runner.prompt import feedback
from ralph.runner.slots import Slot, SlotLost
from ralph.runner.story_attempts import StoryAttempts
from ralph.verify.job import Job, Outcome

STOPPED = Ending("stopped", "Stopped by `ralph stop`.", RUN_AGAIN)
_LOOK_AT_INBOX_EVERY = 0.5


@dataclass
class Attempt:
    attempts: StoryAttempts
    job: Job
    slot: Slot
    logs: Path
    shares: int
    """Among how many attempts the budget was divided."""
    holds_slot: bool = True


class Loop:
    def __init__(self, run: Run, goal: Goal, slots: list[Slot]) -> None:
        self.run, self.goal, self.free = run, goal, list(slots)
        self.running: dict[Future[Outcome], Attempt] = {}
        self.attempts_by_story: dict[str, StoryAttempts] = {}
        self.parked = run.project.git.refs(parking.folder(run.feature))
        self.stop: Ending | None = None
        self.session: str | None = None

    def work(self) -> NoReturn:
        """Ends by raising Halt, with the reason "done" if all went well."""
        with ThreadPoolExecutor(len(self.free)) as threads:
            try:
                while True:
                    self.run.cancel.check()
                    self._take_requests()
                    self._free_slots_of_the_queue()
                    limit = self._fill_slots(threads)
                    if self.running:
                        self._settle_next()
                    elif limit:
                        raise Halt(replace(limit, message=f"{self.goal.outstanding} {limit.message}"))
                    else:
                        self.goal.conclude()
            finally:
                self._wind_down()

    # Pick and submit

    def _fill_slots(self, threads: ThreadPoolExecutor) -> Ending | None:
        """Start every story that can start. Returns the limit that held one back, if any."""
        busy = {attempt.job.story.id for attempt in self.running.values()}
        starting, limit = list[Story](), None
        while len(starting) < len(self.free) and (story := self.goal.next(busy)):
            if limit := self.stop or self._limit(len(busy)):
                break
            starting.append(story)
            busy.add(story.id)
        for story in starting:
            attempt = self._prepare(story, shares=len(busy))
            self.running[threads.submit(attempt.slot.run, attempt.job, attempt.logs)] = attempt
        return limit

    def _free_slots_of_the_queue(self) -> None:
        """A candidate waits for its turn to land as a commit, so its slot can go on to another story."""
        for future, attempt in self.running.items():
            if (
                future.done()
                and not future.exception()
                and future.result().passed
                and not attempt.slot.is_home
            ):
                self._free(attempt)

    def _free(self, attempt: Attempt) -> None:
        if attempt.holds_slot:
            attempt.holds_slot = False
            self.free.append(attempt.slot)

    def _limit(self, under_way: int) -> Ending | None:
        if self.run.state.iterations + under_way >= self.goal.iterations:
            return limit_reached("iterations", count(self.goal.iterations, "iteration"))
        return self.run.budget.ending_after(self.run.state.run_usage)

    def _prepare(self, story: Story, shares: int) -> Attempt:
        run, logs = self.run, self.run.next_logs(story)
        run.branch.follow()
        if story.id not in self.attempts_by_story:
            self.attempts_by_story[story.id] = StoryAttempts(run, self.goal, story)
            self.attempts_by_story[story.id].take_up(
                self.parked.pop(parking.ref(run.feature, story.id), None)
            )
        job = self.attempts_by_story[story.id].job(logs, shares, self.session)
        where = str(logs.relative_to(run.project.journal.home))
        run.emit(AttemptStarted(story=story.id, attempt=job.attempt, base=job.base, logs=where))
        return Attempt(self.attempts_by_story[story.id], job, self.free.pop(0), logs, shares)

    def _take_requests(self) -> None:
        run, inbox = self.run, self.run.inbox
        if inbox.pending("stop"):
            self.stop = STOPPED
        for path, text in inbox.pending("note"):
            run.emit(NoteAdded(text=str(text)))
            path.unlink()
        home_is_busy = any(attempt.slot.is_home for attempt in self.running.values())
        for path, story in inbox.pending("story") if self.goal.mode == "run" and not home_is_busy else ():
            try:
                self.goal.add(story)
            except RalphError as error:
                run.emit(
                    Notice(
                        level="warning", message=f'The story "{story.get("title")}" was not added: {error}'
                    )
                )
            path.unlink()

    # Wait, then land or learn from the failure

    def _settle_next(self) -> None:
        """Settle the oldest attempt that has ended, or else wait for one to end."""
        if not (future := next((future for future in self.running if future.done()), None)):
            wait(self.running, _LOOK_AT_INBOX_EVERY if self.free else None, FIRST_COMPLETED)
            return
        self._free(attempt := self.running.pop(future))
        try:
            self._settle(attempt, attempt.attempts.absorb(future.result()))
        except SlotLost as lost:
            self._finish(attempt, "lost", str(lost))
        except landing.Conflict as conflict:
            self._finish(attempt, "conflict", str(conflict))
        except landing.Skipped:
            self._finish(attempt, "interrupted", "skipped by a person")
            self.run.emit(StorySkipped(story=attempt.job.story.id))
            self.goal.skip(attempt.job.story)
        except Halt as halt:
            self._finish(attempt, "interrupted", halt.ending.detail)
            used_only_its_share = attempt.shares > 1 and halt.ending.reason in ("cost", "tokens")
            if not used_only_its_share:
                raise

    def _settle(self, attempt: Attempt, outcome: Outcome) -> None:
        attempts = attempt.attempts
        self.session = outcome.session or self.session
        self.stop = outcome.unaccounted or self.stop
        if not (outcome.passed and attempt.slot.is_home) or self.run.options.step:
            attempts.keep(attempt.job, outcome)
        if outcome.halt:
            raise Halt(outcome.halt)
        if outcome.passed and not attempt.slot.is_home:
            attempt.job, outcome = landing.verify_on_tip(attempts, attempt.job, outcome, attempt.logs)
        if outcome.passed and self.run.options.step:
            outcome = landing.ask_person(attempts, attempt.job, outcome)
        if outcome.passed:
            landing.land(attempts, attempt.job, outcome)
            del self.attempts_by_story[attempt.job.story.id]
        else:
            self._fail(attempt, outcome)

    def _fail(self, attempt: Attempt, outcome: Outcome) -> None:
        run, story, first = self.run, attempt.job.story, outcome.failed[0]
        told = feedback(outcome.failed, run.state.stories[story.id].attempts[-1].denied)
        why = first.summary if first.stage in ("guard", "agent") else f"{first.name}: {first.summary}"
        self._finish(
            attempt, "failed", why, feedback=told, summary=outcome.reply.summary, files=outcome.files
        )
        if reason := attempt.attempts.failed(attempt.job, outcome, told):
            self.attempts_by_story.pop(story.id).announce_parked()
            run.emit(StoryBlocked(story=story.id, reason=reason))
            self.goal.abandon(story, outcome, reason)
            if self.running or self.goal.next(()):  # otherwise the end of the run says it
                notify.send(run, "blocked")

    def _finish(self, attempt: Attempt, result: Result, why: str, **more: Any) -> None:
        id, number = attempt.job.story.id, attempt.job.attempt
        self.run.emit(
            AttemptFinished(story=id, attempt=number, result=result, reason=one_line(why, 400), **more)
        )

    def _wind_down(self) -> None:
        """End the attempts in hand, and park all unfinished work."""
        self.run.cancel.set(Ending("stopped", "The run is ending."))
        for future, attempt in self.running.items():
            if future.exception() is None:
                attempt.attempts.keep(attempt.job, future.result())
            self._finish(attempt, "interrupted", "the run ended")
        for attempts in self.attempts_by_story.values():
            attempts.announce_parked()
        with contextlib.suppress(OSError):  # it must not hide why the run ends
            self.goal.end()
