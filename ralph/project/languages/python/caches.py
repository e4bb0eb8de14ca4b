"""Lets Python and mypy keep their caches for speed, without answering for code that has since changed.

Both take a file for unchanged if it has the same size and was changed in the same second. ralph swaps
the files of a workspace faster than that.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.project.languages.support.detecting import Folder
from ralph.project.languages.support.reading import parsed, text_of
from ralph.system import files

_UNUSED_FOR = 7 * 86400
_Stamps = dict[str, int]
"""When each Python file really changed, by what mypy sees of it: its path, second and size."""
_COARSEST_CLOCK = 2  # seconds, of a file system
_Identity = tuple[int, int] | None
_seen_written: dict[Path, tuple[_Identity, _Identity]] = {}
"""The bytecode that this process's checks have written, and its source. It stays while both are untouched."""


@contextlib.contextmanager
def fresh(root: Folder, command: str, caches: Path) -> Iterator[dict[str, str]]:
    """The variables with which to run the command."""
    began = time.time()
    for compiled, source in _bytecode(root.path, caches):
        if _seen_written.get(compiled) != (_identity(compiled), _identity(source)):
            files.remove(compiled)
    key = hashlib.sha256(os.fsencode(f"{root.path}\0{command}")).hexdigest()[:16]
    mypy_cache = caches / ".mypy" / key
    stamps: _Stamps = {}
    if mypy_cache.is_dir():  # so only a command that runs mypy pays for the stamps
        stamps = _drop_if_stale(mypy_cache, root)
    try:
        yield {"PYTHONPYCACHEPREFIX": str(caches), "MYPY_CACHE_DIR": str(mypy_cache), "RUFF_NO_CACHE": "true"}
    finally:
        for compiled, source in _bytecode(root.path, caches):
            if source.exists() and not files.changed_since(source.resolve(), began - _COARSEST_CLOCK):
                _seen_written[compiled] = _identity(compiled), _identity(source)
        if mypy_cache.is_dir():
            files.write(mypy_cache / "stamps.json", json.dumps(stamps or _stamps(root)).encode())
            _drop_unused(mypy_cache.parent)


def _bytecode(root: Path, caches: Path) -> Iterator[tuple[Path, Path]]:
    """The project's compiled files, each with its source."""
    for spelling in {root, root.resolve()}:
        yield from _bytecode_in(caches / spelling.relative_to("/"), spelling)


def _bytecode_in(cached: Path, source: Path) -> Iterator[tuple[Path, Path]]:
    for entry in cached.glob("*"):
        if entry.is_symlink() or not entry.is_dir():
            yield entry, source / f"{entry.name.partition('.')[0]}.py"
        elif not (source / entry.name / "pyvenv.cfg").exists():
            yield from _bytecode_in(entry, source / entry.name)


def _identity(path: Path) -> _Identity:
    """It changes with every write, and no program can set it back."""
    with contextlib.suppress(OSError):
        stat = path.stat()
        return stat.st_ino, stat.st_ctime_ns
    return None


def _drop_if_stale(mypy_cache: Path, root: Folder) -> _Stamps:
    """Empty the cache if a file has changed in a way that mypy would not see. Returns the stamps to keep."""
    old, new = parsed(json.loads, text_of(mypy_cache / "stamps.json")), _stamps(root)
    has_unseen_change = any(old[looks] != new[looks] for looks in old.keys() & new.keys())
    if has_unseen_change or not old:
        files.remove(mypy_cache)
        return new
    return old | new


def _stamps(root: Folder) -> _Stamps:
    stamps = {}
    for path in _python_files(root):
        with contextlib.suppress(OSError):
            stat = path.stat()
            stamps[f"{path} {int(stat.st_mtime)} {stat.st_size}"] = stat.st_ctime_ns
    return stamps


def _python_files(root: Folder) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root.path):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and not root.is_never_committed(f"{name}/")
        ]
        for name in names:
            if name.endswith((".py", ".pyi")):
                yield Path(folder, name)


def _drop_unused(folder: Path) -> None:
    for cache in folder.iterdir():
        with contextlib.suppress(OSError):
            if cache.stat().st_mtime < time.time() - _UNUSED_FOR:
                files.remove(cache)
