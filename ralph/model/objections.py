"""What the reviews of one story have objected to, and what the reviewers have added to its tests."""

from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step


class Addition(Model):
    """What a reviewer wrote into one file, with all that it takes to remove that again."""

    path: str
    review: int = 1
    """Which of the story's reviews it came from."""
    is_new: bool = False
    tests: list[str] = []
    """The ids of the tests among it."""
    hunks: list[tuple[str, str]] = []
    """For a file that existed: each passage as it was, and as the reviewer left it."""


class Objection(Model):
    """An unmet criterion or another problem. With `tests` or `browser`, the runner has seen those fail."""

    number: int
    reason: str
    criterion: str | None = None
    """The text of the criterion, if it is about one."""
    tests: list[str] = []
    browser: list[Step] = []
    state: Literal["open", "mended", "withdrawn"] = "open"
    contest: str = ""
    """Why the implementer disagrees, until a review has ruled on that."""

    @property
    def is_demonstrated(self) -> bool:
        return bool(self.tests or self.browser)


class Objections(Model):
    """All of a story's, from its first review until it lands."""

    reviews: int = 0
    """How many reviews have given a ruling."""
    raised: list[Objection] = []
    additions: list[Addition] = []
    """The reviewers' tests that are in the story's work."""
    notes: list[str] = []
    """For the person: what the reviews so far have remarked on or withdrawn."""

    @property
    def open(self) -> list[Objection]:
        return [objection for objection in self.raised if objection.state == "open"]

    @property
    def contested(self) -> list[Objection]:
        return [objection for objection in self.open if objection.contest]
