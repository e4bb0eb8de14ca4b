"""Searches text of any length, while holding only a window of it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_OVERLAP = 10_000  # longer than any secret


class Window(NamedTuple):
    """It answers for what begins from `start` to `stop`. The rest is shared with its neighbours."""

    text: str
    start: int
    stop: int

    @staticmethod
    def of(text: str) -> "Window":
        return Window(text, 0, len(text))

    def matches(self, pattern: re.Pattern[str], skip: int = 0) -> Iterator[re.Match[str]]:
        for match in pattern.finditer(self.text, self.start + skip):
            if match.start() >= self.stop:
                return
            yield match


def windows(chunks: Iterable[bytes]) -> Iterator[Window]:
    """Over the text that the chunks add up to. What is not UTF-8 is replaced."""
    text, start = "", 0
    for piece in codecs.iterdecode(chunks, "utf-8", "replace"):
        stop = len(text) - _OVERLAP
        if stop >= start + _OVERLAP:
            yield Window(text, start, stop)
            text, start = text[stop - _OVERLAP :], _OVERLAP
        text += piece
    yield Window(text, start, len(text))


def matches(pattern: re.Pattern[str], windows: Iterable[Window]) -> Iterator[re.Match[str]]:
    """As `finditer` on the whole text, as long as no match is longer than the windows' overlap."""
    taken = 0  # how far the last match reaches into this window
    for window in windows:
        end = window.start + taken
        for match in window.matches(pattern, taken):
            end = match.end()
            yield match
        taken = max(0, end - window.stop)
