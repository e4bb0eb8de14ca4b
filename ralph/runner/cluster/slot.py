"""One attempt on a worker, as the coordinator sees it.

The agent runs on a lease, which each poll renews. A poll hands back the worker's own clock reading from the
answer before, and the lease runs from that. So the clocks need not agree, a late message extends nothing,
and one lease after the last answer the agent has ended, whatever became of its worker.
"""

import contextlib
import json
import os
import tempfile
import time
import uuid
from pathlib import Path
from typing import IO

from ralph.model import events
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.runner.cluster import transfer, worker
from ralph.runner.cluster.pool import NoAnswer, Pool
from ralph.runner.context import Run
from ralph.runner.slots import SlotLost
from ralph.system import files
from ralph.system.cancel import Delayed
from ralph.verify.job import Job, Outcome

_POLL = 0.15
_TIME_TO_END = 2.0
"""From the end of a lease until its agent has been killed."""
_TIME_TO_DELIVER = 40.0
"""After a cancel, for a worker that still answers to hand back the work so far."""
_MOST_LOSSES = 5
_OF_AN_ATTEMPT = (events.StageStarted, events.Activity, events.AgentFinished, events.Waiting, events.Notice)


class RemoteSlot:
    is_home = False

    def __init__(self, run: Run, pool: Pool) -> None:
        self._run, self._pool = run, pool
        self._worker: str | None = None
        """The last one, which has the dependencies installed and the agent's session."""

    def run(self, job: Job, logs: Path) -> Outcome:
        try:
            return self._attempt(job, logs)
        except Halt as halt:
            return Outcome(tree=job.start, halt=halt.ending)
        except (RalphError, OSError) as error:
            return Outcome(
                tree=job.start, halt=Ending("error", f"{str(error).rstrip('.')}. Run again to go on.")
            )

    def _attempt(self, job: Job, logs: Path) -> Outcome:
        pool, story = self._pool, job.task.id
        with pool.thread(story, self._worker) as (address, cached):
            self._worker = address
            self._run.emit(events.Notice(story=story, message=f"Running on {self._worker}"))
            with contextlib.closing(RemoteAttempt(self._run, pool, self._worker, job)) as remote:
                outcome = remote.attempt(cached, logs)
        if outcome:
            del pool.losses[story]
            return outcome
        self._run.cancel.check()
        pool.threads()  # raises if it is the scheduler that was lost
        pool.losses[story] += 1
        if pool.losses[story] >= _MOST_LOSSES:
            raise RalphError(f"{story} lost its worker {_MOST_LOSSES} times in a row. See the workers' logs")
        raise SlotLost(f"the worker {self._worker} was lost")


class RemoteAttempt:
    def __init__(self, run: Run, pool: Pool, address: str, job: Job) -> None:
        self._run, self._pool, self._address, self._job = run, pool, address, job
        self._id = uuid.uuid4().hex
        self._lease_file = pool.leases / self._id
        self._workers_clock = 0.0
        self._heard_at = time.monotonic()
        self._event_bytes_read = 0
        self._answers = True

    def attempt(self, cached: list[str], logs: Path) -> Outcome | None:
        """None if the worker was lost. Its agent has then ended."""
        try:
            with tempfile.TemporaryFile() as file:
                transfer.pack_job(self._run, self._job, self._pool.project, cached, file)
                self._upload(file)
            self._follow()
            with tempfile.TemporaryFile() as file:
                self._download(file)
                outcome = transfer.unpack_outcome(self._run.project.git, self._job, file, logs, self._address)
        except NoAnswer:
            self._answers = False
            return None
        if outcome.halt and outcome.halt.reason == "stopped":
            ending = self._cancelled()
            if ending is None:
                return None  # we did not stop it, so its lease ran out or its worker was shut down
            return outcome.model_copy(update={"halt": ending})
        return outcome

    def close(self) -> None:
        with contextlib.suppress(NoAnswer, RalphError):
            if self._answers:
                self._pool.call(self._address, worker.forget, self._id)

    def _upload(self, file: IO[bytes]) -> None:
        file.seek(0)
        while chunk := file.read(worker.CHUNK):
            self._run.cancel.check()
            self._workers_clock = self._pool.call(self._address, worker.receive, self._id, chunk)

    def _download(self, file: IO[bytes]) -> None:
        while chunk := self._fetch(file.tell()):
            file.write(chunk)

    def _fetch(self, offset: int) -> bytes:
        with contextlib.suppress(NoAnswer):  # finished work is worth a second try
            return self._pool.call(self._address, worker.send, self._id, offset)
        time.sleep(1)
        return self._pool.call(self._address, worker.send, self._id, offset)

    def _follow(self) -> None:
        """Start the attempt, and renew its lease until it has ended. Raises Silent once the lease is out."""
        self._poll()
        try:
            task = self._pool.client.submit(
                worker.work, self._id, key=f"ralph-{self._id}", workers=[self._address], retries=0
            )
        except Exception:
            raise NoAnswer(self._address) from None
        time_to_deliver = Delayed(self._run.cancel, _TIME_TO_DELIVER)
        try:
            while not self._has_ended():
                time_to_deliver.check()
                fault = repr(task.exception()) if task.status == "error" else ""
                if fault and "KilledWorker" not in fault:
                    raise RalphError(
                        f"Dask could not run ralph's task: {fault}. Its scheduler needs ralph too"
                    )
                time.sleep(_POLL)
            files.remove(self._lease_file)
        finally:
            task.release()

    def _has_ended(self) -> bool:
        try:
            return self._poll()
        except NoAnswer:
            if self._cancelled() or time.monotonic() > self._heard_at + self._pool.lease + _TIME_TO_END:
                raise
            return False

    def _poll(self) -> bool:
        lease, stop = self._pool.lease, bool(self._cancelled())
        self._workers_clock, ended, lines = self._pool.call(
            self._address,
            worker.poll,
            self._id,
            self._workers_clock + lease,
            self._event_bytes_read,
            stop,
            timeout=lease / 2,
        )
        self._heard_at, until = time.monotonic(), time.time() + lease + _TIME_TO_END
        self._lease_file.parent.mkdir(exist_ok=True)
        self._lease_file.touch()
        os.utime(self._lease_file, (until, until))
        self._event_bytes_read += len(lines)
        for line in lines.splitlines():
            if event := admitted(line, self._job.task.id):
                self._run.emit(event)
        return ended

    def _cancelled(self) -> Ending | None:
        return self._run.cancel.ending


def admitted(line: bytes, story: str) -> events.Event | None:
    """The event, if it is one that an attempt at this story may emit."""
    try:
        event = events.parse(json.loads(line))
    except (ValueError, TypeError, AttributeError):
        return None
    if event.story not in (None, story):
        return None
    ours = {"story": story, "version": events.FORMAT}
    if isinstance(event, events.Judged) and event.phase == "attempt":
        return event.model_copy(update={**ours, "verdict": transfer.with_plain_names(event.verdict)})
    return event.model_copy(update=ours) if isinstance(event, _OF_AN_ATTEMPT) else None
