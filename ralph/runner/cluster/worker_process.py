"""Carries out one attempt on a worker's machine.

It is a process of its own, so that it can end the agent when the lease runs out even if the worker is frozen.
It works in a checkout that borrows the shared store's objects. That checkout's refs and settings are its
own, so attempts on one machine cannot disturb each other.
"""

import contextlib
import itertools
import json
import os
import shutil
import sys
import tarfile
import threading
import time
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ralph import agents
from ralph.model.ending import Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Emit, Event
from ralph.project.workspace import attic
from ralph.project.workspace.backups import SAVED
from ralph.runner.cluster import transfer, worker
from ralph.runner.cluster.transfer import JobRequest, JobResult
from ralph.runner.settings import can_do_without_reviewer
from ralph.runner.slots import attempt_detached
from ralph.system import files, reaper
from ralph.system.git import Git, bundles, checkouts
from ralph.system.process import Cancel
from ralph.system.secrets import Secrets
from ralph.system.signals import Signals
from ralph.verify.environment import Environments
from ralph.verify.job import Job, Outcome
from ralph.verify.running_attempt import RALPH

_STOPPED = Ending("stopped", "The attempt was called off.")


def main(folder: Path) -> None:
    with Signals().handled() as signalled, (folder / worker.EVENTS).open("ab", buffering=0) as events:
        cancel = Cancel(signalled)
        cancel.make_current()
        threading.Thread(target=_keep_lease, args=(folder / worker.LEASE, cancel), daemon=True).start()

        def emit(event: Event) -> None:
            events.write(json.dumps(event.model_dump()).encode() + b"\n")

        given = folder / "given"
        request = _unpack(folder / worker.JOB, given)
        store = _fill_store(request, given, cancel)
        with _free_checkout(store) as git:
            installed = _prepare(git, store, request.job, given)
            logs = git.git_dir / "ralph" / transfer.LOGS
            logs.mkdir(parents=True)
            try:
                outcome = _attempt(git, request, given, installed, emit, cancel, logs)
            except Halt as halt:
                outcome = Outcome(tree=request.job.start, halt=halt.ending)
            except RalphError as error:
                outcome = Outcome(tree=request.job.start, halt=Ending("error", str(error)))
            files.remove(given)
            if outcome.halt and outcome.halt.reason in ("interrupted", "terminated", "hangup"):
                outcome = outcome.model_copy(update={"halt": _STOPPED})
            _deliver(git, request.job, outcome, logs, folder)


def _keep_lease(path: Path, cancel: Cancel) -> None:
    while time.time() < float(files.read(path) or 0):  # the wall clock goes on while a machine sleeps
        time.sleep(0.05)
    cancel.set(_STOPPED)
    time.sleep(0.2)  # so that the attempt sees the reason before it sees its agent die
    reaper.sweep(reaper.marks_of(reaper.RUNNER), grace=0.8)


def _unpack(archive: Path, folder: Path) -> JobRequest:
    with tarfile.open(archive) as tar:
        tar.extraction_filter = lambda member, _: member  # the coordinator may run anything here as it is
        tar.extractall(folder)
    archive.unlink()
    return JobRequest.model_validate(json.loads((folder / transfer.MANIFEST).read_bytes()))


# The cache


def _fill_store(request: JobRequest, given: Path, cancel: Cancel) -> Git:
    store, base = worker.store_of(request.project), request.job.base
    store.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(store.root.with_suffix(".lock"), cancel):
        _init(store, base, given, bare=True)
        bundles.add_to_store(store, given / transfer.BUNDLE, base)
    return store


@contextlib.contextmanager
def _locked(path: Path, cancel: Cancel) -> Iterator[None]:
    """Whoever holds the lock may be frozen. The lease ends the wait."""
    lock = FileLock(path)
    while not lock.is_locked:
        cancel.check()
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=0.2)
    try:
        yield
    finally:
        lock.release()


def _init(git: Git, base: str, given: Path, *, bare: bool) -> None:
    git.root.mkdir(exist_ok=True)
    bundles.init_for(git, base, bare=bare)
    for name in transfer.GIT_FILES:
        files.write(git.git_dir / name, files.read(given / name))


