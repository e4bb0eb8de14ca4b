"""What a PRD remembers of the plan that it was imported from. PRDs store these names: rename none."""

from pathlib import PurePosixPath

from pydantic import ValidationError

from ralph.model.base import Model
from ralph.project.prd.file import Prd

KEY = "importedPlan"
TASKS = "planTasks"
"""In a story: the tasks to tick when it lands."""
STATE = "planState"
"""In a story: whether the plan had it as open, done or skipped, when it was last imported."""


class PlanRecord(Model):
    """Paths are from the root of the repository. A plan that lies outside it has none."""

    format: str
    tag: str = ""
    status_file: str | None = None
    folder: str | None = None
    documents: list[str] = []


def record_of(prd: Prd) -> PlanRecord | None:
    if not isinstance(prd.document, dict) or KEY not in prd.document:
        return None
    try:
        record = PlanRecord.model_validate(prd.document[KEY])
    except ValidationError:  # then it is a key of somebody else's, and those are ignored
        return None
    path = PurePosixPath(record.status_file or "")
    if path.is_absolute() or ".." in path.parts:
        return record.model_copy(update={"status_file": None})
    return record
