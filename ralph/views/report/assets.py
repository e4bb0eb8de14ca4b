"""The diffs and screenshots that go into the report, within a size that a browser can still open."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from ralph.model.state import AttemptRecord, StoryRecord
from ralph.project.status import Overview, patch_in_git
from ralph.system.journal import DIFF
from ralph.system.secrets import Secrets
from ralph.views.report.diffs import FileDiff, read_patch

_ALL_DIFFS_BYTES = 2_500_000
_ALL_PICTURES_BYTES = 8_000_000
_ONE_PATCH_BYTES = 4_000_000
_MARKUP_BYTES_A_ROW = 100
_PNG_SIGNATURE = b"\x89PNG"
_PNG_WIDTH = slice(16, 20)
_WIDEST_PHONE_PX = 640


class Picture(NamedTuple):
    name: str
    data: str
    """A PNG file in base64."""
    is_wide: bool
    """Too wide for two to be read side by side on a phone."""


class AssetBudget:
    """Hands out diffs and screenshots until the report has no room for more. Logs may have been cleaned."""

    def __init__(self, overview: Overview, secrets: Secrets) -> None:
        self._home = overview.home
        self._git = overview.git
        self._secrets = secrets
        self._diff_room = _ALL_DIFFS_BYTES
        self._picture_room = _ALL_PICTURES_BYTES

    def picture(self, name: str, attempts: Sequence[AttemptRecord]) -> Picture | None:
        """From the first of these attempts that has it. None if it is gone, or there is no room for it."""
        for attempt in attempts:
            data = self._read(attempt, name, self._picture_room + 1)  # one byte more shows that it is too big
            if data.startswith(_PNG_SIGNATURE) and len(data) <= self._picture_room:
                self._picture_room -= len(data)
                is_wide = int.from_bytes(data[_PNG_WIDTH]) > _WIDEST_PHONE_PX
                return Picture(name.removesuffix(".png"), Markup(base64.b64encode(data).decode()), is_wide)
        return None

    def diffs(self, record: StoryRecord, attempt: AttemptRecord | None) -> tuple[list[FileDiff], int]:
        """The story's changed files to show, and how many more there are."""
        if self._diff_room <= 0:
            return [], 0
        diffs, more_files = read_patch(self._secrets.mask(self._patch(record, attempt)))
        for diff in diffs:
            self._diff_room -= sum(_MARKUP_BYTES_A_ROW + len(row.code) for row in diff.rows)
        return diffs, more_files

    def _patch(self, record: StoryRecord, attempt: AttemptRecord | None) -> str:
        """From the attempt's logs, or else from git. A huge one is cut off, perhaps within a hunk."""
        if attempt:
            logged = self._read(attempt, DIFF, _ONE_PATCH_BYTES)
            if logged:
                return logged.decode(errors="replace")
        patch = patch_in_git(self._git, record) or ""
        return patch[:_ONE_PATCH_BYTES]

    def _read(self, attempt: AttemptRecord, name: str, most_bytes: int) -> bytes:
        """The start of a file in the attempt's log folder. Empty if it cannot be read."""
        if self._home is None:
            return b""
        try:
            with (self._home / attempt.started.logs / name).open("rb") as file:
                return file.read(most_bytes)
        except OSError:
            return b""
