"""What a story's failed attempts in this run add up to."""

from ralph.model import schedule
from ralph.model.story import Task
from ralph.model.verdict import Verdict
from ralph.project.patches import shortened
from ralph.system.git import Git, patches
from ralph.verify.checks.diagnostics import normalize
from ralph.verify.job import Job, Outcome

_DIFF_BYTES = 16_000
ENOUGH_TO_ANALYSE = 2


class FailureLog:
    def __init__(self, git: Git) -> None:
        self._git, self._streak = git, schedule.Streak()
        self.rejected: dict[str, Verdict] = {}
        """Trees that must not pass at a second try, and why they failed."""
        self.for_the_analyst: list[dict[str, str]] = []
        self.persons_comments: list[str] = []
        """A person's reasons for rejecting attempts."""
        self.overflows = 0

    def add(self, job: Job, outcome: Outcome, feedback: str) -> str | None:
        """Returns why the story is stuck, if it is."""
        first = outcome.failed[0]
        if first.kind == "overflow":
            self.overflows += 1
        if len(self.for_the_analyst) < ENOUGH_TO_ANALYSE:
            diff = shortened(patches.patch(self._git, job.base_tree, outcome.tree), _DIFF_BYTES)
            self.for_the_analyst.append({"feedback": feedback, "diff": diff})
        if first.stage == "person":
            self.persons_comments.append(f"An earlier attempt at this story was {first.summary}")
        rejected_tree = None
        if _is_about_the_code(first, job.task):
            rejected_tree = outcome.tree
            self.rejected.setdefault(outcome.tree, first)
        return self._streak.add(_signature(outcome.failed), rejected_tree, outcome.changed)

    def start_a_new_streak(self) -> None:
        self._streak = schedule.Streak()


def _is_about_the_code(verdict: Verdict, task: Task) -> bool:
    """Whether the same code would fail again, so that an attempt which changes nothing need not be judged.

    That is not so if a guard put files back, if the failing browser steps were the agent's own (it can
    offer others), or if the reviewer gave no usable reply.
    """
    if verdict.stage == "browser":
        return bool(task.browser)
    return verdict.stage in ("check", "verifier", "review") and verdict.kind != "no-review"


def _signature(failed: list[Verdict]) -> str:
    """The same for two attempts that failed in the same way."""
    parts = []
    for verdict in failed:
        if verdict.kind != "crash":
            parts.append((verdict.name, sorted(verdict.failures) or normalize(verdict.summary)))
    return repr(parts)
