"""Temporary folders whose paths any program can take."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

_LONGEST_PARENT = 40  # Chromium and databases keep a socket in such a folder, and a socket's path is short


@contextlib.contextmanager
def scratch_folder(outside: Path | None = None) -> Iterator[Path]:
    """A new, empty folder. Its path is short, and needs no quotes in a shell."""
    parent = tempfile.gettempdir()
    is_inside = outside is not None and Path(parent).resolve().is_relative_to(outside.resolve())
    if is_inside or len(parent) >= _LONGEST_PARENT or shlex.quote(parent) != parent:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="ralph-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)
