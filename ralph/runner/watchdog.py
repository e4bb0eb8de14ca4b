"""A thread that cancels whatever runs when time is up, when `ralph stop` asks, or when the journal fails."""

import contextlib
import errno
import threading
from collections.abc import Iterator

from ralph.model.budget import limit_reached
from ralph.model.ending import RUN_AGAIN, Ending
from ralph.model.events import Notice
from ralph.model.state import RunState
from ralph.model.text import duration
from ralph.runner.context import Run
from ralph.runner.loop import STOPPED
from ralph.system.git import GitError

_TICK = 0.1
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextlib.contextmanager
def watching(run: Run) -> Iterator[None]:
    over = threading.Event()

    def watch() -> None:
        has_said_so = False
        while not over.wait(_TICK):
            if ending := _reason_to_cancel(run):
                run.cancel.set(ending)
            elif run.inbox.pending("stop") and not has_said_so:
                has_said_so = True
                run.emit(Notice(message="Asked to stop, so no further attempt starts."))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def ending_for(error: Exception) -> Ending:
    """For an error of the system or of git in the middle of a run."""
    no_room = isinstance(error, OSError) and error.errno in _NO_ROOM
    if no_room or (isinstance(error, GitError) and error.disk_is_full):
        return Ending("error", f"The disk is full: {error}. Free some space, then run again to go on.")
    return Ending("error", f"{str(error).rstrip('.')}. Mend that, then run again to go on.")


def _reason_to_cancel(run: Run) -> Ending | None:
    if run.budget.seconds_left() <= 0:
        return limit_reached("time", duration(run.config.limits.time))
    if run.inbox.pending("stop-now"):
        return Ending("stopped", "Stopped by `ralph stop --now`.", RUN_AGAIN)
    if run.emit.failure:
        return ending_for(run.emit.failure)
    if run.inbox.pending("stop") and _is_only_waiting(run.state):
        return STOPPED
    return None


def _is_only_waiting(state: RunState) -> bool:
    """An outage may last for hours, and no agent is at work meanwhile."""
    records = list(state.stories.values())  # another thread may add one
    in_hand = [record for record in records if record.waiting or record.state == "running"]
    return bool(in_hand) and all(record.waiting for record in in_hand)
