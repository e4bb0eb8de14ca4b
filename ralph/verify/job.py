"""What goes into one attempt, and what comes out. Both are plain data, so they can cross a network."""

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.budget import Budget
from ralph.model.config import Config
from ralph.model.criteria import Criterion
from ralph.model.ending import Ending
from ralph.model.findings import Findings
from ralph.model.objections import Objections
from ralph.model.policy import Policy
from ralph.model.review import Review
from ralph.model.story import Story, Task
from ralph.model.verdict import Evidence, Verdict
from ralph.project.runner_files import RunnerFiles
from ralph.project.toolchain import Toolchain
from ralph.verify.browser.run import BrowserResult
from ralph.verify.checks.results import CheckResult


class Baseline(Model):
    """How the checks did on the base, before any work on the story."""

    results: dict[str, CheckResult] = {}
    """By the check's name."""
    browser: BrowserResult | None = None
    blank: bool = False
    """A new project, with no source yet."""


class PassedStory(Model):
    """A story that has landed, and whose own checks must stay green."""

    story: Story
    steps: list[Step] = []
    """Its browser steps, if it was an agent that wrote them."""
    page_errors: list[str] | None = None
    """The errors that its page logged before the story was built. None if that is not known."""
    criteria: list[Criterion] = []
    """Those of its criteria for which the reviewer wrote browser steps."""
    more_steps: list[list[Step]] = []
    """The reviewer's steps that belong to no criterion."""


class Lesson(Model):
    """The analyst's word on why a story keeps failing."""

    cause: str
    guardrail: str


class Reply(Model):
    """What the implementing agent said. It is never evidence."""

    summary: str = ""
    learnings: list[str] = []
    patterns: list[str] = []
    blocked: str = ""
    browser: list[Step] = []
    contests: dict[int, str] = {}
    """Why it disagrees with objections, by their numbers."""
    notes: str = ""
    """What it wrote into progress.txt or its story's notes."""
    last_line: str = ""
    last_words: str = ""
    """The last lines of its message, outside any block of code. They may be a question."""


class Assignment(Model):
    """What is to be done, and by what it is judged. The prompt and the verification both start from this."""

    task: Task | Story
    """Both are named, so that a story is still one when it reaches a cluster's worker."""
    config: Config
    toolchain: Toolchain
    own: RunnerFiles
    policy: Policy
    attempt: int = 1
    baseline: Baseline = Baseline()
    keep_green: list[PassedStory] = []
    objections: Objections = Objections()

    @property
    def starts_without_app(self) -> bool:
        """The base has no app at all. That is different from one that does not come up."""
        return self.baseline.blank or not self.toolchain.has_server

    @property
    def broken_app(self) -> BrowserResult | None:
        """The visit to the base, if its app did not come up. Then browser steps prove nothing."""
        visit = self.baseline.browser
        return visit if visit and not visit.started and not self.starts_without_app else None


class Job(Assignment):
    base: str
    """The commit that the story starts from."""
    base_tree: str
    start: str
    """The tree that the agent finds: the base's, or the work of earlier attempts."""
    templates: dict[str, str]
    prompt: str
    ralph_command: str = ""
    """How the prompt says to start ralph. On another machine, that has to be replaced."""
    analysis: str | None = None
    """The analyst's prompt, if one should be asked first."""
    other_checks: dict[str, list[str]] = {}
    """The checks of the other stories, by id. This attempt may not weaken them."""
    open_stories: list[str] = []
    """Which of those stories have yet to pass."""
    cited_tests: list[str] = []
    """The tests that the criteria of the passed stories cite."""
    later_stories: list[str] = []
    """The titles of those that are still to come. The reviewer does not demand their work."""
    finished: Reply | None = None
    """If `start` holds an agent's finished work, which only has to be judged again: what it said."""
    steps: list[Step] = []
    """Browser steps from an earlier attempt's reply."""
    rejected: dict[str, Verdict] = {}
    """Trees that failed earlier in this run, and why."""
    budget: Budget = Budget()
    keep_session: bool = False
    session: str | None = None


class Outcome(Model):
    tree: str
    """The work as it stands, with what the guards rejected put back."""
    passed: bool = False
    """As `decide` ruled."""
    verdicts: list[Verdict] = []
    evidence: list[Evidence] = []
    findings: Findings = Findings()
    review: Review | None = None
    void_review: str = ""
    objections: Objections | None = None
    """The story's, as the attempt leaves them. None if it was cut short."""
    replaced: dict[str, list[str]] = {}
    """The tests that earlier stories cite and that the work has removed, each with what replaces it."""
    reply: Reply = Reply()
    files: list[str] = []
    changed: bool = True
    """Whether this attempt did anything at all."""
    toolchain: Toolchain | None = None
    """With the checks that the work has brought into the project."""
    lesson: Lesson | None = None
    session: str | None = None
    parked: str | None = None
    """The commit that holds the work, if the slot has parked it already."""
    check_results: dict[str, CheckResult] = {}
    """By name, if the work passed in a worktree on this machine."""
    halt: Ending | None = None
    """What cut the attempt short."""
    unaccounted: Ending | None = None
    """The run must end after this attempt: its agent did not say what it spent."""

    @property
    def failed(self) -> list[Verdict]:
        """Those of the guards come first, as they explain the others."""
        failed = [verdict for verdict in self.verdicts if not verdict.ok]
        return sorted(failed, key=lambda verdict: verdict.stage != "guard")
