"""What a person needs to take over a blocked story."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from ralph.model import feature_key
from ralph.model.events import RunStarted
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import one_line
from ralph.model.verdict import Verdict
from ralph.project.locations import PRD_FOLDERS

_EXCERPT_LINES = 6


@dataclass(frozen=True)
class HandOver:
    reason: str
    last_failure: str | None
    last_words: str | None
    """The end of what the last agent said, which may be a question that nobody answered."""
    ref: str | None
    """Where the unfinished work is parked, if there is any."""
    commands: dict[str, str]
    """Commands to copy: "see" and "take" for the parked work, and "retry"."""


def hand_over(state: RunState, record: StoryRecord) -> HandOver | None:
    """None unless the story is blocked."""
    if record.state != "blocked" or not record.blocked:
        return None
    ref = record.parked.ref if record.parked else None
    commands = {}
    if ref:
        commands["see"] = shlex.join(["git", "show", ref])
        commands["take"] = shlex.join(["git", "cherry-pick", "-n", ref])
    commands["retry"] = shlex.join(_retry_command(state.started, record.info.id))
    return HandOver(record.blocked.reason, _last_failure(record), _last_words(record), ref, commands)


def _retry_command(started: RunStarted | None, id: str) -> list[str]:
    if started and started.mode == "loop":
        return ["ralph", "loop", feature_key.prompt_file(started.feature)]
    command = ["ralph", "run", "--story", id]
    if started:
        prd_file = feature_key.prd_file(started.feature)
        usual_places = [Path(folder, "prd.json") for folder in PRD_FOLDERS]
        if Path(prd_file) not in usual_places:
            command += ["--prd", prd_file]
    return command


def _last_failure(record: StoryRecord) -> str | None:
    """Why the latest failed attempt failed, with a few lines that say what failed."""
    for attempt in reversed(record.attempts):
        if attempt.finished and attempt.finished.result == "failed":
            reason = attempt.finished.reason
            news = [one_line(line) for line in _excerpt(attempt.verdicts) if line.strip() not in reason]
            return "\n".join([reason, *news[:_EXCERPT_LINES]]).strip() or None
    if record.reopened:
        return record.reopened.reason
    return None


def _last_words(record: StoryRecord) -> str | None:
    said = [attempt.finished.last_words for attempt in record.attempts if attempt.finished]
    return next(filter(None, reversed(said)), None)


def _excerpt(verdicts: list[Verdict]) -> list[str]:
    """The failures that the first failed verdict names, or else the end of its output.

    A browser's verdict names only the step or the server that failed. Its output says why.
    """
    for verdict in verdicts:
        if not verdict.ok:
            output = [line for line in verdict.detail.splitlines() if line.strip()][-_EXCERPT_LINES:]
            return output if verdict.stage == "browser" else verdict.failures or output
    return []
