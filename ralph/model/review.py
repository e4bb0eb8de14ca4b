"""What a review comes to, once the runner has run what it cites."""

from ralph.model.base import Model
from ralph.model.criteria import Criterion
from ralph.model.objections import Objections
from ralph.model.verdict import Ruling
from ralph.model.walkthrough import Walkthrough


class Review(Model):
    rulings: list[Ruling] = []
    """The reviewer's, except that a red test beats its yes."""
    objections: Objections = Objections()
    """All of the story's, as this review leaves them."""
    failures: dict[int, str] = {}
    """By objection: how its tests or steps failed."""
    test_changes_justified: bool = False
    files: list[str] = []
    """The screenshots and traces of its browser steps."""
    walkthroughs: list[Walkthrough] = []
    criteria: list[Criterion] = []
    """With their evidence. Empty unless it approves."""
    noticed: list[str] = []
    """The functions that the story's tests left untested, and that a cited test does miss when emptied."""
    replaced: dict[str, list[str]] = {}
    """For a test that an earlier story cites and the work has removed: the passing ones in its place."""

    @property
    def approves(self) -> bool:
        return not self.objections.open
