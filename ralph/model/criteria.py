"""What shows that an acceptance criterion is met."""

from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step

Strength = Literal[
    "shown",  # what it cites passes now, and did not before the story
    "holds",  # it passes now, and did before
    "read",  # there is only the reviewer's word
]
BROWSER = "browser"
"""What `by` calls browser steps. Among `checks`, it stands for the story's own."""


class Criterion(Model):
    """One criterion of a story that has landed. The evidence belongs to its `text`; `index` counts from 1.

    `tests`, `checks` and `browser` hold only what the runner saw pass, and what counts for `evidence`.
    """

    index: int
    text: str
    evidence: Strength | None = None
    """None if nobody looked."""
    tests: list[str] = []
    """As "FILE::NAME"."""
    checks: list[str] = []
    browser: list[Step] = []
    """Steps that the reviewer wrote."""
    reason: str = ""
    """The reviewer's own words."""
    caveat: str = ""
    """Why there is no better evidence, if the runner knows. It goes on from "only read:"."""

    @property
    def by(self) -> list[str]:
        """What shows it, for people and for `ralph status --json`."""
        return list(dict.fromkeys([*self.tests, *self.checks, *([BROWSER] if self.browser else [])]))