@contextlib.contextmanager
def _free_checkout(store: Git) -> Iterator[Git]:
    """The first of the numbered checkouts beside the store that no other attempt is using."""
    for number in itertools.count(1):
        root = store.root.with_name(str(number))
        try:
            held = FileLock(root.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield Git(root, root / ".git", root / ".git")
        return


def _prepare(git: Git, store: Git, job: Job, given: Path) -> str | None:
    """Reuse the checkout if it was left in order, or make it anew. Gives the tree that it is set up for."""
    left = json.loads(files.read(_left_in_order(git)) or "{}")
    is_new = not left
    if is_new:
        files.remove(git.root)
    files.remove(git.git_dir / "ralph")
    _init(git, job.base, given, bare=False)
    attic.keep_in(git, git.root.with_suffix(".moved-aside"))  # the checkout may be made anew
    if is_new:
        files.write(git.git_dir / "objects/info/alternates", bytes(store.root / "objects") + b"\n")
        checkouts.check_out_detached(git, job.base)
        checkouts.init_submodules(git)
    return left.get("installed") if left.get("setup") == job.toolchain.setup else None


def _left_in_order(git: Git) -> Path:
    """The file that an attempt writes last, with what is installed. Its name is stored."""
    return git.git_dir / "ralph" / "seat.json"


# The attempt


def _attempt(
    git: Git, request: JobRequest, given: Path, installed: str | None, emit: Emit, cancel: Cancel, logs: Path
) -> Outcome:
    job = request.job.model_copy(
        update={"budget": replace(request.job.budget, deadline=time.time() + request.seconds)}
    )
    # The scratch space holds the lease and the outcome, which no sandboxed program may touch.
    scratch = str(given.parent.parent)
    sandbox = job.config.sandbox.model_copy(update={"hidden": [*job.config.sandbox.hidden, scratch]})
    config = job.config.model_copy(update={"sandbox": sandbox})
    environments = Environments(git, config, job.own, Secrets.of(git), emit, cancel)
    environment = environments.open(git, fresh=True, own_port=True)
    environment.installed.tree = installed
    workspace = environment.workspace
    workspace.files.switch(job.base_tree)
    with _copied(given / transfer.COPIES, git.root) as copies, environments.sharing_apps():
        workspace.files.ignored.count_as_the_users(copies)
        outcome = attempt_detached(_with_local_agents(job, git.root), environment, logs)
    if not outcome.halt:
        workspace.check_out(workspace.tree, "what the attempt left beside its work")
        workspace.user_index.sync()
        files.write(
            _left_in_order(git),
            json.dumps({"setup": job.toolchain.setup, "installed": environment.installed.tree}).encode(),
        )
    return outcome


@contextlib.contextmanager
def _copied(source: Path, root: Path) -> Iterator[list[str]]:
    """The files of `workspace.copy` often hold secrets, so they stay for one attempt only."""
    sent = (path.relative_to(source) for path in source.rglob("*") if path.is_symlink() or path.is_file())
    names = [str(name) for name in sent if not os.path.lexists(root / name)]
    try:
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / name, root / name)
        yield names
    finally:
        for name in names:
            files.remove(root / name)


def _with_local_agents(job: Job, root: Path) -> Job:
    config = job.config
    agent, reviewer = agents.resolve(config.agent, root), config.review.agent
    agents.check_budget(agent, config.limits)
    if reviewer and config.review.when != "never":
        reviewer = agents.resolve(reviewer, root, installed=not can_do_without_reviewer(config, [job.task]))
    review = config.review.model_copy(update={"agent": reviewer})
    config = config.model_copy(update={"agent": agent, "review": review})
    prompt = job.prompt.replace(job.ralph_command, RALPH) if job.ralph_command else job.prompt
    return job.model_copy(update={"config": config, "prompt": prompt})


def _deliver(git: Git, job: Job, outcome: Outcome, logs: Path, folder: Path) -> None:
    saved, draft = git.refs(SAVED), folder / "draft.zip"
    work = git.draft(outcome.tree, job.base, "The work")
    bundles.create(git, folder / transfer.BUNDLE, work, refs=saved, without=[job.base])
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(transfer.MANIFEST, json.dumps(JobResult(outcome=outcome, saved=saved).model_dump()))
        archive.write(folder / transfer.BUNDLE, transfer.BUNDLE, zipfile.ZIP_STORED)
        for path in logs.iterdir():
            if path.is_file() and not path.is_symlink():
                archive.write(path, f"{transfer.LOGS}/{path.name}")
    draft.rename(folder / worker.OUTCOME)
    for ref in saved:
        git.delete_ref(ref)


if __name__ == "__main__":
    with contextlib.suppress(Halt):  # with no outcome, the coordinator counts the attempt as lost
        main(Path(sys.argv[1]))
