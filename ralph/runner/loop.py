"""The one loop: pick, submit, wait, land. Serial, parallel and remote runs differ only in their slots."""

import contextlib
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ralph.model.budget import limit_reached
from ralph.model.ending import RUN_AGAIN, Ending, Halt
from ralph.model.events import (
    AttemptFinished,
    AttemptStarted,
    NoteAdded,
    Result,
    StoryBlocked,
    StoryReviewed,
    StorySkipped,
)
from ralph.model.story import Task
from ralph.model.text import count, listed, one_line
from ralph.project.workspace.head import Disturbed
from ralph.runner import landing, notify, parking, untried_tests
from ralph.runner.context import Run
from ralph.runner.goals import Goal
from ralph.runner.prompt import feedback
from ralph.runner.slots import Slot, SlotLost
from ralph.runner.story_attempts import StoryAttempts
from ralph.verify.job import Job, Outcome

STOPPED = Ending("stopped", "Stopped by `ralph stop`.", RUN_AGAIN)
ENDING = Ending("stopped", "The run is ending.")
_LOOK_AT_INBOX_EVERY = 0.5
_MOMENT_BEFORE_LANDING = 0.25


@dataclass
class Attempt:
    """An attempt that is under way."""

    series: StoryAttempts
    job: Job
    slot: Slot
    logs: Path
    shares: int
    """Among how many attempts the budget was divided."""
    freed_at: float = 0
    """When it gave up its slot."""

    @property
    def holds_slot(self) -> bool:
        return not self.freed_at


