"""Reading and writing files so that a crash or a full disk leaves them whole."""

import contextlib
import os
import shutil
import stat
import tempfile
from pathlib import Path


def read(path: Path) -> bytes | None:
    """The file's bytes, or None if there is no such file. A pipe or a device is none: it may never end."""
    try:
        return path.read_bytes() if stat.S_ISREG(path.stat().st_mode) else None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: Path, data: bytes | None) -> None:
    """Replace the file in one step, keeping its mode. None removes it."""
    if data is None:
        remove(path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".ralph-{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(data)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()


def remove_with_empty_folders(root: Path, name: str) -> None:
    """Remove a file below `root`, and then the folders that it leaves empty."""
    remove(root / name)
    with contextlib.suppress(OSError):
        for folder in Path(name).parents[:-1]:
            (root / folder).rmdir()


def move(source: Path, target: Path) -> None:
    """Move a file or a folder, replacing whatever is at `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(target)
    shutil.move(source, target)


def remove_drafts(folder: Path) -> None:
    """Remove the temporary files that `write` leaves if it is killed."""
    for draft in folder.glob(".ralph-*.tmp"):
        draft.unlink(missing_ok=True)


def changed_since(path: Path, moment: float) -> bool:
    """Whether the file changed after `moment`. It goes by ctime, which no program can set back."""
    return os.path.lexists(path) and path.lstat().st_ctime > moment


def bundled(name: str) -> Path:
    """A folder that ships with ralph: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    beside = package.parent / name
    inside = package / "_bundled" / name
    return inside if inside.is_dir() else beside


def cache_dir() -> Path:
    """ralph's folder in the user's cache, or in the temporary folder where that cannot be written."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ralph"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        folder = Path(tempfile.mkdtemp(prefix="ralph-cache-"))
    return folder.resolve()
