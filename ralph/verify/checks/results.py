"""What one run of a check showed."""

from typing import Literal

from ralph.model.base import Model

TestOutcome = Literal["passed", "failed", "skipped", "broken"]
"""`broken` is a whole file that could not be loaded."""


class CheckResult(Model):
    code: int
    timed_out: bool = False
    seconds: float = 0
    tests: dict[str, TestOutcome] | None = None
    """By "FILE::NAME", or "FILE" for a broken one. None if the check gave no report at all."""
    diagnostics: list[str] = []
    """The lines that report a fault, without what changes from run to run. Empty if it exited 0."""
    excerpt: str = ""
    """The part of a failed check's output that an agent needs."""
