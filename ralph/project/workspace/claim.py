"""Whose work a workspace holds, written down for whoever finds it after a crash."""

import contextlib
from pathlib import Path

from ralph.model.base import Model
from ralph.system import files


class Claim(Model):
    """Stored as claim.json: add fields with defaults, but rename nothing."""

    story: str
    base: str
    work: str | None = None
    """The work's tree, once the agent has finished. Until then, the files themselves are the work."""


class ClaimFile:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "claim.json"
        self.current: Claim | None = None

    @property
    def story(self) -> str | None:
        return self.current.story if self.current else None

    @property
    def work(self) -> str | None:
        return self.current.work if self.current else None

    def set(self, claim: Claim | None) -> None:
        if claim != self.current:
            files.write(self._path, claim.model_dump_json().encode() if claim else None)
            self.current = claim

    def read_leftover(self) -> Claim | None:
        """The claim that a crashed run left here."""
        with contextlib.suppress(ValueError):
            self.current = Claim.model_validate_json(files.read(self._path) or b"")
        return self.current
