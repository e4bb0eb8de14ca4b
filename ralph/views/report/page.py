"""The report to read before merging: one HTML file, with no script and nothing from the network."""

import base64
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ralph.model import text
from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.state import AttemptRecord, RunState, StoryRecord
from ralph.model.verdict import Ruling, Verdict
from ralph.model.version import VERSION
from ralph.project.status import Overview, changed_nothing, hand_over, patch_in_git
from ralph.system import files
from ralph.system.journal import DIFF
from ralph.system.secrets import Secrets
from ralph.views import wording
from ralph.views.report import charts
from ralph.views.report.diffs import FileDiff, read_patch
from ralph.views.wording import Tone

# Stories get their share of these in the order in which they need a person.
_FULL_STORIES = 100
_DIFF_BYTES = 2_500_000
_PICTURE_BYTES = 8_000_000

_PATCH_BYTES = 4_000_000
_PICTURES_EACH = 6
_ROW_BYTES = 100
_HERE = Path(__file__).parent


class Concern(NamedTuple):
    tone: Tone
    text: str
    story: str | None = None
    command: str = ""
    """What the text ends with, if that is a command to copy."""
    hands_over: bool = False
    """It is about a blocked story, so the commands for taking that over follow."""


class Picture(NamedTuple):
    name: str
    data: str


@dataclass
class Chapter:
    """What the report shows of one story, beyond its record."""

    rulings: dict[int, Ruling]
    checks: list[tuple[Verdict | None, Verdict]]
    """Each verdict on the latest attempt, after the one on the base."""
    pictures: list[Picture]
    diffs: list[FileDiff]
    more_files: int
    setbacks: list[tuple[int, AttemptRecord, list[Picture]]]


def write_report(overview: Overview, secrets: Secrets, path: Path | None = None) -> Path:
    if path is None:
        if overview.home is None:
            raise RalphError("Outside a git repository the report has no place of its own. Name one with -o.")
        path = overview.home / "report.html"
    if path.is_dir():
        path /= "report.html"
    if path.is_file() and not _is_replaceable(path.resolve()):
        raise RalphError(f"{path} is not an HTML file, so it was left alone. Name another file with -o.")
    page = _render(overview, secrets).encode(errors="replace")
    if path.exists() and not path.is_file():
        path.write_bytes(page)  # a pipe or a device must not be replaced
    else:
        files.write(path.resolve(), page)
    return path


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000)
    return path.suffix.lower() in (".html", ".htm") or bool(
        re.match(rb"(?i)\s*(<!doctype html|<html|\Z)", start)
    )


def _render(overview: Overview, secrets: Secrets) -> str:
    state = overview.state

    def clean(value: object) -> object:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return secrets.mask(text.plain(str(value))) if is_text else value

    jinja = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        finalize=clean,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    records = list(state.stories.values())
    concerns = sorted(_concerns(state), key=lambda concern: ("bad", "warn", "quiet").index(concern.tone))
    tried = [id for id, record in state.stories.items() if record.attempts]
    ranked = dict.fromkeys([*(concern.story for concern in concerns), *tried, *state.stories])
    full = [state.stories[id] for id in ranked if id in state.stories][:_FULL_STORIES]
    assets = AssetBudget(overview, secrets)
    jinja.globals |= {"wording": wording, "text": text, "hand_over": hand_over, "state": state}
    jinja.globals |= {"changed_nothing": changed_nothing, "put_back": _put_back}
    return jinja.get_template("report.html.j2").render(
        overview=overview,
        records=records,
        anchors={id: f"story-{number}" for number, id in enumerate(state.stories, 1)},
        concerns=concerns,
        chapters={record.info.id: _chapter(record, assets) for record in full},
        timeline=charts.timeline(full),
        costs=charts.costs(records),
        css=Markup((_HERE / "report.css").read_text("utf-8")),
        version=VERSION,
    )


