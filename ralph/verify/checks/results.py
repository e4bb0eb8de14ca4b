"""What one run of a check showed."""

from ralph.model.base import Model
from ralph.project.languages.support.reports import Cause, TestOutcome


class CheckResult(Model):
    code: int
    timed_out: bool = False
    seconds: float = 0
    tests: dict[str, TestOutcome] | None = None
    """By "FILE::NAME", or "FILE" for a broken one. None if the check gave no report at all."""
    causes: dict[str, Cause] = {}
    """Why each failed or broken one of `tests` is so, by the same id."""
    messages: dict[str, str] = {}
    """What the runner said of each failed or broken one, in a few lines at most."""
    missing_names: dict[str, str] = {}
    """For a `missing-name`, where the runner says it: the name or module, without what qualifies it."""
    load_failure: Cause | None = None
    """Why no test was reported, where that is because something that all of them need would not load."""
    diagnostics: list[str] = []
    """The lines that report a fault, without what changes from run to run. Empty if it exited 0."""
    excerpt: str = ""
    """The part of a failed check's output that an agent needs."""
    other_faults: list[str] = []
    """Where tests failed: the diagnostics that come from elsewhere in the check, such as a typecheck."""
    attachments: dict[str, list[str]] = {}
    """The screenshots and traces that tests have left, by id: names of files beside the check's log."""
    warnings: list[str] = []
    """What a person should know of how its tests ran."""
    unfinished: str = ""
    """If it failed and may have left something unchecked: why, and what a person can do about that."""
    was_rerun: bool = False
    """Its failures have had their reruns."""
    flaky: list[str] = []
    """The tests that pass here, and that had just failed on the same files. Or the command, in backticks."""
