"""Choosing what of progress.txt goes into a prompt."""

import re
from collections import Counter
from typing import NamedTuple

from ralph.model.text import clip, one_line, plain, size
from ralph.project.progress.file import ProgressFile

_ENTRY_BYTES = 1500
_SHORTEST_USEFUL_ENTRY = 40
_PATTERN_WIDTH = 600
_MARKUP_BYTES = 4  # what a prompt puts around each remembered item
_LEARNINGS = re.compile(r"^[-#* ]*(?:key )?learnings", re.IGNORECASE | re.MULTILINE)  # "- **Learnings:**"
_WORD = re.compile(r"[^\W_]{3,}")  # three or more letters or digits


class Memory(NamedTuple):
    patterns: list[str]
    recent: list[str]
    """Entries, or the learnings of long ones, oldest first."""


def patterns(data: bytes | None) -> list[str]:
    return [plain(pattern) for pattern in ProgressFile.parse(data).patterns()]


def memory(data: bytes | None, topic: str, max_bytes: int) -> Memory:
    """What a prompt recalls. Patterns may take two thirds of the room, and more if entries leave it."""
    file = ProgressFile.parse(data)
    a_third = max_bytes // 3
    newest_first: list[str] = []
    used = 0
    for entry in reversed(file.entries()):
        if used > max_bytes:
            break
        if text := _shortened(entry, min(_ENTRY_BYTES, a_third - _MARKUP_BYTES)):
            newest_first.append(text)
            used += _cost(text)

    all_patterns = [one_line(pattern, _PATTERN_WIDTH) for pattern in file.patterns()]
    chosen = _most_relevant(all_patterns, topic, room=max_bytes - min(used, a_third))
    used += sum(_cost(pattern) for pattern in chosen)
    while newest_first and used > max_bytes:
        used -= _cost(newest_first.pop())
    return Memory(chosen, newest_first[::-1])


def _shortened(entry: str, max_bytes: int) -> str:
    """The entry, or its heading and learnings if it is too long. Empty if it is not worth recalling."""
    text = plain(entry).strip().removesuffix("---").strip()
    if _is_only_a_title(text) or max_bytes < _SHORTEST_USEFUL_ENTRY:
        return ""
    learnings = _LEARNINGS.search(text, 1)
    if learnings and size(text) > max_bytes:
        heading = text.partition("\n")[0]
        text = f"{heading}\n{text[learnings.start() :]}"
    return clip(text, max_bytes)


def _is_only_a_title(text: str) -> bool:
    """Such as the "# Ralph Progress Log" and "Started: DATE" with which other Ralph loops begin the file."""
    return text.startswith("# ") and all(line.startswith(("# ", "Started")) for line in text.splitlines())


def _most_relevant(patterns: list[str], topic: str, room: int) -> list[str]:
    """Those that fit, in their own order. Rare words shared with the topic count most; then being new."""
    if sum(_cost(pattern) for pattern in patterns) <= room:
        return patterns
    scores = _scores(patterns, topic)
    best_first = sorted(range(len(patterns)), key=lambda index: (scores[index], index), reverse=True)
    chosen = []
    for index in best_first:
        cost = _cost(patterns[index])
        if cost <= room:
            chosen.append(index)
            room -= cost
    return [patterns[index] for index in sorted(chosen)]


def _scores(patterns: list[str], topic: str) -> list[float]:
    """Each word of the topic is worth one point, which the patterns that hold it share."""
    topic_words = _words(topic)
    shared_words = [topic_words & _words(pattern) for pattern in patterns]
    holders: Counter[str] = Counter()
    for words in shared_words:
        holders.update(words)
    # Sorted, as the order of adding floats could decide a tie.
    return [sum(1 / holders[word] for word in sorted(words)) for words in shared_words]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _cost(text: str) -> int:
    return size(text) + _MARKUP_BYTES
