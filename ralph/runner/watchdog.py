"""A thread that cancels whatever runs when time is up, when `ralph stop` asks, or when the journal fails."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from ralph.model.budget import limit_reached
from ralph.model.config import Config
from ralph.model.ending import RUN_AGAIN, Ending
from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.state import StoryRecord
from ralph.model.text import duration
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.runner import full_disk
from ralph.runner.context import Run
from ralph.runner.loop import STOPPED
from ralph.runner.options import Options
from ralph.system import disk
from ralph.system.cancel import Cancel
from ralph.system.git import GitStuck
from ralph.system.journal import Recorder
from ralph.system.signals import Unheard

STOPPED_NOW = Ending("stopped", "Stopped by `ralph stop --now`.", RUN_AGAIN)
_TICK = 0.1
_LEAST_OVERTIME = 10.0


class Watchdog:
    """Watches a run for as long as it holds the lock. The run, and its git commands, hear `cancel`."""

    def __init__(self, project: Project, options: Options, emit: Recorder, parent: Cancel) -> None:
        self.cancel = Cancel(parent)
        self._parent, self._emit, self._inbox = parent, emit, Inbox(project.state_dir)
        self._run: Run | None = None
        self._limit = _time_limit(project, options)
        self._deadline = time.time() + self._limit
        self._answered: set[object] = set()
        """The requests that have been acted on."""
        self._unheard = Unheard()
        self._looking = threading.Lock()

    @contextlib.contextmanager
    def watching(self) -> Iterator["Watchdog"]:
        """What is left to do afterwards, such as the report, hears of a stop through the parent."""
        with self.cancel.as_current() as before_overtime, repeating(self._look):
            try:
                yield self
            finally:
                if ending := before_overtime.ending or self.cancel.ending:
                    self._parent.set(ending)

    def follow(self, run: Run) -> None:
        """The run is open, and its own limit and attempts count from here."""
        with self._looking:
            self._run, self._limit = run, run.config.limits.time
            self._deadline = time.time() + run.budget.seconds_left()

    @contextlib.contextmanager
    def overtime(self) -> Iterator[None]:
        """For publishing, which a limit or a stop must not prevent. A signal or a new stop cuts it short."""
        with self._looking:
            if self._inbox.pending("stop-now"):
                self._deadline = time.time() + _LEAST_OVERTIME
            else:
                self._deadline = max(self._deadline, time.time() + max(_LEAST_OVERTIME, self._limit / 10))
            self.cancel, self._unheard = Cancel(self._parent), Unheard()
        with self.cancel.as_current():
            yield

    def _look(self) -> None:
        with self._looking:
            if time.time() >= self._deadline:
                self.cancel.set(limit_reached("time", duration(self._limit)))
            if self._is_new(*(path for path, _ in self._inbox.pending("stop-now"))):
                self.cancel.set(STOPPED_NOW)
            if self._run and (failure := self._emit.failure) and self._is_new("journal"):
                self.cancel.set(ending_for(failure, self._run.project))
            has_news = self._hear_stop()
            self._unheard.look_at(self.cancel)
        if has_news:  # a listener may take its time, and the watch must go on
            notice = Notice(message="Asked to stop, so no further attempt starts.")
            threading.Thread(target=self._emit, args=(notice,), daemon=True).start()

    def _hear_stop(self) -> bool:
        """A plain stop spares an attempt that is at work. Returns whether this is the first to find one."""
        requests: list[object] = [path for path, _ in self._inbox.pending("stop")]
        if wish := self._parent.wish:
            requests.append(wish)
        if not requests:
            return False
        in_hand = self._attempts_in_hand()
        if in_hand and all(record.waiting for record in in_hand):  # an outage may last for hours
            self.cancel.set(STOPPED)
        if not self._is_new(*requests):
            return False
        if all(record.stage and record.stage.stage == "person" for record in in_hand):
            self.cancel.set(STOPPED)
        self.cancel.ask(STOPPED)
        return self.cancel.ending is None and self._is_new("notice")

    def _attempts_in_hand(self) -> list[StoryRecord]:
        if self._run is None or not self._emit.started:  # until then, the state is the last run's
            return []
        records = list(self._run.state.stories.values())  # another thread may add one
        return [record for record in records if record.waiting or record.state == "running"]

    def _is_new(self, *requests: object) -> bool:
        is_new = not self._answered.issuperset(requests)
        self._answered.update(requests)
        return is_new


@contextlib.contextmanager
def repeating(look: Callable[[], None]) -> Iterator[None]:
    """Call it ten times a second, in a thread, while the block lasts."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(_TICK):
            with contextlib.suppress(OSError):  # the next look may succeed
                look()

    thread = threading.Thread(target=repeat, name="watchdog", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextlib.contextmanager
def stoppable(project: Project, cancel: Cancel) -> Iterator[None]:
    """For a command that holds the checkout's lock and makes no attempts: any `ralph stop` cancels it."""
    inbox = Inbox(project.state_dir)

    def look() -> None:
        if inbox.pending("stop") or inbox.pending("stop-now"):
            cancel.set(Ending("stopped", STOPPED.message))

    with repeating(look):
        yield


def _time_limit(project: Project, options: Options) -> float:
    """Until the run opens. After a crash, ralph.toml may be unreadable until recovery has put it back."""
    try:
        config = project.read_again().config
    except (RalphError, OSError):
        config = Config()
    return options.over(config).limits.time


def ending_for(error: Exception, project: Project | None = None) -> Ending:
    """For an error of the system or of git in the middle of a run."""
    if isinstance(error, GitStuck):  # it says what to mend
        return Ending("error", f"{error} Then run again to go on.")
    if isinstance(error, FileNotFoundError) and not (folder := disk.temporary_folder()).is_dir():
        return Ending("error", f"The temporary folder {folder} is gone. Run again to go on.")
    places = [project.git.common_dir, project.root] if project else []
    message = full_disk.explain(error, places) or full_disk.suspect(error, places)
    return Ending("error", message or f"{str(error).rstrip('.')}. Mend that, then run again to go on.")
