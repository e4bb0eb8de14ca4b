"""The coordinator's connection to the scheduler, and its choice of a worker for each attempt."""

import contextlib
import logging
import pkgutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import dask.config
import distributed

from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.text import one_line, parse_duration
from ralph.model.version import VERSION
from ralph.runner.cluster import transfer, worker
from ralph.runner.cluster.address import secured
from ralph.runner.context import Run
from ralph.runner.slots import SlotLost

T = TypeVar("T")
_PATIENCE = 10.0


class NoAnswer(Exception):
    """A worker did not answer. It may be dead, frozen or cut off: there is no telling which."""


@contextlib.contextmanager
def open_pool(run: Run, address: str) -> Iterator["Pool"]:
    address, security = secured(address, run.config.cluster, run.project.root)
    lease = _lease()
    with contextlib.ExitStack() as stack:
        # Their tracebacks would land in the middle of the live view. Dask gives each a level of its own.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            client = cast(Any, distributed).Client(
                address, security=security, timeout=min(lease, _PATIENCE), set_as_default=False
            )
        except Exception as error:
            cause = one_line(str(error.__cause__ or error).rpartition(">: ")[2], 300)
            advice = " and that one authority signed its certificate and yours" if security else ""
            raise RalphError(
                f"Cannot connect to the scheduler at {address}: {cause}. Check that it runs there{advice}."
            ) from None
        try:
            yield Pool(run, client, address, lease)
        finally:
            with contextlib.suppress(Exception):
                client.close(timeout=2)


def _lease() -> float:
    given = dask.config.get("ralph.lease", 20)
    with contextlib.suppress(ValueError):
        if (seconds := parse_duration(str(given))) >= 1:
            return seconds
    raise RalphError(
        f'`ralph.lease` in Dask\'s configuration is "{given}". Give a second or more, such as "20s".'
    )


class Pool:
    def __init__(self, run: Run, client: Any, address: str, lease: float) -> None:
        self.client, self.lease = client, lease
        self.project = transfer.project_key(run.project.git)
        self.leases = run.project.state_dir / "leases"
        """A file for each remote agent that may be running, dated to when it cannot be any longer."""
        self.losses: Counter[str] = Counter()
        """By story, since its last attempt that came back."""
        self._run, self._address = run, address
        self._left_over = list(self.leases.glob("*"))
        self._taken: Counter[str] = Counter()
        self._shunned_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def call(self, address: str, function: Callable[..., T], *args: object, timeout: float = _PATIENCE) -> T:
        """Run a quick function on a worker. Unlike a task, it needs no free thread and is never repeated."""
        try:
            answer = self.client.run(
                function, *args, workers=[address], on_error="return", callback_timeout=timeout
            )[address]
        except Exception as error:
            answer = TimeoutError(error)
        if isinstance(answer, ImportError):
            raise RalphError(f"The worker {address} cannot import ralph: {answer}. Install it there")
        if isinstance(answer, worker.Failure):
            raise RalphError(f"The worker {address} failed: {answer}")
        if isinstance(answer, Exception):
            self._shunned_until[address] = time.monotonic() + self.lease
            raise NoAnswer(address)
        return cast(T, answer)

    def threads(self) -> dict[str, int]:
        """By worker."""
        try:
            return dict(self.client.nthreads(callback_timeout=2 * _PATIENCE))
        except Exception:
            raise RalphError(f"The scheduler at {self._address} no longer answers") from None

    def survey(self) -> int:
        """How many threads the workers have in all."""
        total = 0
        for address, threads in self.threads().items():
            self._run.cancel.check()
            with contextlib.suppress(NoAnswer):
                self._check_version(address)
                total += threads
        if not total:
            raise RalphError(
                f"The scheduler at {self._address} has no workers that answer. "
                f"Start one with `dask worker {self._address}`."
            )
        return total

    @contextlib.contextmanager
    def thread(self, story: str, preferred: str | None) -> Iterator[tuple[str, list[str]]]:
        """Wait for a free thread. Gives its worker, and the commits that are cached there."""
        self._wait_for_old_leases(story)
        began, has_said_so = time.monotonic(), False
        while not (found := self._take(preferred)):
            if wish := self._run.cancel.wish:  # no agent is at work yet, so a plain stop has none to spare
                raise SlotLost(wish.message)
            if not has_said_so and time.monotonic() > began + 3:
                self._run.emit(Notice(story=story, message="Waiting for a free worker"))
                has_said_so = True
            self._run.cancel.sleep(0.25)
        try:
            yield found
        finally:
            with self._lock:
                self._taken[found[0]] -= 1

    def _take(self, preferred: str | None) -> tuple[str, list[str]] | None:
        threads = self.threads()
        for address in sorted(threads, key=lambda name: (self._taken[name], name != preferred)):
            self._run.cancel.check()
            with self._lock:
                is_shunned = self._shunned_until.get(address, 0) > time.monotonic()
                if is_shunned or self._taken[address] >= threads[address]:
                    continue
                self._taken[address] += 1
            with contextlib.suppress(NoAnswer):
                self._check_version(address)
                if (cached := self.call(address, worker.offer, self.project)) is not None:
                    return address, cached
            with self._lock:
                self._taken[address] -= 1
        return None

    def _check_version(self, address: str) -> None:
        # Asked through the standard library, as another ralph may have none of our functions.
        theirs = self.call(address, pkgutil.resolve_name, "ralph:__version__")
        if theirs != VERSION:
            raise RalphError(
                f"The worker {address} has ralph {theirs}, but this is ralph {VERSION}. "
                "Install the same version on both, and restart the worker."
            )

    def _wait_for_old_leases(self, story: str) -> None:
        for path in self._left_over:
            with contextlib.suppress(FileNotFoundError):
                if (left := path.stat().st_mtime - time.time()) > 0:
                    message = (
                        f"Waiting {left:.0f}s, until the last run's remote agents are sure to have ended"
                    )
                    self._run.emit(Notice(story=story, message=message))
                    self._run.cancel.sleep(left)
                path.unlink()
