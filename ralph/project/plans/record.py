"""What a PRD remembers of the plan that it was imported from. PRDs store these names: rename none."""

import hashlib
from pathlib import PurePosixPath

from pydantic import ValidationError

from ralph.model.base import Model
from ralph.project.prd.file import Prd

KEY = "importedPlan"
TASKS = "planTasks"
"""In a story: the tasks to tick when it lands."""
STATE = "planState"
"""In a story: whether the plan had it as open, done or skipped, when it was last imported."""
CRITERIA = "planCriteria"
"""In a story: a digest of each criterion that came from the plan. Any other was added by a person."""
FILES = "planFiles"
"""In a story: the files that are about it alone, each with the tasks to tick there."""


class PlanRecord(Model):
    """Paths are from the root of the repository. A plan that lies outside it has none."""

    format: str
    tag: str = ""
    status_file: str | None = None
    folder: str | None = None
    documents: list[str] = []
    story_files: list[str] = []
    """Those that are about one story each, with tasks and a status of their own."""


def record_of(prd: Prd) -> PlanRecord | None:
    if not isinstance(prd.document, dict) or KEY not in prd.document:
        return None
    try:
        record = PlanRecord.model_validate(prd.document[KEY])
    except ValidationError:  # then it is a key of somebody else's, and those are ignored
        return None
    inside = {
        "status_file": record.status_file if _is_inside(record.status_file) else None,
        "story_files": list(filter(_is_inside, record.story_files)),
    }
    return record.model_copy(update=inside)


def _is_inside(name: str | None) -> bool:
    path = PurePosixPath(name or "")
    return not path.is_absolute() and ".." not in path.parts


def digest(criterion: str) -> str:
    return hashlib.sha256(" ".join(criterion.split()).encode(errors="replace")).hexdigest()[:8]
