"""What the reviews of one story have objected to, and what the reviewers have added to its tests."""

from collections.abc import Collection, Mapping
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

    @property
    def standing(self) -> list[Objection]:
        """The tests of these have to pass, now and in every later attempt."""
        return [objection for objection in self.raised if objection.state != "withdrawn"]

    @property
    def first_is_withdrawn(self) -> bool:
        """For a fix, that is the finding which it was made of."""
        return bool(self.raised) and self.raised[0].state == "withdrawn"

    @property
    def latest_additions(self) -> list[Addition]:
        """After an approval, these have been run only by themselves, and not with the whole suite."""
        return [addition for addition in self.additions if addition.review == self.reviews]

    def with_contests(self, contests: Mapping[int, str]) -> "Objections":
        """`contests` has the reasons, by the objection's number. Only an open one can be contested."""
        raised = []
        for objection in self.raised:
            if objection.state == "open" and objection.number in contests:
                objection = objection.model_copy(update={"contest": contests[objection.number]})
            raised.append(objection)
        return self.model_copy(update={"raised": raised})

    def without(self, additions: Collection[Addition]) -> "Objections":
        """For work that no longer has these. An objection that loses its tests is an opinion from then on."""
        gone = {test for addition in additions for test in addition.tests}
        raised = [
            objection.model_copy(update={"tests": [test for test in objection.tests if test not in gone]})
            for objection in self.raised
        ]
        kept = [addition for addition in self.additions if addition not in additions]
        return self.model_copy(update={"raised": raised, "additions": kept})
