"""Copies of a person's ignored files, such as .env, for while commands run that nobody has tried before."""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ralph.model.events import Notice
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.workspace import attic
from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.bounded import start_of

_MOST_FILES = 5000
_MOST_BYTES = 200 << 20
_START_BYTES = 8000


@contextlib.contextmanager
def ignored_files_kept(workspace: Workspace) -> Iterator[None]:
    """No snapshot holds them. Those that the block changes or deletes are put back, and both versions kept.

    A changed binary file stays, as it may be a database that the person's own server has open.
    """
    root = workspace.root
    copies = attic.new_place(workspace.git, "before")  # where they are still to be found if ralph is killed
    names = _copy(root, _own_files(workspace), copies)
    try:
        yield
    finally:
        changed = [name for name in names if not _is_same(root / name, copies / name)]
        left = [name for name in changed if b"\0" in (start_of(root / name, _START_BYTES) or b"")]
        put_back = [name for name in changed if name not in left]
        for name in put_back:
            if os.path.lexists(root / name):
                files.move(root / name, copies.with_name("after") / name)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(copies / name, root / name)
        for name in set(names).difference(changed):
            files.remove_with_empty_folders(copies, name)
        if not changed:
            files.remove(copies.parent)
        if put_back:
            message = f"Put back ignored files that changed: {listed(put_back)}. See {copies.parent}"
            workspace.emit(Notice(level="warning", message=message))
        if left:
            message = f"Ignored files have changed: {listed(left)}. What they were is in {copies}"
            workspace.emit(Notice(level="warning", message=message))


def _own_files(workspace: Workspace) -> Iterator[str]:
    """Not what is installed or built. Those near the root come first."""
    waiting = list(workspace.files.status.ignored)
    for name in waiting:  # it grows meanwhile
        path = workspace.root / name
        if file_kinds.is_built(name) or path.is_symlink():
            continue
        if path.is_file():
            yield name
        elif len(waiting) < _MOST_FILES and not os.path.lexists(path / "pyvenv.cfg"):
            with contextlib.suppress(OSError):
                waiting += [name + inner.name + ("/" if inner.is_dir() else "") for inner in path.iterdir()]


def _copy(root: Path, names: Iterator[str], copies: Path) -> list[str]:
    """Returns those that could be read, and had room."""
    copied: list[str] = []
    room = _MOST_BYTES
    for name in names:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            size = (root / name).stat().st_size
            if size <= room and len(copied) < _MOST_FILES:
                (copies / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(root / name, copies / name)
                copied.append(name)
                room -= size
    return copied


def _is_same(file: Path, copy: Path) -> bool:
    return file.is_file() and filecmp.cmp(file, copy, shallow=False)
