"""RunState: a fold over one feature's events. Resume, budgets and every view read it."""

from dataclasses import dataclass, field
from typing import Literal

from ralph.model import events as ev
from ralph.model.criteria import Criterion, as_worded
from ralph.model.findings import Findings
from ralph.model.objections import Objections
from ralph.model.stage_times import StageTimes, added_up
from ralph.model.verdict import Evidence, Usage, Verdict

StoryState = Literal["open", "running", "passed", "blocked", "skipped"]


@dataclass
class AttemptRecord:
    started: ev.AttemptStarted
    finished: ev.AttemptFinished | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    before_landing: int | None = None
    """How many of the verdicts came before the work was judged again on the branch, if it was."""
    usage: Usage = field(default_factory=Usage)
    denied: list[str] = field(default_factory=list)
    objections: Objections | None = None
    """The story's objections as this attempt left them, if it changed them."""
    contests: dict[int, str] = field(default_factory=dict)
    """Why its implementer disagreed, by the objection's number. An objection forgets that once ruled on."""
    times: StageTimes = field(default_factory=StageTimes)

    @property
    def counts(self) -> bool:
        """Whether it spent one of the story's attempts."""
        return self.finished is not None and self.finished.result in ("passed", "failed")


@dataclass
class StoryRecord:
    info: ev.StoryInfo
    state: StoryState = "open"
    in_loop: bool = False
    """It is a piece of `ralph loop`'s work, and no story of a PRD."""
    attempts: list[AttemptRecord] = field(default_factory=list)
    spent: int = 0
    """Attempts that count against the limit: those since the story was last given fresh ones."""
    before: dict[str, Verdict] = field(default_factory=dict)
    """Verdicts on the base, by name."""
    usage: Usage = field(default_factory=Usage)
    feedback: str = ""
    objections: Objections = field(default_factory=Objections)
    """They start afresh when a story that has landed is open again."""
    landed: ev.StoryLanded | None = None
    findings: Findings = field(default_factory=Findings)
    """Those of its landing, as they stand today. Empty unless it has passed."""
    flaky: list[str] = field(default_factory=list)
    """The tests that failed and then passed: on its base, in its attempts, or on the final commit."""
    superseded_by: str | None = None
    """A story that has passed, and has retired this one's evidence."""
    parked: ev.StoryParked | None = None
    blocked: ev.StoryBlocked | None = None
    reopened: ev.StoryReopened | None = None
    stage: ev.StageStarted | None = None
    waiting: ev.Waiting | None = None

    @property
    def attempts_made(self) -> int:
        """Over all runs, the one in hand included."""
        made = len([attempt for attempt in self.attempts if attempt.counts])
        if self.state == "running":
            made += 1
        return made

    @property
    def seconds_by_stage(self) -> dict[str, float]:
        return added_up(attempt.times for attempt in self.attempts)

    @property
    def evidence(self) -> list[Evidence]:
        """Where its commit is not known, as after a squash, the stored evidence still tells of a review."""
        if self.landed:
            return self.landed.evidence
        return ["reviewed"] if self.has_ruling else []

    @property
    def has_ruling(self) -> bool:
        """Whether any of its criteria has evidence."""
        return any(criterion.evidence for criterion in self.criteria)

    @property
    def criteria(self) -> list[Criterion]:
        """As the PRD words them now, with their evidence."""
        return [] if self.in_loop else as_worded(self.info.criteria, self.findings.criteria)

    def is_overruled_by(self, info: ev.StoryInfo) -> bool:
        """Whether the PRD disagrees with the journal on a pass, or has or had the story skipped."""
        has_passed = self.state == "passed"
        return has_passed != info.passes or info.skipped or self.info.skipped

    def reset(self, info: ev.StoryInfo) -> None:
        """Take the PRD's word on the story, as a new run does."""
        if self.state in ("blocked", "passed"):
            self.spent = 0
        if self.state == "passed" and not info.passes:
            self.objections, self.flaky = Objections(), []
        self.info = info
        if info.passes:
            self.state = "passed"
        elif info.skipped:
            self.state = "skipped"
        else:
            self.state = "open"
        self.blocked = self.stage = self.waiting = None
        if not info.passes:
            self.landed, self.findings = None, Findings()

    def add_flaky(self, tests: list[str]) -> None:
        self.flaky = list(dict.fromkeys([*self.flaky, *tests]))

    def stop(self) -> None:
        self.stage = self.waiting = None
        if self.state == "running":
            self.state = "open"

    def apply(self, event: ev.Event) -> None:
        attempt = self.attempts[-1] if self.attempts else None
        if attempt and self.state == "running":
            attempt.times.follow_attempt(event)
        match event:
            case ev.AttemptStarted():
                self.state = "running"
                self.attempts.append(AttemptRecord(event))
            case ev.StageStarted():
                self.stage, self.waiting = event, None
            case ev.Notice():
                self.add_flaky(event.flaky)
            case ev.Waiting():
                self.waiting = event
            case ev.AgentFinished():
                self.usage += event.usage
                if attempt:
                    attempt.usage += event.usage
                    attempt.denied += event.denied
            case ev.Judged(phase="base"):
                self.before[event.verdict.name] = event.verdict
            case ev.Judged(phase="attempt" | "landing") if attempt:
                if event.phase == "landing" and attempt.before_landing is None:
                    attempt.before_landing = len(attempt.verdicts)
                attempt.verdicts.append(event.verdict)
            case ev.StoryReviewed():
                self.objections = event.objections
                if attempt:
                    attempt.objections = event.objections
                    attempt.contests |= {each.number: each.contest for each in event.objections.contested}
            case ev.AttemptFinished() if attempt:
                attempt.finished = event
                self.stop()
                if attempt.counts:
                    self.spent += 1
                self.feedback = event.feedback or self.feedback
            case ev.StoryLanded():
                self.state, self.landed, self.feedback = "passed", event, ""
                self.parked = self.reopened = self.stage = None
                self.findings = event.lasting
            case ev.EvidenceChanged() if self.state == "passed":
                self.findings = event.findings
            case ev.StoryParked():
                self.parked = event
            case ev.StoryBlocked():
                self.state, self.blocked = "blocked", event
            case ev.StorySkipped():
                self.state = "skipped"
            case ev.StoryReopened():
                self.state, self.reopened, self.feedback = "open", event, event.feedback
                self.landed, self.spent, self.objections = None, 0, Objections()
                self.findings = Findings()


