"""Files over `limits.file_size`. git would keep one for ever, so it is moved aside before git reads it."""

import contextlib
import filecmp
import os
import shlex
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ralph.model.sizes import size
from ralph.project.workspace import attic
from ralph.system import files
from ralph.system.git import Git, conversions


class Moved(NamedTuple):
    name: str
    size: int
    place: Path


class LargeFiles:
    def __init__(self, root: Path, limit: int, warn: Callable[[str], None]) -> None:
        self._root, self.limit, self._warn = root, limit, warn
        self.moved: list[Moved] = []
        """Since the last agent began."""
        self._last_place: dict[str, Path] = {}

    def among(self, git: Git, names: Iterable[str], trees: Iterable[str]) -> list[str]:
        """Those that git must not store. One in LFS is a pointer, and one in `trees` is there already."""
        sizes = {name: found for name in names if (found := _size(git.root / name)) > self.limit}
        if not sizes:
            return []
        known = {found for tree in set(trees) for found in git.blobs_over(tree, self.limit)}

        def is_known(name: str) -> bool:
            alike = [blob for blob, its_size in known if its_size == sizes[name]]
            return any(conversions.is_verbatim(git.root / name, blob) for blob in alike)

        in_lfs = conversions.in_lfs(git, sizes)
        return [name for name in sizes if name not in in_lfs and not is_known(name)]

    def move_aside(self, attic_of: Git, file: Path) -> None:
        """A check may write the same file on every run. One copy of that is enough."""
        name, found = str(file.relative_to(self._root)), _size(file)
        place = self._last_place.get(name)
        if not (place and place.exists() and filecmp.cmp(place, file, shallow=False)):
            place = self._last_place[name] = attic.move_in(attic_of, file, name)
        files.remove_with_empty_folders(self._root, name)
        self.moved.append(Moved(name, found, place))
        self._warn(
            f"{name} has {size(found)}, which is over limits.file_size ({size(self.limit)}). "
            f"It is not stored in git, and was moved to {shlex.quote(str(place))}"
        )


def _size(path: Path) -> int:
    """0 for anything but a plain file."""
    with contextlib.suppress(OSError):
        found = os.lstat(path)
        if stat.S_ISREG(found.st_mode):
            return found.st_size
    return 0
