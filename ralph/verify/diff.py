"""The change that is being verified. Its files may be of any size and number, so only a few are kept."""

import re
from functools import cached_property, lru_cache

from ralph.system.git import GITLINK, Change, Git, TreeEntry, patches
from ralph.system.git.blobs import reader_of
from ralph.verify.contents import LARGEST_HELD, Contents


class Diff:
    """How one tree differs from another."""

    def __init__(self, git: Git, old_tree: str, new_tree: str) -> None:
        self.git, self.old_tree, self.new_tree = git, old_tree, new_tree
        changes = git.changes(old_tree, new_tree)
        self.changes: dict[str, Change] = {change.path: change for change in changes}
        self.added = {change.path for change in changes if change.old is None}
        self._read = lru_cache(8)(reader_of(git).read)

    @cached_property
    def patch(self) -> str:
        """To be read by people and agents. It may be cut short, so no guard goes by it."""
        huge = {
            path: (old.mode if old else None, new.mode if new else None)
            for path, old, new in self.changes.values()
            if max(self.sizes(path)) > patches.LARGEST_SHOWN
        }
        return patches.patch(self.git, self.old_tree, self.new_tree, huge)

    def before(self, path: str) -> Contents:
        if path in self.changes:
            return self._contents(self.changes[path].old)
        return Contents(self.git, self._read(f"{self.old_tree}:{path}", LARGEST_HELD))

    def after(self, path: str) -> Contents:
        if path in self.changes:
            return self._contents(self.changes[path].new)
        return self.before(path)

    def old(self, path: str) -> bytes | None:
        """Of a large file, only the start. So too with `new` and `texts`."""
        return self.before(path).head

    def new(self, path: str) -> bytes | None:
        return self.after(path).head

    def texts(self, path: str) -> tuple[str, str]:
        """The file before and after. One that does not exist is empty."""
        return self.before(path).text, self.after(path).text

    def sizes(self, path: str) -> tuple[int, int]:
        return self.before(path).size, self.after(path).size

    def is_large(self, path: str) -> bool:
        """Whether `texts` lacks some of either version."""
        return max(self.sizes(path)) > LARGEST_HELD

    def growth(self, pattern: re.Pattern[str], path: str) -> int:
        """How many more matches the file has than it had, or 0."""
        now = self.after(path).count(pattern)
        return now and max(0, now - self.before(path).count(pattern))

    def _contents(self, entry: TreeEntry | None) -> Contents:
        if entry is None or entry.mode == GITLINK:
            return Contents(self.git, None)
        return Contents(self.git, self._read(entry.blob, LARGEST_HELD))
