"""`ralph.run`: the command of that name, for programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ralph.commands.run import leave_report
from ralph.model.ending import Ending
from ralph.model.events import Event
from ralph.model.state import RunState, StoryState
from ralph.model.verdict import Evidence, Usage
from ralph.project.locations import Project
from ralph.runner.options import Options
from ralph.runner.session import execute
from ralph.system.process import Cancel
from ralph.verify.environment import Verifier


@dataclass(frozen=True)
class StoryResult:
    id: str
    title: str
    passes: bool
    state: StoryState
    attempts: int
    evidence: list[Evidence]
    commit: str | None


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
    options = Options(
        agent=agent,
        model=model,
        stories=[stories] if isinstance(stories, str) else stories,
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
    state, cancel, raised = RunState(), Cancel(), list[Exception]()

    def listen(event: Event) -> None:
        try:
            if on_event and not raised:
                on_event(event)
        except Exception as error:
            raised.append(error)
            cancel.set(Ending("stopped", f"The event callback raised {type(error).__name__}."))

    execute(project, options, state, [listen], cancel)
    leave_report(project)
    if raised:
        raise raised[0]
    finished = state.finished  # as recorded, and so with secrets masked
    assert finished
    results = [
        StoryResult(
            id=id,
            title=record.info.title,
            passes=record.state == "passed",
            state=record.state,
            attempts=record.attempts_made,
            evidence=record.landed.evidence if record.landed else [],
            commit=record.landed.commit if record.landed else None,
        )
        for id, record in state.stories.items()
    ]
    return RunResult(finished.exit_code, finished.reason, finished.detail, results, state.run_usage)
