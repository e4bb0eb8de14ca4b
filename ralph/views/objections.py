"""What became of each objection that a story's reviews raised, for the log and the report."""

from dataclasses import dataclass, field

from ralph.model.criteria import BROWSER
from ralph.model.objections import Objection
from ralph.model.state import StoryRecord
from ralph.views.wording import Tone

_TONES: dict[str, Tone] = {"open": "bad", "mended": "good", "withdrawn": "warn"}


@dataclass
class Fate:
    """An objection as it stands now. Attempts are numbered over all runs."""

    objection: Objection
    raised_in: int
    changed_in: int
    """The attempt in which it got its present state."""
    contests: list[str] = field(default_factory=list)

    @property
    def tone(self) -> Tone:
        return _TONES[self.objection.state]

    @property
    def history(self) -> str:
        if self.objection.state == "open":
            return f"Raised in attempt {self.raised_in}, still open"
        return f"Raised in attempt {self.raised_in}, {self.objection.state} in attempt {self.changed_in}"

    @property
    def demonstration(self) -> list[str]:
        return [*self.objection.tests, *([BROWSER] if self.objection.browser else [])]


def fates(record: StoryRecord) -> list[Fate]:
    """In the order of their raising. The numbers begin at 1 again for a story that was reopened."""
    found: list[Fate] = []
    by_number: dict[int, Fate] = {}
    for number, attempt in enumerate(record.attempts, 1):
        for objection in attempt.objections.raised if attempt.objections else []:
            if objection.number not in by_number:
                by_number[objection.number] = Fate(objection, raised_in=number, changed_in=number)
                found.append(by_number[objection.number])
            fate = by_number[objection.number]
            if objection.state != fate.objection.state:
                fate.changed_in = number
            fate.objection = objection
            if (why := attempt.contests.get(objection.number)) and why not in fate.contests:
                fate.contests.append(why)
        if attempt.finished and attempt.finished.result == "passed":
            by_number = {}
    return found
