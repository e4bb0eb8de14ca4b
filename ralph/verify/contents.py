"""One version of a file, which may be of any size."""

import re
from collections.abc import Iterable, Iterator

from ralph.system import scanning
from ralph.system.git import Git, blobs
from ralph.system.scanning import Window

LARGEST_HELD = 1 << 20


class Contents:
    """The searches cover all of the file. One that does not exist is empty."""

    def __init__(self, git: Git, blob: blobs.Blob | None) -> None:
        self._git, self._blob = git, blob
        self.size = blob.size if blob else 0
        self.head = blob.head if blob else None
        """All of its bytes, unless it `is_large`. None if it does not exist."""
        self.is_large = self.size > LARGEST_HELD

    @property
    def text(self) -> str:
        """Of `head`. A guard that needs all of it must ask `is_large` first."""
        return (self.head or b"").decode(errors="replace")

    def chunks(self) -> Iterator[bytes]:
        if self._blob and self.is_large:
            return blobs.chunks(self._git, self._blob.id)
        return iter([self.head or b""])

    def windows(self) -> Iterator[Window]:
        """Nothing is read before the first is asked for."""
        yield from scanning.windows(self.chunks())

    def matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return scanning.matches(pattern, self.windows())

    def count(self, pattern: re.Pattern[str]) -> int:
        return sum(1 for _ in self.matches(pattern))

    def has(self, pattern: re.Pattern[str]) -> bool:
        return any(self.matches(pattern))

    def mentioned(self, texts: Iterable[str]) -> set[str]:
        """Those of the texts that are in it."""
        wanted, found = set(texts), set[str]()
        if wanted:
            for window in self.windows():
                found |= {text for text in wanted - found if text in window.text}
        return found
