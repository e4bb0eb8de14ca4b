"""Lets a check's tools keep their caches for speed, without answering for code that has since changed."""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ralph.project.file_kinds import is_never_committed
from ralph.project.languages.part import parsed, text_of
from ralph.system import files

_OFF = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false", "RUFF_NO_CACHE": "true"}
_UNUSED_FOR = 7 * 86400


@contextlib.contextmanager
def fresh(root: Path, command: str) -> Iterator[dict[str, str]]:
    """The variables with which to run the command."""
    cache = files.cache_dir() / "pycache"  # the one folder of ralph's that the sandbox leaves writable
    for form in {root, root.resolve()}:
        _drop_bytecode(cache / form.relative_to("/"), form)
    mypy = cache / ".mypy" / hashlib.sha256(os.fsencode(f"{root}\0{command}")).hexdigest()[:16]
    stamps = _guard_mypy(mypy, root) if mypy.is_dir() else None
    try:
        yield {**_OFF, "PYTHONPYCACHEPREFIX": str(cache), "MYPY_CACHE_DIR": str(mypy)}
    finally:
        if mypy.is_dir():  # so only a command that runs mypy pays for the stamps
            files.write(mypy / "stamps.json", json.dumps(stamps or _stamps(root)).encode())
            _prune(mypy.parent)


def _drop_bytecode(cached: Path, source: Path) -> None:
    """Python trusts a .pyc whose source has the same size and second. Only a venv's may stay."""
    for entry in cached.glob("*"):
        if entry.is_symlink() or not entry.is_dir():
            files.remove(entry)
        elif not (source / entry.name / "pyvenv.cfg").exists():
            _drop_bytecode(entry, source / entry.name)


def _guard_mypy(cache: Path, root: Path) -> dict[str, int]:
    """mypy goes by size and second too. Empty its cache if a file changed while those stayed the same."""
    old, new = parsed(json.loads, text_of(cache / "stamps.json")), _stamps(root)
    if old and all(old.get(looks, changed) == changed for looks, changed in new.items()):
        return old | new
    files.remove(cache)
    return new


def _stamps(root: Path) -> dict[str, int]:
    """When each Python file last changed, by what mypy sees of it."""
    stamps = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and not is_never_committed(f"{name}/")]
        for path in (Path(folder, name) for name in names if name.endswith((".py", ".pyi"))):
            with contextlib.suppress(OSError):
                stat = path.stat()
                stamps[f"{path} {int(stat.st_mtime)} {stat.st_size}"] = stat.st_ctime_ns
    return stamps


def _prune(folder: Path) -> None:
    for cache in folder.iterdir():
        with contextlib.suppress(OSError):
            if cache.stat().st_mtime < time.time() - _UNUSED_FOR:
                files.remove(cache)
