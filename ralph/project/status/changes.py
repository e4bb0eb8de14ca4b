"""What a story changed, as far as git still knows."""

from ralph.model.errors import RalphError
from ralph.model.state import StoryRecord
from ralph.system.git import Git


def changed_nothing(record: StoryRecord) -> bool:
    """Whether it passed without making a commit, as an iteration of a loop can."""
    if record.landed is None or not record.attempts:
        return False
    return record.landed.commit == record.attempts[-1].started.base


def patch_in_git(git: Git | None, record: StoryRecord) -> str | None:
    """The story's landed or parked change, which outlives the logs. None if git does not have it."""
    work = record.landed or record.parked
    if git is None or work is None:
        return None
    if changed_nothing(record):
        return ""
    try:
        return git.patch(f"{work.commit}^", work.commit)
    except RalphError:
        return None
