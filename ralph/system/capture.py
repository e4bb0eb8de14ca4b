"""Takes in a process's output, however much: masked, decoded, and bounded in memory and on disk."""

import codecs
from collections import deque
from pathlib import Path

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
        end = text.rfind("\n") + 1 if chunk else len(text)
        if end or not chunk:
            ready = "".join(self._pending) + text[:end]
            self._pending, self._length = [text[end:]], len(text) - end
            return self._secrets.mask(ready)
        self._pending.append(text)
        self._length += len(text)
        is_json = next(filter(None, self._pending), "").startswith('{"')  # of no use unless it is whole
        if self._length < (_LONGEST_JSON_LINE if is_json else _LONGEST_LINE):
            return ""
        ready = self._secrets.mask("".join(self._pending))
        self._pending, self._length = [ready[-_OVERLAP:]], _OVERLAP
        return ready[:-_OVERLAP]


class Capture:
    """Keeps the start and the end of a text. The start goes to the log at once, the end on closing."""

    def __init__(self, log: Path | None = None, head: int = _HEAD) -> None:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        self._file = log.open("wb") if log else None
        self._head: list[str] = []
        self.head = self._room = head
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
