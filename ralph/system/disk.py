"""Whether a disk is full, and which one."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The disk is full, the user's quota is, or a file has reached the size that `ulimit -f` allows."""

_TRIAL_BYTES = 64 * 1024


def reason_in(text: str) -> int | None:
    """The one of NO_ROOM that another program's message quotes."""
    return next((number for number in NO_ROOM if os.strerror(number) in text), None)


def temporary_folder() -> Path:
    """Unlike `tempfile.gettempdir`, it does not pass over a folder that is full."""
    return Path(os.environ.get("TMPDIR") or "/tmp")


def refusal(places: Iterable[Path]) -> OSError | None:
    """The error of the first place that has no room for a small file. Only a trial shows a quota."""
    for place in places:
        folder = _nearest_folder(place)
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(os.urandom(_TRIAL_BYTES))  # which no file system can compress
                file.flush()
        except OSError as error:
            if error.errno in NO_ROOM:
                return OSError(error.errno, error.strerror, str(folder))
    return None


def require_room(*places: Path) -> None:
    """Raises OSError if one of these places, or the temporary folder, has no room."""
    if error := refusal([*places, temporary_folder()]):
        raise error


def fullest(places: Iterable[Path]) -> Path:
    """The place that most likely had no room. A writer that fails often frees what it has written."""
    folders = [_nearest_folder(place) for place in places]
    if error := refusal(folders):
        return Path(error.filename)
    return min(folders, key=_free_bytes)


def describe(place: Path, reason: int) -> str:
    """Two sentences: which disk has no room, and what to do, the second without its full stop."""
    folder = _nearest_folder(place)
    mount = next(above for above in (folder, *folder.parents) if os.path.ismount(above))
    disk = f"the one at {mount}" if folder == mount else f"the one at {mount}, which holds {folder}"
    if reason == errno.EDQUOT:
        return f"The disk is full: your quota is used up on {disk}. Free some space"
    if reason == errno.EFBIG:
        return f"The disk is full, or limits a file's size: {disk}. Free some space, or raise `ulimit -f`"
    return f"The disk is full: {disk}. Free some space"


def _nearest_folder(place: Path) -> Path:
    place = Path(os.path.realpath(place))
    return next(above for above in (place, *place.parents) if os.path.isdir(above))  # noqa: PTH112


def _free_bytes(folder: Path) -> int:
    with contextlib.suppress(OSError):
        return shutil.disk_usage(folder).free
    return 0
