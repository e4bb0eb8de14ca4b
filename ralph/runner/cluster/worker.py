"""What Dask runs on a worker. `work` is a task; the others run in its event loop, and so must be quick.

An attempt is a folder in the worker's scratch space, shared with the process that carries it out.
"""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ralph.model.ending import Ending, Halt
from ralph.system import files
from ralph.system.git import Git, bundles
from ralph.system.process import Cancel, Shell, environment

CHUNK = 1 << 20
JOB, OUTCOME, EVENTS, LEASE = "job.tar", "outcome.zip", "events.jsonl", "lease"
_CLAIMED, _ENDED, _CRASH = "claimed", "ended", "crash"


class Failure(Exception):
    """The worker is there, and cannot do its part."""


def store_of(project: str) -> Git:
    """The bare repository that all workers on this machine share for the project."""
    path = files.cache_dir() / "cluster" / project / "store.git"
    return Git(path, path, path)


def offer(project: str, dask_worker: Any) -> list[str] | None:
    """The newest commits that are cached here. None if no thread is free."""
    logging.getLogger("distributed.worker").addFilter(_is_news)
    state = dask_worker.state
    if dask_worker.status.name != "running" or state.executing_count >= state.nthreads:
        return None
    return bundles.known_to_store(store_of(project))


def receive(id: str, chunk: bytes, dask_worker: Any) -> float:
    folder = _folder(id, dask_worker)
    with _reported():
        folder.mkdir(mode=0o700, exist_ok=True)
        with (folder / JOB).open("ab") as file:
            file.write(chunk)
    return time.time()


def poll(id: str, until: float, offset: int, stop: bool, dask_worker: Any) -> tuple[float, bool, bytes]:
    """Renew the lease, or with `stop` end it. Gives the time, whether all is over, and the new events."""
    folder = _folder(id, dask_worker)
    if not folder.exists():
        raise LookupError("This is another worker at the same address.")
    with _reported():
        files.write(folder / LEASE, b"0" if stop else str(until).encode())
        if stop and _claim(folder):
            (folder / _ENDED).touch()
    ended = (folder / _ENDED).exists()  # before the events are read, or the last could be missed
    lines = _read(folder / EVENTS, offset, -1)
    return time.time(), ended, lines[: lines.rfind(b"\n") + 1]


def send(id: str, offset: int, dask_worker: Any) -> bytes:
    folder = _folder(id, dask_worker)
    if crash := files.read(folder / _CRASH):
        raise Failure(crash.decode())
    if not (folder / OUTCOME).exists():
        raise LookupError("The attempt was killed.")
    return _read(folder / OUTCOME, offset, CHUNK)


def forget(id: str, dask_worker: Any) -> None:
    files.remove(_folder(id, dask_worker))


def work(id: str) -> None:
    """Dask may run a task twice, whatever `retries` says. Only the first to claim the folder acts."""
    from distributed import get_worker

    folder = _folder(id, dask_worker := get_worker())
    if not _claim(folder):
        return
    env = {name: value for name, value in environment().items() if not name.startswith("DASK_")}
    shell = Shell(folder, env, _Unwanted(dask_worker, f"ralph-{id}"))
    try:
        done = shell.run([sys.executable, "-P", "-m", "ralph.runner.cluster.worker_process", str(folder)])
        if done.code > 0 and not (folder / OUTCOME).exists():
            (folder / _CRASH).write_text(done.output[-2000:].strip() or f"exit code {done.code}", "utf-8")
        (folder / _ENDED).touch()
    except (Halt, FileNotFoundError):
        files.remove(folder)


class _Unwanted(Cancel):
    """Dask only marks a running task whose client has gone. Acting on that is quicker than the lease."""

    def __init__(self, dask_worker: Any, key: str) -> None:
        super().__init__()
        self._task = dask_worker.state.tasks.get(key)

    @property
    def ending(self) -> Ending | None:
        if self._task and self._task.state == "cancelled":
            return Ending("stopped", "The coordinator has gone.")
        return None


def _is_news(record: logging.LogRecord) -> bool:
    """Dask would log each poll, several times a second."""
    return not str(record.msg).startswith("Run out-of-band function")


def _folder(id: str, dask_worker: Any) -> Path:
    return Path(dask_worker.local_directory, f"ralph-{id}").absolute()


def _claim(folder: Path) -> bool:
    try:
        (folder / _CLAIMED).touch(exist_ok=False)
    except (FileExistsError, FileNotFoundError):
        return False
    return True


def _read(path: Path, offset: int, size: int) -> bytes:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
    return b""


@contextlib.contextmanager
def _reported() -> Iterator[None]:
    """To the coordinator, a plain OSError looks like a broken connection."""
    try:
        yield
    except OSError as error:
        raise Failure(str(error)) from None
