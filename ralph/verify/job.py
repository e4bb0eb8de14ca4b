"""What goes into one attempt, and what comes out. Both are plain data, so they can cross a network."""

from pathlib import Path
from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.config import BrowserSettings, Check, Config
from ralph.model.ending import Ending
from ralph.model.findings import Findings
from ralph.model.story import Story
from ralph.model.verdict import Evidence, Ruling, Usage, Verdict
from ralph.project.languages import detect
from ralph.verify.browser import BrowserResult
from ralph.verify.checks.results import CheckResult

Tolerance = Literal["if-proven", "always", "never"]
"""When a check may keep the failures that it had on the base."""


class RunnerFiles(Model):
    """The runner's files, by their path from the root. A folder ends with a slash."""

    prd: str | None = None
    progress: str | None = None
    others: list[str] = []
    prefixes: list[str] = []
    """How the names of the archives begin. Their folder may hold the project's own code too."""

    @property
    def frozen(self) -> list[str]:
        return [*([self.prd] if self.prd else []), *self.others]

    @property
    def all(self) -> list[str]:
        return [*self.frozen, *([self.progress] if self.progress else [])]

    def __contains__(self, path: str) -> bool:
        folders = [name for name in self.others if name.endswith("/")]
        return path in self.all or path.startswith((*folders, *self.prefixes))


class Toolchain(Model):
    """The project's checks, set-up and dev server: as configured, or else as detected so far."""

    checks: dict[str, Check] = {}
    setup: str | None = None
    browser: BrowserSettings
    primary: str | None = None
    """The part of the project whose detected checks have the plain names."""

    @staticmethod
    def of(config: Config, root: Path) -> "Toolchain":
        checks = {name: timed(check, config) for name, check in (config.checks or {}).items()}
        return Toolchain(checks=checks, browser=config.browser).grown(config, root)

    def grown(self, config: Config, root: Path) -> "Toolchain":
        """With what can be detected now. Checks only accumulate, so none is dropped or replaced."""
        found, checks = detect(root, self.primary), dict(self.checks)
        if config.checks is None:
            for name, check in found.checks.items():
                checks.setdefault(name, timed(check, config))
        setup = found.setup if config.workspace.setup is None else config.workspace.setup
        start = self.browser.start if self.has_server else found.dev_server
        browser = self.browser.model_copy(update={"start": start})
        return Toolchain(
            checks=checks, setup=setup or None, browser=browser, primary=self.primary or found.primary
        )

    @property
    def has_server(self) -> bool:
        return bool(self.browser.start) or "{port}" not in self.browser.url


def timed(check: Check, config: Config) -> Check:
    own = "timeout" in check.model_fields_set
    return check if own else check.model_copy(update={"timeout": config.limits.check_time})


def checks_of(story: Story, config: Config, label: str = "story") -> dict[str, Check]:
    return {
        f"{label} check" + (f" {number}" if len(story.checks) > 1 else ""): timed(Check(run=command), config)
        for number, command in enumerate(story.checks, 1)
    }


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
    allowance: Usage = Usage()
    deadline: float | None = None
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
