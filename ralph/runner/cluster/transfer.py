"""What travels: out, a tar with the Job and a git bundle; back, a zip with the Outcome, a bundle and logs."""

import hashlib
import json
import re
import shutil
import socket
import tarfile
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

from ralph.model.base import Model
from ralph.model.config import AgentSettings, Config
from ralph.model.errors import RalphError
from ralph.model.text import one_line
from ralph.model.verdict import Verdict
from ralph.project.workspace import worktrees
from ralph.project.workspace.backups import SAVED
from ralph.runner.context import Run
from ralph.system import files
from ralph.system.git import Git, bundles
from ralph.verify.job import Job, Outcome

MANIFEST, BUNDLE, COPIES, LOGS = "manifest.json", "bundle", "copies", "logs"
GIT_FILES = ("shallow", "info/exclude")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SAVED_REF = re.compile(rf"{SAVED}/[\w-]+")
_PLAIN_NAME = re.compile(r"(?!\.\.?$)[^/\\\0]+")
_REASONS_OF_AN_ATTEMPT = ("time", "cost", "tokens", "agent", "checks", "error", "stopped")


class JobRequest(Model):
    project: str
    job: Job
    seconds: float
    """Until the deadline, as the worker's clock may differ."""


class JobResult(Model):
    outcome: Outcome
    saved: dict[str, str] = {}
    """Commits by ref."""


def project_key(git: Git) -> str:
    """Names the cache on the workers. A clone that has been deepened needs a new one."""
    shallow = files.read(git.common_dir / "shallow")
    return hashlib.sha256(repr((socket.gethostname(), git.common_dir, shallow)).encode()).hexdigest()[:16]


# Out


def pack_job(run: Run, job: Job, project: str, cached: list[str], file: IO[bytes]) -> None:
    git, settings, mask = run.project.git, job.config.workspace, run.secrets.mask
    update = {
        "prompt": mask(job.prompt),
        "analysis": mask(job.analysis) if job.analysis else None,
        "config": _with_agents_as_written(job.config, run.options.over(run.project.config)),
    }
    with tempfile.TemporaryDirectory(prefix="ralph-") as name:
        folder = Path(name)
        start = git.draft(job.start, git.draft(job.base_tree, job.base, "The base"), "The start")
        bundles.create(git, folder / BUNDLE, start, without=filter(_HASH.fullmatch, cached))
        for name in GIT_FILES:
            files.write(folder / name, files.read(git.common_dir / name))
        worktrees.copy_files(git, folder / COPIES, settings.copies if settings.send_copies else [])
        request = JobRequest(
            project=project,
            job=job.model_copy(update=update),
            seconds=job.budget.seconds_left(),
        )
        (folder / MANIFEST).write_text(json.dumps(request.model_dump()))
        with tarfile.open(fileobj=file, mode="w") as tar:
            tar.add(folder, ".")


def _with_agents_as_written(config: Config, written: Config) -> Config:
    """Undo the choice of programs and paths that was made for this machine. The worker makes its own."""

    def as_written(agent: AgentSettings, source: AgentSettings) -> AgentSettings:
        return agent.model_copy(update={"name": source.name, "command": source.command})

    agent = as_written(config.agent, written.agent).model_copy(update={"fallback": written.agent.fallback})
    reviewer, own = config.review.agent, written.review.agent
    if reviewer and own:
        source = own if own.name or own.command else written.agent
        reviewer = as_written(reviewer, source).model_copy(
            update={"fallback": own.fallback or source.fallback}
        )
    review = config.review.model_copy(update={"agent": reviewer})
    return config.model_copy(update={"agent": agent, "review": review})


# Back


def unpack_outcome(git: Git, job: Job, file: IO[bytes], logs: Path, worker: str) -> Outcome:
    """Takes the work and the saved refs into the repository, and the logs into `logs`."""
    try:
        with zipfile.ZipFile(file) as archive:
            _take_logs(archive, logs)
            result = JobResult.model_validate(json.loads(archive.read(MANIFEST)))
            if BUNDLE in archive.namelist():
                with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
                    bundles.unpack(git, Path(archive.extract(BUNDLE, folder)))
        outcome = result.outcome
        _require(git, outcome.tree, "tree", job.base)
        for ref, commit in result.saved.items():
            _require(git, commit, "commit", job.base)
            if _SAVED_REF.fullmatch(ref) and not git.resolve(ref):
                git.set_ref(ref, commit)
        if any(
            halt and halt.reason not in _REASONS_OF_AN_ATTEMPT for halt in (outcome.halt, outcome.unaccounted)
        ):
            raise ValueError("an attempt cannot end a run for that reason")
    except (zipfile.BadZipFile, KeyError, ValueError, RalphError) as error:
        raise RalphError(
            f"What the worker {worker} sent cannot be used: {one_line(str(error), 300)}"
        ) from None
    halt = outcome.halt
    if halt:
        halt = replace(halt, message=f"On the worker {worker}: {halt.message}")
    verdicts = [with_plain_names(verdict) for verdict in outcome.verdicts]
    return outcome.model_copy(update={"halt": halt, "verdicts": verdicts})


def with_plain_names(verdict: Verdict) -> Verdict:
    """Reports open a verdict's files, so none may lie outside the log folder."""
    return verdict.model_copy(update={"files": list(filter(_PLAIN_NAME.fullmatch, verdict.files))})


def _take_logs(archive: zipfile.ZipFile, logs: Path) -> None:
    """What the coordinator wrote there itself stays."""
    logs.mkdir(parents=True, exist_ok=True)
    for member in archive.namelist():
        folder, _, name = member.partition("/")
        if folder == LOGS and _PLAIN_NAME.fullmatch(name) and not (logs / name).exists():
            with archive.open(member) as source, (logs / name).open("xb") as target:
                shutil.copyfileobj(source, target)


def _require(git: Git, name: str, kind: str, base: str) -> None:
    """The object is of that kind, and all that it refers to has arrived."""
    if not _HASH.fullmatch(name) or bundles.kind_of(git, name) != kind:
        raise ValueError(f"{name} is not a {kind}")
    bundles.require_complete(git, name, base)
