"""Everything that happens in a run. The journal stores these, and `--json` prints them.

They are a stored format and a public one: add types and fields with defaults, but rename nothing.
"""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from ralph.model.audit import Audit
from ralph.model.base import Model
from ralph.model.findings import Findings
from ralph.model.objections import Objections
from ralph.model.verdict import Evidence, Usage, Verdict

FORMAT = 1


class Event(Model):
    """`time` (seconds since the epoch) and `run` (the run's id) are filled in when it is recorded."""

    version: int = FORMAT
    type: str
    time: float = 0
    run: str = ""
    story: str | None = None


Emit = Callable[[Event], None]


class StoryInfo(Model):
    id: str
    title: str
    criteria: list[str] = []
    passes: bool = False
    skipped: bool = False
    is_fix: bool = False
    supersedes: list[str] = []


class RunLimits(Model):
    iterations: int | None = None
    attempts: int | None = None
    seconds: float | None = None
    cost_usd: float | None = None
    tokens: int | None = None


class RunStarted(Event):
    """A run began. Runs with the same `feature` continue each other. `only` has the ids of --story."""

    type: Literal["run_started"] = "run_started"
    mode: Literal["run", "loop"] = "run"
    feature: str
    title: str
    branch: str
    base: str
    agent: str
    jobs: int = 1
    pid: int
    checks: dict[str, str] = {}
    detected: bool = False
    limits: RunLimits = Field(default_factory=RunLimits)
    stories: list[StoryInfo] = []
    only: list[str] = []


class StoryAdded(Event):
    """A story joined the run: from `ralph prd add`, or as the next iteration of `ralph loop`."""

    type: Literal["story_added"] = "story_added"
    info: StoryInfo


class NoteAdded(Event):
    """`ralph note` gave guidance for coming prompts. An empty text clears the notes."""

    type: Literal["note_added"] = "note_added"
    text: str


class Notice(Event):
    """Something that a person should know. `ref` holds whatever was taken out of the working tree.

    If the message ends with a command to copy, `command` repeats it. `branch` is set if a branch was put
    back, or something was left on one. The run's summary repeats a warning that has a `ref`, a `command`
    or a `branch`, and any other with `in_summary`. `flaky` lists tests that failed and then passed.
    """

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    message: str
    ref: str | None = None
    command: str | None = None
    branch: str | None = None
    in_summary: bool = False
    flaky: list[str] = []


class AttemptStarted(Event):
    """An attempt began. `logs` is its folder, relative to the journal's."""

    type: Literal["attempt_started"] = "attempt_started"
    attempt: int
    base: str
    logs: str


class StageStarted(Event):
    """The runner turned to an agent (`name` is its role), a check, the browser or another stage."""

    type: Literal["stage_started"] = "stage_started"
    stage: str
    name: str = ""


class Activity(Event):
    """A readable line from an agent's stream. Shown as it happens, and not kept in the journal."""

    type: Literal["activity"] = "activity"
    text: str


class AgentFinished(Event):
    """An agent's process ended, in any role. `denied` lists the commands that its CLI refused to run.

    `optional` is true if the run could have done without its answer.
    """

    type: Literal["agent_finished"] = "agent_finished"
    role: str
    agent: str
    seconds: float
    usage: Usage = Field(default_factory=Usage)
    denied: list[str] = []
    optional: bool = False


class Waiting(Event):
    """The agent's service is out, and the runner waits until the time `until`."""

    type: Literal["waiting"] = "waiting"
    reason: str
    until: float


Phase = Literal["base", "attempt", "landing", "final"]


class Judged(Event):
    """A verdict: on the `base`, on an attempt's work, again on `landing`, or on the `final` commit."""

    type: Literal["verdict"] = "verdict"
    phase: Phase = "attempt"
    verdict: Verdict


class StoryReviewed(Event):
    """The story's objections have changed: a review has ruled, or the implementer has contested one."""

    type: Literal["story_reviewed"] = "story_reviewed"
    objections: Objections


Result = Literal["passed", "failed", "conflict", "interrupted", "lost"]


class AttemptFinished(Event):
    """An attempt ended. Only `passed` and `failed` spend an attempt and an iteration.

    If it failed, `last_words` is the end of what its agent said.
    """

    type: Literal["attempt_finished"] = "attempt_finished"
    attempt: int
    result: Result
    summary: str = ""
    reason: str = ""
    feedback: str = ""
    files: list[str] = []
    last_words: str = ""


class StoryLanded(Findings, Event):
    """A story is on the branch.

    `flags` holds warnings to look at before merging. The other fields before `commit` deserve a look too.
    """

    type: Literal["story_landed"] = "story_landed"
    commit: str
    evidence: list[Evidence] = []


class EvidenceChanged(Event):
    """A passed story's evidence is not what the journal had: a cited test has gone, or it landed elsewhere.

    `weakened` has the index of each criterion that has just fallen to `read`.
    """

    type: Literal["evidence_changed"] = "evidence_changed"
    findings: Findings
    weakened: list[int] = []


class StoryParked(Event):
    """Unfinished work was saved under `ref`, for the next run to take up."""

    type: Literal["story_parked"] = "story_parked"
    ref: str
    commit: str


class StoryBlocked(Event):
    """A story was given up for this run, and needs a person."""

    type: Literal["story_blocked"] = "story_blocked"
    reason: str


class StorySkipped(Event):
    """A person skipped a story for this run, or a review withdrew a fix for good."""

    type: Literal["story_skipped"] = "story_skipped"


class StoryReopened(Event):
    """A story that had passed fails its own checks on the final commit."""

    type: Literal["story_reopened"] = "story_reopened"
    reason: str
    feedback: str = ""
    broken_by: str | None = None


class Audited(Audit, Event):
    """The finished feature, made of these `stories`, was audited. With a `problem`, there is no result.

    If `postponed`, a limit kept it from starting. If `recalled`, it was made in another clone.
    """

    type: Literal["audited"] = "audited"
    stories: list[str] = []
    postponed: bool = False
    recalled: bool = False


class RunFinished(Event):
    """The run ended. `detail` says why, and what to do next.

    `brief`, if not empty, is the same without the blocked stories' reasons. `unreported` is true if an
    agent did not say what it spent, so that a limit could not be kept. `commit` is the one that was
    verified, if the run is done.
    """

    type: Literal["run_finished"] = "run_finished"
    reason: str
    detail: str
    exit_code: int
    brief: str = ""
    unreported: bool = False
    commit: str | None = None


TYPES: dict[str, type[Event]] = {kind.model_fields["type"].default: kind for kind in Event.__subclasses__()}


def parse(record: dict[str, Any]) -> Event:
    """The event that a JSON object describes. One of an unknown type keeps only the common fields."""
    return TYPES.get(record.get("type", ""), Event).model_validate(record)
