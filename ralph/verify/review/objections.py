"""The rules by which reviews come to an end. They run nothing.

- An unmet criterion always blocks, and so does an objection that is raised again.
- An objection whose tests or steps still fail blocks, unless the review withdraws it.
- Once a review has marked every earlier objection, its new problems block only if they are demonstrated,
  and from the third review on not at all. They go to the person as notes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ralph.model.browser_steps import Step
from ralph.model.objections import Objection, Objections
from ralph.model.text import clip, one_line
from ralph.verify.review.reply import ReviewReply

_LAST_REVIEW_TO_RAISE = 2
_MOST_NOTES = 10


@dataclass(frozen=True)
class Complaint:
    """What a review holds against the work, with the tests and steps that the runner saw fail."""

    reason: str
    criterion: str | None = None
    tests: list[str] = field(default_factory=list)
    browser: list[Step] = field(default_factory=list)
    failure: str = ""
    repeats: int | None = None
    """The number of an earlier objection, if the reviewer gave one."""

    @property
    def is_demonstrated(self) -> bool:
        return bool(self.tests or self.browser)


def after_review(
    earlier: Objections, reply: ReviewReply, complaints: Sequence[Complaint], still_red: Collection[int]
) -> tuple[Objections, dict[int, Complaint]]:
    """The objections as this review leaves them, and the complaints that block, by their numbers.

    `complaints` has the unmet criteria first. `still_red` are the earlier objections whose tests still fail.
    """
    withdrawn, notes = (
        withdrawn_by(reply, earlier),
        [one_line(note, 600) for note in reply.notes[:_MOST_NOTES]],
    )
    by_number = {objection.number: objection for objection in earlier.raised}
    for objection in earlier.open:
        state = "withdrawn" if objection in withdrawn else "mended"
        if state == "mended" and objection.number in still_red:
            state = "open"
        by_number[objection.number] = objection.model_copy(update={"state": state, "contest": ""})
    notes += [_on_withdrawal(objection) for objection in withdrawn]

    blocking = {}
    for complaint in complaints:
        same = _raised_before(complaint, [each for each in earlier.standing if each not in withdrawn])
        if same is None and not _may_block(complaint, earlier, reply):
            notes.append(_as_note(complaint))
            continue
        objection = same or Objection(number=len(by_number) + 1, reason="", criterion=complaint.criterion)
        by_number[objection.number] = _raised(objection, complaint)
        blocking[objection.number] = complaint

    update = {
        "reviews": earlier.reviews + 1,
        "raised": list(by_number.values()),
        "notes": list(dict.fromkeys(note for note in earlier.notes + notes if note)),
    }
    return earlier.model_copy(update=update), blocking


def withdrawn_by(reply: ReviewReply, earlier: Objections) -> list[Objection]:
    return [objection for objection in earlier.open if objection.number in (reply.withdrawn or ())]


def _may_block(complaint: Complaint, earlier: Objections, reply: ReviewReply) -> bool:
    if complaint.criterion is not None or not _marks_all(reply, earlier):
        return True
    return complaint.is_demonstrated and earlier.reviews < _LAST_REVIEW_TO_RAISE


def _marks_all(reply: ReviewReply, earlier: Objections) -> bool:
    if not earlier.reviews or (reply.mended is None and reply.withdrawn is None):
        return False
    marked = {*(reply.mended or ()), *(reply.withdrawn or ())}
    return all(objection.number in marked for objection in earlier.open)


def _raised_before(complaint: Complaint, standing: Sequence[Objection]) -> Objection | None:
    for objection in standing:
        if complaint.criterion is not None:
            is_same = complaint.criterion == objection.criterion
        else:
            has_its_words = objection.criterion is None and _words(complaint.reason) == _words(
                objection.reason
            )
            has_its_tests = bool(set(complaint.tests) & set(objection.tests))
            is_same = complaint.repeats == objection.number or has_its_words or has_its_tests
        if is_same:
            return objection
    return None


def _words(text: str) -> list[str]:
    return clip(text, 1500).lower().split()


def _raised(objection: Objection, complaint: Complaint) -> Objection:
    update = {
        "state": "open",
        "contest": "",
        "reason": clip(complaint.reason, 1500) or objection.reason,
        "tests": list(dict.fromkeys(objection.tests + complaint.tests)),
        "browser": complaint.browser or objection.browser,
    }
    return objection.model_copy(update=update)


def _on_withdrawal(objection: Objection) -> str:
    note = f"The reviewer withdrew objection {objection.number}"
    if objection.is_demonstrated:
        note += ", and its test is removed"
    note += f": {one_line(objection.reason, 400).rstrip('.')}."
    if objection.contest:
        note += f" It was contested: {one_line(objection.contest, 400)}"
    return note


def _as_note(complaint: Complaint) -> str:
    note = f"The reviewer also found, too late to block the story: {one_line(complaint.reason, 600)}"
    if complaint.is_demonstrated:
        note += f" Its test failed, and is not committed: {one_line(complaint.failure, 300)}"
    return note
