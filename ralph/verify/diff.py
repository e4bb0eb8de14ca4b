"""The change that is being verified."""

import re

from ralph.system.git import Change, Git


class Diff:
    """How one tree differs from another."""

    def __init__(self, git: Git, old_tree: str, new_tree: str) -> None:
        self.git, self.old_tree, self.new_tree = git, old_tree, new_tree
        changes, self.patch = git.diff(old_tree, new_tree)
        self.changes: dict[str, Change] = {change.path: change for change in changes}
        self.added = {change.path for change in changes if change.old is None}
        self._blobs: dict[tuple[str, str], bytes | None] = {}

    def old(self, path: str) -> bytes | None:
        if path in self.added:
            return None
        return self._read(self.old_tree, path)

    def new(self, path: str) -> bytes | None:
        if path not in self.changes:
            return self.old(path)
        return self._read(self.new_tree, path)

    def texts(self, path: str) -> tuple[str, str]:
        """The file before and after. One that does not exist is empty."""
        old, new = self.old(path) or b"", self.new(path) or b""
        return old.decode(errors="replace"), new.decode(errors="replace")

    def mentions(self, *words: str) -> bool:
        return any(word in self.patch for word in words)

    def growth(self, pattern: re.Pattern[str], path: str) -> int:
        """How many more matches the file has than it had."""
        old, new = self.texts(path)
        return len(pattern.findall(new)) - len(pattern.findall(old))

    def _read(self, tree: str, path: str) -> bytes | None:
        if (tree, path) not in self._blobs:
            self._blobs[tree, path] = self.git.read(tree, path)
        return self._blobs[tree, path]
