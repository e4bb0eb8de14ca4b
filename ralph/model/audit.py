"""What an audit of the whole feature has found."""

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.objections import Addition


class Finding(Model):
    """With `tests` or `browser`, the runner has seen those fail."""

    title: str
    reason: str = ""
    tests: list[str] = []
    browser: list[Step] = []
    failure: str = ""
    """How they failed."""
    fix: str | None = None
    """The id of the story that was made of it."""

    @property
    def is_demonstrated(self) -> bool:
        return bool(self.tests or self.browser)


class Audit(Model):
    findings: list[Finding] = []
    additions: list[Addition] = []
    """What the auditor wrote for all of its findings."""
    problem: str = ""
    """Why there is no result, if so."""
