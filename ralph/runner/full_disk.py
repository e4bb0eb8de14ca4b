"""What to tell the person when an error comes from a full disk."""

from collections.abc import Sequence
from pathlib import Path

from ralph.system import disk
from ralph.system.git import GitError


def explain(error: Exception, places: Sequence[Path] = ()) -> str | None:
    """The message, if the error says that there was no room. `places` are where ralph writes."""
    if isinstance(error, GitError) and error.no_room:
        place = disk.fullest([*error.places, *places] or [Path()])
        return _message(error, place, error.no_room)
    if isinstance(error, OSError) and error.errno in disk.NO_ROOM:
        named = error.filename2 or error.filename  # a copy names its source first; a write names no file
        if isinstance(named, str | Path):
            return _message(error, Path(named), error.errno)
        return _message(error, disk.fullest([*(places or [Path()]), disk.temporary_folder()]), error.errno)
    return None


def suspect(error: Exception, places: Sequence[Path]) -> str | None:
    """The message for an error that does not say why, if a disk turns out to be full."""
    refusal = disk.refusal([*places, disk.temporary_folder()])
    return _message(error, Path(refusal.filename), refusal.errno or 0) if refusal else None


def _message(error: Exception, place: Path, reason: int) -> str:
    return f"{disk.describe(place, reason)}, then run again to go on. ({str(error).rstrip('.')})"
