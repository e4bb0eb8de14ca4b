"""Takes in a process's output, however much: masked, decoded, and bounded in memory and on disk."""

import codecs
from collections import deque
from pathlib import Path
from typing import BinaryIO

from ralph.system.secrets import Secrets

_LONGEST_JSON_LINE = 4 << 20
_LONGEST_LINE = 1 << 18
_HEAD = 2 << 20
_TAIL = 1 << 20
_OVERLAP = 10_000  # longer than any secret


class Lines:
    """Turns chunks of bytes into masked text that ends at a line's end, unless the line is too long."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending: list[str] = []
        self._length = 0

    def feed(self, chunk: bytes) -> str:
        """An empty chunk is the end of the stream."""
        text = self._decoder.decode(chunk, final=not chunk)
        if not chunk:
            return self._release(text, keep="")
        lines, newline, rest = text.rpartition("\n")
        if newline:
            return self._release(lines + newline, keep=rest)

        self._pending.append(text)
        self._length += len(text)
        if self._length < self._longest_line():
            return ""
        # The end is held back, as it may be the first half of a secret.
        masked = self._secrets.mask("".join(self._pending))
        self._pending, self._length = [masked[-_OVERLAP:]], _OVERLAP
        return masked[:-_OVERLAP]

    def _release(self, text: str, keep: str) -> str:
        """What was pending and `text`, masked. `keep` begins the next line."""
        ready = "".join(self._pending) + text
        self._pending, self._length = [keep], len(keep)
        return self._secrets.mask(ready)

    def _longest_line(self) -> int:
        """A line of JSON is held for longer, as it is of no use unless it is whole."""
        start = next((piece for piece in self._pending if piece), "")
        return _LONGEST_JSON_LINE if start.startswith('{"') else _LONGEST_LINE


class Capture:
    """Keeps the start and the end of a text. The start goes to the log at once, the end on closing."""

    def __init__(self, log: Path | None = None, head: int = _HEAD) -> None:
        self._file: BinaryIO | None = None
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            self._file = log.open("wb")
        self._head: list[str] = []
        self.head = head
        """How many characters of the start are kept."""
        self._room = head
        self._tail: deque[str] = deque()
        self._tail_length = 0
        self._dropped = 0

    def add(self, text: str) -> None:
        head, rest = text[: self._room], text[self._room :]
        if head:
            self._room -= len(head)
            self._head.append(head)
            self._write(head)
        if rest:
            self._dropped += max(0, len(rest) - _TAIL)
            self._tail.append(rest[-_TAIL:])
            self._tail_length += len(self._tail[-1])
        while self._tail and self._tail_length - len(self._tail[0]) >= _TAIL:
            self._tail_length -= len(self._tail[0])
            self._dropped += len(self._tail.popleft())

    def text(self) -> str:
        return "".join(self._head) + self._end()

    def close(self) -> None:
        if self._file:
            with self._file:
                self._write(self._end())

    def _end(self) -> str:
        gap = f"\n[… {self._dropped:,} characters cut …]\n" if self._dropped else ""
        return gap + "".join(self._tail)

    def _write(self, text: str) -> None:
        if self._file:
            self._file.write(text.encode(errors="replace"))
            self._file.flush()