def _concerns(state: RunState) -> Iterator[Concern]:
    weak: dict[str, list[str]] = {}
    for id, record in state.stories.items():
        labels = record.landed.evidence if record.landed else []
        if record.blocked and record.state == "blocked":
            yield Concern("bad", f"Blocked: {record.blocked.reason}", id, hands_over=True)
        elif record.reopened:
            yield Concern("bad", f"Reopened: {record.reopened.reason}", id)
        elif record.state == "skipped":
            yield Concern("quiet", "Skipped.", id)
        elif record.parked:
            yield Concern("quiet", f"Unfinished work is parked at {record.parked.ref}", id)
        elif record.state == "passed" and not labels and not changed_nothing(record):
            weak.setdefault(f"Marked as passed, but {wording.UNVERIFIED}", []).append(id)
        elif labels == ["checked"] and not state.is_loop:
            weak.setdefault(
                "Weak evidence: the project's checks pass, but none shows the story itself", []
            ).append(id)
        yield from (Concern("warn", warning, id) for warning in record.warnings)
    for why, ids in weak.items():
        if len(ids) > 3:
            yield Concern("warn", f"{why}: {text.listed(ids, 30)}.")
        else:
            yield from (Concern("warn", f"{why}.", id) for id in ids)
    for judged in wording.final_verdicts(state):
        if not (verdict := judged.verdict).ok:
            yield Concern("bad", f"{verdict.name} fails on the final commit: {verdict.summary}", judged.story)
    for notice in state.notices:
        owner = state.stories.get(notice.story or "")
        overcome = owner.attempts if owner and owner.state == "passed" else []
        if notice.level == "warning" and not any(_put_back([notice], attempt) for attempt in overcome):
            yield Concern("warn", notice.message, notice.story, notice.command or "")


def _put_back(notices: list[Notice], attempt: AttemptRecord) -> list[Notice]:
    """What the runner undid in a failed attempt. Once the story has passed, that needs nobody."""
    start, end = attempt.started, attempt.finished
    if not end or end.result != "failed":
        return []
    return [n for n in notices if n.ref and n.story == start.story and start.time <= n.time <= end.time]


def _chapter(record: StoryRecord, assets: "AssetBudget") -> Chapter:
    judged = [attempt for attempt in record.attempts if attempt.verdicts or attempt.counts]
    last = judged[-1] if judged else None
    latest = {verdict.name: verdict for verdict in (last.verdicts if last else [])}
    pictures = assets.pictures(last) if last else []
    diffs, more_files = assets.diffs(record, last)
    setbacks = [
        (number, attempt, [] if attempt is last else assets.pictures(attempt))
        for number, attempt in list(enumerate(record.attempts, 1))[-10:]
        if wording.result(record, attempt) not in ("passed", "running")
    ]
    rulings = {ruling.index: ruling for verdict in latest.values() for ruling in verdict.rulings}
    checks = [(record.before.get(name), verdict) for name, verdict in latest.items()]
    return Chapter(rulings, checks, pictures, diffs, more_files, setbacks)


class AssetBudget:
    """Hands out diffs and screenshots until the report has no room for more. Logs may have been cleaned."""

    def __init__(self, overview: Overview, secrets: Secrets) -> None:
        self._home, self._git, self._secrets = overview.home, overview.git, secrets
        self._diff_room, self._picture_room = _DIFF_BYTES, _PICTURE_BYTES

    def pictures(self, attempt: AttemptRecord) -> list[Picture]:
        names = [name for verdict in attempt.verdicts for name in verdict.files if name.endswith(".png")]
        found = []
        for name in list(dict.fromkeys(names))[:_PICTURES_EACH]:
            data = self._read(attempt, name, self._picture_room + 1)
            if data.startswith(b"\x89PNG") and len(data) <= self._picture_room:
                self._picture_room -= len(data)
                found.append(Picture(name, Markup(base64.b64encode(data).decode())))
        return found

    def diffs(self, record: StoryRecord, attempt: AttemptRecord | None) -> tuple[list[FileDiff], int]:
        if self._diff_room <= 0:
            return [], 0
        patch = self._read(attempt, DIFF, _PATCH_BYTES).decode(errors="replace") if attempt else ""
        patch = patch or (patch_in_git(self._git, record) or "")[:_PATCH_BYTES]
        diffs, more = read_patch(self._secrets.mask(patch))
        self._diff_room -= sum(_ROW_BYTES + len(row.code) for diff in diffs for row in diff.rows)
        return diffs, more

    def _read(self, attempt: AttemptRecord, name: str, most: int) -> bytes:
        if self._home:
            with contextlib.suppress(OSError), (self._home / attempt.started.logs / name).open("rb") as file:
                return file.read(most)
        return b""
