"""What goes into one attempt, and what comes out. Both are plain data, so they can cross a network."""

from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.budget import Budget
from ralph.model.config import Config
from ralph.model.ending import Ending
from ralph.model.findings import Findings
from ralph.model.story import Story
from ralph.model.verdict import Evidence, Ruling, Verdict
from ralph.project.runner_files import RunnerFiles
from ralph.project.toolchain import Toolchain
from ralph.verify.browser import BrowserResult
from ralph.verify.checks.results import CheckResult

Tolerance = Literal["if-proven", "always", "never"]
"""When a check may keep the failures that it had on the base."""


class Baseline(Model):
    """How the checks did on the base, before any work on the story."""

    results: dict[str, CheckResult] = {}
    """By the check's name."""
    browser: BrowserResult | None = None
    blank: bool = False
    """A new project, with no source yet."""


class PassedStory(Model):
    """A passed story whose own checks must stay green."""

    story: Story
    steps: list[Step] = []
    """Its browser steps, if it was an agent that wrote them."""
    page_errors: list[str] | None = None
    """Those that were there before it; None if that is not known."""


class Lesson(Model):
    cause: str
    guardrail: str


class Review(Model):
    criteria: list[Ruling]
    test_changes_justified: bool = False
    problems: list[str] = []


class Reply(Model):
    """What the implementing agent said. It is never evidence."""

    summary: str = ""
    learnings: list[str] = []
    patterns: list[str] = []
    blocked: str = ""
    browser: list[Step] = []
    notes: str = ""
    """What it wrote into progress.txt or its story's notes."""
    last_line: str = ""


class Job(Model):
    story: Story
    attempt: int
    base: str
    """The commit that the story starts from."""
    base_tree: str
    start: str
    """The tree that the agent finds: the base's, or the work of earlier attempts."""
    config: Config
    toolchain: Toolchain
    own: RunnerFiles
    templates: dict[str, str]
    prompt: str
    analysis: str | None = None
    """The analyst's prompt, if one should be asked first."""
    baseline: Baseline
    tolerance: Tolerance = "if-proven"
    keep_green: list[PassedStory] = []
    other_checks: dict[str, list[str]] = {}
    """Those of the other stories, by id: what they run is spoken for."""
    open_stories: list[str] = []
    """Which of those stories have yet to pass."""
    steps: list[Step] = []
    """Browser steps from an earlier attempt's reply."""
    rejected: dict[str, Verdict] = {}
    """Trees that failed earlier in this run, and why."""
    budget: Budget = Budget()
    open_ended: bool = False
    """An iteration of `ralph loop`, which has to pass the checks but has nothing to prove."""
    keep_session: bool = False
    session: str | None = None


class Outcome(Model):
    tree: str
    """The work as it stands, with what the guards rejected put back: the candidate, if all verdicts pass."""
    verdicts: list[Verdict] = []
    evidence: list[Evidence] = []
    reply: Reply = Reply()
    files: list[str] = []
    changed: bool = True
    """Whether this attempt did anything at all."""
    toolchain: Toolchain | None = None
    review: Review | None = None
    lesson: Lesson | None = None
    findings: Findings = Findings()
    session: str | None = None
    parked: str | None = None
    """The commit that holds the work, if the slot has parked it already."""
    halt: Ending | None = None
    """What cut the attempt short."""
    unaccounted: Ending | None = None
    """The run must end after this attempt: its agent did not say what it spent."""

    @property
    def failed(self) -> list[Verdict]:
        """Those of the guards first: they explain the others."""
        return sorted((v for v in self.verdicts if not v.ok), key=lambda verdict: verdict.stage != "guard")

    @property
    def passed(self) -> bool:
        return not self.halt and not self.failed
