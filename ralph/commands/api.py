"""`ralph.run`: what the command `ralph run` does, as a function for programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ralph.commands.report import leave_report
from ralph.commands.run import add_stories_passed_elsewhere
from ralph.model.criteria import Strength
from ralph.model.ending import Ending
from ralph.model.events import Event
from ralph.model.state import RunState, StoryRecord, StoryState
from ralph.model.verdict import Evidence, Usage
from ralph.project.locations import Project
from ralph.project.status import attention
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.system.process import Cancel
from ralph.verify.environment import Verifier


@dataclass(frozen=True)
class CriterionResult:
    index: int
    text: str
    evidence: Strength | None
    by: list[str]


@dataclass(frozen=True)
class StoryResult:
    id: str
    title: str
    passes: bool
    state: StoryState
    attempts: int
    evidence: list[Evidence]
    commit: str | None
    criteria: list[CriterionResult] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RunResult:
    """`exit_code` and `reason` are those of the command. `usage` is this run's."""

    exit_code: int
    reason: str
    detail: str
    stories: list[StoryResult]
    usage: Usage

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


def run(
    prd: str | Path | None = None,
    *,
    cwd: str | Path = ".",
    agent: str | None = None,
    model: str | None = None,
    stories: Sequence[str] = (),
    max_iterations: int | None = None,
    max_time: str | float | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    keep_going: bool = False,
    allow_known_failures: bool = False,
    fix_base: bool = False,
    jobs: int | None = None,
    worktree: bool = False,
    sandbox: bool = False,
    on_event: Callable[[Event], object] | None = None,
    verifiers: Sequence[Verifier] = (),
) -> RunResult:
    """Work through the PRD of the repository at `cwd`. Raises RalphError if the run does not start.

    `on_event` gets each event, one at a time, from any thread. If it raises, the run parks its work and the
    exception comes out of this call. Each of `verifiers` judges every candidate that has passed the checks.
    """
    project = Project.find(Path(cwd), Path(prd) if prd else None)
    if isinstance(stories, str):  # one id, which would otherwise be taken letter by letter
        stories = [stories]
    options = Options(
        agent=agent,
        model=model,
        stories=stories,
        max_iterations=max_iterations,
        max_time=max_time,
        max_cost=max_cost,
        max_tokens=max_tokens,
        keep_going=keep_going,
        allow_known_failures=allow_known_failures,
        fix_base=fix_base,
        jobs=jobs,
        worktree=worktree,
        sandbox=sandbox,
        verifiers=verifiers,
    )
    state = RunState()
    cancel = Cancel()
    listener = _CallersListener(on_event, cancel)
    execute(project, options, state, [listener], cancel)
    leave_report(project)
    if listener.error is not None:
        raise listener.error
    add_stories_passed_elsewhere(project, state)
    return _run_result(state)


@dataclass
class _CallersListener:
    """Passes events on to `on_event`. If that raises, it keeps the exception and ends the run in order."""

    on_event: Callable[[Event], object] | None
    cancel: Cancel
    error: Exception | None = None

    def __call__(self, event: Event) -> None:
        if not self.on_event or self.error is not None:
            return
        try:
            self.on_event(event)
        except Exception as error:
            self.error = error
            self.cancel.set(Ending("stopped", f"The event callback raised {type(error).__name__}."))


def _run_result(state: RunState) -> RunResult:
    finished = state.finished  # as recorded, and so with secrets masked
    assert finished
    stories = [_story_result(record) for record in state.stories.values()]
    return RunResult(finished.exit_code, finished.reason, finished.detail, stories, state.run_usage)


def _story_result(record: StoryRecord) -> StoryResult:
    return StoryResult(
        id=record.info.id,
        title=record.info.title,
        passes=record.state == "passed",
        state=record.state,
        attempts=record.attempts_made,
        evidence=record.evidence,
        commit=record.landed.commit if record.landed else None,
        criteria=[CriterionResult(each.index, each.text, each.evidence, each.by) for each in record.criteria],
        untested=record.findings.untested,
        attention=attention.of_story(record),
    )