@dataclass
class RunState:
    """The fields before `started` span all runs of the feature. The others describe the latest run."""

    stories: dict[str, StoryRecord] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)
    branch_notices: list[ev.Notice] = field(default_factory=list)
    audits: list[ev.Audited] = field(default_factory=list)
    last_landed: ev.StoryLanded | None = None
    untried: str | None = None
    """The story that landed last, until the final checks have passed with its reviewer's tests."""
    times: StageTimes = field(default_factory=StageTimes)
    """Of what happened outside the attempts."""
    started: ev.RunStarted | None = None
    finished: ev.RunFinished | None = None
    iterations: int = 0
    run_usage: Usage = field(default_factory=Usage)
    notices: list[ev.Notice] = field(default_factory=list)
    final: list[ev.Judged] = field(default_factory=list)
    stage: ev.StageStarted | None = None
    """A stage that belongs to no story, such as the final checks."""
    flaky: list[str] = field(default_factory=list)
    """Those seen outside an attempt. They go to the next story that lands, or else to the last."""
    updated: float = 0

    @property
    def is_loop(self) -> bool:
        return self.started is not None and self.started.mode == "loop"

    @property
    def seconds_by_stage(self) -> dict[str, float]:
        """Attempts that ran side by side each count in full."""
        attempts = [attempt for record in self.stories.values() for attempt in record.attempts]
        return added_up([*(attempt.times for attempt in attempts), self.times])

    def apply(self, event: ev.Event) -> None:
        self.updated = event.time
        if event.story not in self.stories or self.stories[event.story].state != "running":
            self.times.follow_run(event)
        match event:
            case ev.RunStarted():
                self._begin(event)
            case ev.StoryAdded():
                self.stories[event.info.id] = StoryRecord(event.info, in_loop=self.is_loop)
            case ev.NoteAdded(text=""):
                self.notes = []
            case ev.NoteAdded():
                self.notes = [*self.notes, event.text]
            case ev.Notice():
                self.notices.append(event)
                if event.story not in self.stories:
                    self.flaky += event.flaky
                if event.branch:
                    self.branch_notices.append(event)
            case ev.StageStarted():
                self.stage = event if event.story is None else None
            case ev.AgentFinished():
                self.usage += event.usage
                self.run_usage += event.usage
            case ev.Judged(phase="final"):
                self.final.append(event)
            case ev.AttemptFinished(result="passed" | "failed"):
                self.iterations += 1
            case ev.StoryLanded():
                self.last_landed, self.untried, self.final = event, event.story, []
                self._hand_over_flaky(event.story)
            case ev.StoryReopened():
                self.final = []
            case ev.StoryReviewed() if event.story == self.untried:  # its reviewer's tests are taken out
                self.final = []
            case ev.Audited():
                self.audits, self.stage = [*self.audits, event], None
            case ev.RunFinished():
                self.finished, self.stage = event, None
                passed = [id for id, record in self.stories.items() if record.state == "passed"]
                last = self.last_landed.story if self.last_landed else None
                self._hand_over_flaky(last if last in passed else next(reversed(passed), None))
                if event.commit:
                    self.untried = None
                for record in self.stories.values():
                    record.stop()
        if event.story in self.stories:
            record = self.stories[event.story]
            record.apply(event)
            if record.info.supersedes and isinstance(event, ev.StoryLanded | ev.StoryReopened):
                self._mark_the_superseded()

    def _mark_the_superseded(self) -> None:
        passed = [record.info for record in self.stories.values() if record.state == "passed"]
        successors = {id: info.id for info in passed for id in info.supersedes}
        for id, record in self.stories.items():
            record.superseded_by = successors.get(id)

    def _hand_over_flaky(self, id: str | None) -> None:
        if id in self.stories:
            self.stories[id].add_flaky(self.flaky)
            self.flaky = []

    def adopt(self, stories: list[ev.StoryInfo]) -> None:
        """Line up with the PRD as it is now. An id with another title is another story."""
        earlier = self.stories
        self.stories = {}
        for info in stories:
            record = earlier.get(info.id)
            if record is None or record.info.title != info.title:
                record = StoryRecord(info)
                record.reset(info)
            elif record.is_overruled_by(info):
                record.reset(info)
            record.info = info
            self.stories[info.id] = record
        self._mark_the_superseded()
        kept_a_story = any(earlier.get(id) is record for id, record in self.stories.items())
        if not kept_a_story:  # so it is another feature under the same name
            self.usage = Usage()
            self.notes = []
            self.branch_notices = []
            self.audits = []
            self.last_landed = None
            self.times = StageTimes()

    def _begin(self, event: ev.RunStarted) -> None:
        self.adopt(event.stories)
        for id, record in self.stories.items():
            record.in_loop = event.mode == "loop"
            is_left_out = bool(event.only) and id not in event.only
            stays_blocked = record.state == "blocked" and is_left_out
            if not stays_blocked:
                record.reset(record.info)
        self.started = event
        self.finished = None
        self.stage = None
        self.iterations = 0
        self.run_usage = Usage()
        self.notices = []
        self.final = []
