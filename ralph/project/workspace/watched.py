"""Files that must not change, watched by their bytes, as git may be ignoring them."""

import time
from collections.abc import Iterable
from pathlib import Path

from ralph.project.workspace.workspace import Workspace
from ralph.system import files


class WatchedFiles:
    """Remembers some files as they are now. A name that ends with a slash stands for a folder's files."""

    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self._root, self._names = root, list(names)
        self.since, self.before = time.time(), self._read()

    def changed(self) -> dict[str, bytes | None]:
        """The present contents of those that differ. None is a file that is gone."""
        now = self._read()
        return {name: now.get(name) for name in now | self.before if now.get(name) != self.before.get(name)}

    def overwrite(self, names: Iterable[str]) -> None:
        """Give these their old contents, and keep nothing of the new."""
        for name in names:
            if (self._root / name).is_dir():
                files.remove(self._root / name)
            files.write(self._root / name, self.before.get(name))

    def restore(self, workspace: Workspace, changed: dict[str, bytes | None], what: str) -> None:
        """As `Workspace.restore`, for files that no snapshot may hold."""
        if changed:
            kept = {name: data for name, data in changed.items() if data is not None}
            workspace.backups.announce(what, changed, workspace.backups.save(workspace.tree, what, kept))
            self.overwrite(changed)

    def _read(self) -> dict[str, bytes | None]:
        names = []
        for name in self._names:
            if name.endswith("/"):
                names += [name + path.name for path in (self._root / name).glob("*")]
            else:
                names.append(name)
        return {name: files.read(self._root / name) for name in names}
