"""Files that must not change, watched by their bytes, as git may be ignoring them."""

import time
from collections.abc import Iterable
from pathlib import Path

from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.bounded import start_of
from ralph.system.git import TreeEntry, blobs

_MOST_GROWTH = 1 << 20


class WatchedFiles:
    """Remembers some files as they are now. A name that ends with a slash stands for a folder's files."""

    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self._root, self._names = root, list(names)
        self.since, self.before = time.time(), {name: files.read(root / name) for name in self._listed()}

    def changed(self) -> dict[str, bytes | None]:
        """The present contents of those that differ. None is a file that is gone.

        Of what they have grown by, only the start is read, and a folder's new files count as empty.
        """
        found = {}
        for name in dict.fromkeys([*self._listed(), *self.before]):
            before = self.before.get(name)
            most = len(before or b"") + _MOST_GROWTH if name in self.before else 0
            if (now := start_of(self._root / name, most)) != before:
                found[name] = now
        return found

    def overwrite(self, names: Iterable[str]) -> None:
        """Give these their old contents, and keep nothing of the new."""
        for name in names:
            if (self._root / name).is_dir():
                files.remove(self._root / name)
            files.write(self._root / name, self.before.get(name))

    def restore(self, workspace: Workspace, changed: dict[str, bytes | None], what: str) -> None:
        """As `Workspace.restore`, for files that no snapshot may hold."""
        if not changed:
            return
        git, kept = workspace.git, [name for name, data in changed.items() if data is not None]
        ids = blobs.store_files(git, [self._root / name for name in kept])
        entries = {name.lstrip("/"): TreeEntry("100644", id) for name, id in zip(kept, ids, strict=True)}
        ref = workspace.backups.save(git.edited(workspace.tree, entries), what)
        workspace.backups.announce(what, changed, ref)
        self.overwrite(changed)

    def _listed(self) -> list[str]:
        names = []
        for name in self._names:
            if name.endswith("/"):
                names += [name + path.name for path in (self._root / name).glob("*")]
            else:
                names.append(name)
        return names
