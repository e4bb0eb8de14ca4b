"""Finds Python's virtual environments by what they hold, whatever they are called."""

import csv
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ralph.system.git import Git

_MARKS = ("pyvenv.cfg", "conda-meta/", "conda-meta/history")
_LAYOUT = ("bin", "Scripts", "lib", "Lib", "lib64", "include", "Include", "share", "etc", "man")
_LOOSE_FILES = ("pyvenv.cfg", ".gitignore", "CACHEDIR.TAG", ".lock")
_AMONG_OTHER_FILES = (
    *("pyvenv.cfg", "CACHEDIR.TAG", ".lock", "lib64", "lib/python*", "lib/pypy*", "include/python*"),
    *("bin/[Aa]ctivate*", "bin/deactivate*", "bin/*thon", "bin/python[0-9]*", "bin/pypy*", "bin/pydoc.bat"),
)


def among(git: Git, untracked: Iterable[str]) -> set[str]:
    """The files and folders that make up the environments among these paths. A folder ends with a slash."""
    found = set()
    for path in untracked:
        if path.endswith(_MARKS):
            folder = path.removesuffix(next(mark for mark in _MARKS if path.endswith(mark)))
            if folder == "" or folder.endswith("/"):
                found |= parts(git, folder)
    return found


def parts(git: Git, folder: str) -> set[str]:
    """What belongs to the environment in this folder, if there is one.

    That is not always the whole folder: after `python -m venv .`, the project's files lie among its own.
    """
    home = git.root / folder
    is_conda = os.path.lexists(home / "conda-meta/history")
    if not (is_conda or os.path.lexists(home / "pyvenv.cfg")):
        return set()
    if not any((home / name).is_dir() for name in _LAYOUT):
        return set()  # the file alone is some test's fixture
    if folder == "" or git.tracks(folder):
        paths = [path for pattern in _AMONG_OTHER_FILES for path in home.glob(pattern)]
    elif is_conda:
        return {folder}
    else:
        paths = [home / name for name in (*_LAYOUT, *_LOOSE_FILES)]
    names = {os.path.relpath(path, git.root) for path in (*paths, *_installed(home))}
    return names | {f"{name}/" for name in names}


def _installed(home: Path) -> Iterator[Path]:
    """What packages have put outside site-packages, such as their commands, by their own records."""
    for record in home.glob("lib/*/site-packages/*.dist-info/RECORD"):
        with record.open(encoding="utf-8", errors="replace") as lines:
            for path, *_ in csv.reader(line for line in lines if line.startswith(("../", '"../'))):
                yield record.parent.parent / path
