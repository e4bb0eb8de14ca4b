"""What ends a `ralph loop`: --until, --promise and --judge. All that are given must hold."""

from dataclasses import dataclass, field

from ralph.model.config import Check
from ralph.model.events import Judged, StageStarted
from ralph.model.story import Task
from ralph.model.verdict import Verdict
from ralph.project.toolchain import with_time_limit
from ralph.runner.context import Run
from ralph.runner.goals.loop_judge import Judge
from ralph.runner.options import LoopOptions
from ralph.runner.prompt import feedback
from ralph.verify.checks import rules
from ralph.verify.checks.results import CheckResult


@dataclass(frozen=True)
class ConditionResult:
    """Either `held` says in words how all the conditions hold, or `unmet` names the first that does not."""

    held: list[str] = field(default_factory=list)
    unmet: str = ""
    feedback: str = ""


class Conditions:
    def __init__(self, run: Run, loop: LoopOptions) -> None:
        self._run, self._loop = run, loop
        self.judge = Judge(run, loop.judge) if loop.judge else None

    def run_until(self) -> CheckResult | None:
        """Its result is remembered from the iteration that has just landed, if there was one."""
        if not self._loop.until:
            return None
        run = self._run
        run.emit(StageStarted(stage="final", name="until"))
        result = run.checks(run.logs("final")).run(self._until(), "until")
        run.home.workspace.restore_after_checks(run.branch.tree)
        return result

    def evaluate(self, until: CheckResult | None, promised: bool, landed: Task | None) -> ConditionResult:
        """`landed` is the work so far, if there is any. The reviewer is asked last, as it costs money."""
        loop, held = self._loop, []
        if until:
            verdict = rules.check_verdict("until", self._until(), until, rules.fault(until, own=True))
            if unmet := self._unless_ok("--until", verdict.model_copy(update={"kind": "until"})):
                return unmet
            held.append(f"`{loop.until}` succeeds")
        if loop.promise and not promised:
            return ConditionResult(unmet="--promise")
        if self.judge:
            if landed is None:
                return ConditionResult()
            if unmet := self._unless_ok("--judge", self.judge.rule_on(landed)):
                return unmet
            held.append("the reviewer confirms the criteria")
        if loop.promise:
            caveat = "" if held else ", which is the agent's claim and is not verified"
            held.append(f'the agent promised "{loop.promise}"{caveat}')
        return ConditionResult(held)

    def _until(self) -> Check:
        assert self._loop.until
        return with_time_limit(Check(run=self._loop.until), self._run.config)

    def _unless_ok(self, flag: str, verdict: Verdict) -> ConditionResult | None:
        self._run.emit(Judged(phase="final", verdict=verdict))
        if verdict.ok:
            return None
        return ConditionResult(unmet=flag, feedback=f"The task is not done yet.\n\n{feedback([verdict])}")