class Loop:
    def __init__(self, run: Run, goal: Goal, slots: list[Slot]) -> None:
        self._run, self._goal, self._free = run, goal, list(slots)
        self._running: dict[Future[Outcome], Attempt] = {}
        self._series: dict[str, StoryAttempts] = {}
        self._parked_earlier = run.project.git.refs(parking.folder(run.spec.feature))
        self._stop: Ending | None = None
        """Set once no further attempt may start."""
        self._session: str | None = None
        self._left_out_at = ""
        """The last commit that took a reviewer's tests out."""

    def work(self) -> Ending:
        """Returns how the run ends. Raises Halt if it is cancelled between attempts."""
        with ThreadPoolExecutor(len(self._free), initializer=self._run.cancel.make_current) as threads:
            try:
                while True:
                    try:
                        if ending := self._turn(threads):
                            return ending
                    except Disturbed as disturbed:
                        self._run.start_over(disturbed)
            finally:
                self._wind_down()

    def _turn(self, threads: ThreadPoolExecutor) -> Ending | None:
        self._run.cancel.check()
        self._take_requests()
        self._free_slots_that_wait_to_land()
        limit = self._fill_slots(threads)
        if self._running:
            return self._settle_next()
        if limit:
            return self._goal.at_the_limit(limit)
        ending = self._goal.conclude()
        if ending and ending.reason == "checks" and untried_tests.are_at_fault(self._run):
            untried_tests.leave_out(self._run, self._goal)
            return None
        return ending

    # Pick and submit

    def _take_requests(self) -> None:
        inbox = self._run.inbox
        if inbox.pending("stop"):
            self._stop = STOPPED
        for path, text in inbox.pending("note"):
            self._run.emit(NoteAdded(text=str(text)))
            path.unlink()
        if not any(attempt.slot.is_home for attempt in self._running.values()):
            self._goal.take_added_stories()

    def _free_slots_that_wait_to_land(self) -> None:
        """Work that has passed waits for its turn as a commit, so its slot can go on to another story."""
        for future, attempt in self._running.items():
            has_passed = future.done() and not future.exception() and future.result().passed
            if has_passed and not attempt.slot.is_home:
                self._free_slot(attempt)

    def _free_slot(self, attempt: Attempt) -> None:
        if attempt.holds_slot:
            attempt.freed_at = time.monotonic()
            self._free.append(attempt.slot)

    def _fill_slots(self, threads: ThreadPoolExecutor) -> Ending | None:
        """Start every story that can start. Returns the limit that held one back, if any."""
        busy = {attempt.job.task.id for attempt in self._running.values()}
        starting: list[Task] = []
        limit = None
        while len(starting) < len(self._free):
            task = self._goal.next(busy)
            if task is None:
                break
            limit = self._limit(under_way=len(busy))
            if limit:
                break
            starting.append(task)
            busy.add(task.id)
        for task in starting:
            attempt = self._prepare(task, shares=len(busy))
            self._running[threads.submit(attempt.slot.run, attempt.job, attempt.logs)] = attempt
        return limit

    def _limit(self, under_way: int) -> Ending | None:
        state, most = self._run.state, self._goal.iterations
        if self._stop:
            return self._stop
        if state.iterations + under_way >= most:
            return limit_reached("iterations", count(most, "iteration"))
        return self._run.budget.ending_after(state.run_usage)

    def _prepare(self, task: Task, shares: int) -> Attempt:
        run, logs = self._run, self._run.next_logs(task)
        run.branch.follow()
        series = self._series_of(task)
        job = series.job(logs, shares, self._session)
        where = str(logs.relative_to(run.project.journal.home))
        run.emit(AttemptStarted(story=task.id, attempt=job.attempt, base=job.base, logs=where))
        return Attempt(series, job, self._free.pop(0), logs, shares)

    def _series_of(self, task: Task) -> StoryAttempts:
        if task.id not in self._series:
            series = self._series[task.id] = StoryAttempts(self._run, self._goal, task)
            if commit := self._parked_earlier.pop(parking.ref(self._run.spec.feature, task.id), None):
                was_attempted = bool(self._run.state.stories[task.id].attempts)
                series.parked.take_up(commit, is_this_storys=was_attempted)
            if commit := self._goal.head_start(task):
                series.parked.begin_with(commit)
        return self._series[task.id]

    # Wait, then land or learn from the failure

    def _settle_next(self) -> Ending | None:
        """Settle the oldest attempt that has ended, or else wait for one to end."""
        ended = [future for future in self._running if future.done()]
        if not ended:
            wait(self._running, _LOOK_AT_INBOX_EVERY if self._free else None, FIRST_COMPLETED)
            return None
        if self._another_slot_comes_free(self._running[ended[0]]):
            return None
        attempt = self._running.pop(ended[0])
        self._free_slot(attempt)
        try:
            return self._settle(attempt, attempt.series.with_earlier_notes(ended[0].result()))
        except SlotLost as lost:
            self._finish(attempt, "lost", str(lost))
            return None
        except Halt as halt:
            return self._cut_short(attempt, halt.ending)
        except Disturbed:
            if self._run.state.stories[attempt.job.task.id].state == "running":
                self._finish(attempt, "conflict", "a git command got in the way of its landing")
            raise

    def _another_slot_comes_free(self, passed: Attempt) -> bool:
        """No story can start during a landing, so one that waits for a slot gets a moment's chance first."""
        busy = {attempt.job.task.id for attempt in self._running.values()}
        if passed.holds_slot or self._free or not self._goal.next(busy):
            return False
        at_work = [future for future in self._running if not future.done()]
        moment = passed.freed_at + _MOMENT_BEFORE_LANDING - time.monotonic()
        return moment > 0 and bool(wait(at_work, moment, FIRST_COMPLETED).done)

    def _settle(self, attempt: Attempt, outcome: Outcome) -> Ending | None:
        series, asks_person = attempt.series, self._run.options.step
        self._session = outcome.session or self._session
        self._stop = outcome.unaccounted or self._stop
        self._keep_objections(attempt, outcome)
        lands_at_once = outcome.passed and attempt.slot.is_home and not asks_person
        if not lands_at_once:
            landing.park(series, attempt.job, outcome, from_home=attempt.slot.is_home)
        if outcome.halt:
            return self._cut_short(attempt, outcome.halt)

        if outcome.passed and not attempt.slot.is_home:
            on_tip = landing.verify_on_tip(series, attempt.job, outcome, attempt.logs)
            if isinstance(on_tip, landing.Conflict):
                self._finish(attempt, "conflict", f"another story changed {listed(on_tip.paths)} first")
                return None
            attempt.job, outcome = on_tip
            self._keep_objections(attempt, outcome)

        if outcome.passed and asks_person:
            answer, outcome = landing.ask_person(self._run, attempt.job, outcome)
            if answer == "quit":
                return self._cut_short(attempt, Ending("stopped", "Stopped at your request.", RUN_AGAIN))
            if answer == "skip":
                return self._skip(attempt)

        if outcome.passed:
            landing.land(series, attempt.job, outcome)
            del self._series[series.task.id]
        elif self._met_faulty_tests(attempt.job, outcome):
            series.is_finished = True
            self._finish(attempt, "conflict", "the tests of the last story's reviewer got in its way")
        else:
            self._fail(attempt, outcome)
        return None

    def _keep_objections(self, attempt: Attempt, outcome: Outcome) -> None:
        id, objections = attempt.job.task.id, outcome.objections
        if objections and objections != self._run.state.stories[id].objections:
            self._run.emit(StoryReviewed(story=id, objections=objections))

    def _met_faulty_tests(self, job: Job, outcome: Outcome) -> bool:
        """Whether its checks ran with a reviewer's tests that have had to be taken out since."""
        run = self._run
        if outcome.failed[0].stage != "check":
            return False
        passed = [verdict.name for verdict in outcome.verdicts if verdict.stage == "check" and verdict.ok]
        if untried_tests.are_at_fault(run, passed):
            untried_tests.leave_out(run, self._goal)
            self._left_out_at = run.branch.tip
        return bool(self._left_out_at) and not run.project.git.is_ancestor(self._left_out_at, job.base)

    def _fail(self, attempt: Attempt, outcome: Outcome) -> None:
        run, task, first = self._run, attempt.job.task, outcome.failed[0]
        told = feedback(outcome.failed, run.state.stories[task.id].attempts[-1].denied)
        why = first.summary if first.stage in ("guard", "agent") else f"{first.name}: {first.summary}"
        said = {"summary": outcome.reply.summary, "last_words": outcome.reply.last_words}
        self._finish(attempt, "failed", why, feedback=told, files=outcome.files, **said)
        if reason := attempt.series.failed(attempt.job, outcome, told):
            self._series.pop(task.id).parked.announce()
            run.emit(StoryBlocked(story=task.id, reason=reason))
            self._goal.abandon(task, outcome, reason)
            if self._running or self._goal.next(()):  # otherwise the end of the run says it
                notify.send(run, "blocked")

    def _skip(self, attempt: Attempt) -> Ending | None:
        self._finish(attempt, "interrupted", "skipped by a person")
        self._run.emit(StorySkipped(story=attempt.job.task.id))
        return self._goal.skip(attempt.job.task)

    def _cut_short(self, attempt: Attempt, ending: Ending) -> Ending | None:
        self._finish(attempt, "interrupted", ending.detail)
        used_only_its_share = attempt.shares > 1 and ending.reason in ("cost", "tokens")
        return None if used_only_its_share else ending

    def _finish(self, attempt: Attempt, result: Result, why: str, **more: Any) -> None:
        id, number = attempt.job.task.id, attempt.job.attempt
        self._run.emit(
            AttemptFinished(story=id, attempt=number, result=result, reason=one_line(why, 400), **more)
        )

    def _wind_down(self) -> None:
        """End the attempts in hand, and park all unfinished work."""
        if self._running:  # otherwise the goal may still want its final checks
            self._run.cancel.set(ENDING)
        for future, attempt in self._running.items():
            if future.exception() is None:
                landing.park(attempt.series, attempt.job, future.result(), from_home=attempt.slot.is_home)
            self._finish(attempt, "interrupted", "the run ended")
        for series in self._series.values():
            series.parked.announce()
        with contextlib.suppress(OSError):  # it must not hide why the run ends
            self._goal.end()
