"""Which of a run's notices a person still has to read when it is over."""

from ralph.model.events import Notice
from ralph.model.state import AttemptRecord, RunState


def lasting_notices(state: RunState) -> list[Notice]:
    """What was put back or left on another branch, and the like. Those about a branch come first."""
    warnings = [notice for notice in state.notices if notice.level == "warning" and not notice.branch]
    others = [notice for notice in warnings if notice.ref or notice.command or notice.in_summary]
    by_text = {(notice.story, notice.message): notice for notice in state.branch_notices + others}
    return list(by_text.values())


def is_overcome(state: RunState, notice: Notice) -> bool:
    """The files that were put back in a failed attempt need nobody once the story has passed."""
    record = state.stories.get(notice.story or "")
    if record is None or record.state != "passed" or notice.branch:
        return False
    return any(was_put_back_in(attempt, notice) for attempt in record.attempts)


def was_put_back_in(attempt: AttemptRecord, notice: Notice) -> bool:
    """Whether the notice tells of something that the runner undid during this attempt, which then failed."""
    started, finished = attempt.started, attempt.finished
    if finished is None or finished.result != "failed":
        return False
    if not notice.ref or notice.story != started.story:
        return False
    return started.time <= notice.time <= finished.time
