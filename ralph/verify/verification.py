"""One candidate on its way through the stages, and what they have found so far."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ralph.agents import Agents
from ralph.model.browser_steps import Step
from ralph.model.config import Check
from ralph.model.events import Phase, StageStarted
from ralph.model.verdict import Evidence, Verdict
from ralph.project import file_kinds
from ralph.project.languages import affects_detection
from ralph.project.toolchain import Toolchain, story_checks
from ralph.system.git import Change, Git
from ralph.verify.baseline import log_path
from ralph.verify.checks.results import CheckResult
from ralph.verify.environment import Environment
from ralph.verify.job import Job, Review


class Diff:
    """How one tree differs from another."""

    def __init__(self, git: Git, old_tree: str, new_tree: str) -> None:
        self.git, self.old_tree, self.new_tree = git, old_tree, new_tree
        changes, self.patch = git.diff(old_tree, new_tree)
        self.changes: dict[str, Change] = {change.path: change for change in changes}
        self.added = {path for path, change in self.changes.items() if change.old is None}
        self._blobs: dict[tuple[str, str], bytes | None] = {}

    def old(self, path: str) -> bytes | None:
        return None if path in self.added else self._read(self.old_tree, path)

    def new(self, path: str) -> bytes | None:
        return self._read(self.new_tree, path) if path in self.changes else self.old(path)

    def texts(self, path: str) -> tuple[str, str]:
        old, new = self.old(path) or b"", self.new(path) or b""
        return old.decode(errors="replace"), new.decode(errors="replace")

    def mentions(self, *words: str) -> bool:
        return any(word in self.patch for word in words)

    def growth(self, pattern: re.Pattern[str], path: str) -> int:
        """How many more matches the file has than it had."""
        old, new = self.texts(path)
        return len(pattern.findall(new)) - len(pattern.findall(old))

    def _read(self, tree: str, path: str) -> bytes | None:
        if (tree, path) not in self._blobs:
            self._blobs[tree, path] = self.git.read(tree, path)
        return self._blobs[tree, path]


@dataclass(frozen=True)
class Dispute:
    """A change to what judges the work. Without the reviewer's consent, `paths` are put back."""

    summary: str
    paths: list[str]
    detail: str = ""


@dataclass
class Verification:
    job: Job
    environment: Environment
    agents: Agents
    logs: Path
    steps: list[Step]
    """The browser steps that the agent offered."""
    phase: Phase = "attempt"
    review: Review | None = None
    """On landing, the review that the work has had already."""
    verdicts: list[Verdict] = field(default_factory=list)
    results: dict[str, CheckResult] = field(default_factory=dict)
    evidence: set[Evidence] = field(default_factory=set)
    disputes: list[Dispute] = field(default_factory=list)
    known_failures: dict[str, list[str]] = field(default_factory=dict)
    changed_tests: set[str] = field(default_factory=set)
    flags: list[str] = field(default_factory=list)
    browser_unverified: bool = False
    page_errors: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.workspace = self.environment.workspace
        self._tree = self.workspace.tree
        self.own_checks: dict[str, Check] = story_checks(self.job.story, self.job.config)
        self.may_edit: Callable[[str], bool] = file_kinds.matcher(self.job.story.may_edit)

    @cached_property
    def diff(self) -> Diff:
        return Diff(self.workspace.git, self.job.base_tree, self._tree)

    @cached_property
    def toolchain(self) -> Toolchain:
        if any(map(affects_detection, self.diff.changes)):
            return self.job.toolchain.detected_again(self.job.config, self.workspace.root)
        return self.job.toolchain

    @property
    def checks(self) -> dict[str, Check]:
        return self.toolchain.checks | self.own_checks

    @property
    def has_passed(self) -> bool:
        return all(verdict.ok for verdict in self.verdicts)

    def afresh(self) -> "Verification":
        """A trial of the workspace as it is now, with nothing found yet."""
        return Verification(
            self.job, self.environment, self.agents, self.logs, self.steps, self.phase, self.review
        )

    def begin(self, stage: str, name: str = "") -> None:
        self.workspace.emit(StageStarted(story=self.job.story.id, stage=stage, name=name))

    def log(self, name: str) -> Path:
        return log_path(self.logs, name)

    def put_back(self, names: Iterable[str], why: str) -> None:
        old = {name: self.diff.changes[name].old for name in names}
        self.workspace.restore(self.workspace.git.edited(self.workspace.tree, old), why)
