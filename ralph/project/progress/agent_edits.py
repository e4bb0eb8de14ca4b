"""What an agent wrote into progress.txt. The runner puts the file back, and adds that to its own entry."""

from collections import Counter

from ralph.model.text import clip, plain
from ralph.project.progress.file import (
    BYTE_ORDER_MARK,
    NOTES_BYTES,
    ProgressFile,
    decode_losslessly,
    gist,
    with_final_newline,
)

_MOST_PATTERNS = 200


def added_by_agent(before: bytes | None, after: bytes | None) -> tuple[str, list[str]]:
    """The notes and the patterns that are in `after` alone, whatever else was done to the file."""
    if not after or before == after:
        return "", []
    if before and after.startswith(before):
        # What was appended may be in another encoding, or have run into a last line that had no newline.
        after = _as_utf8_lines(before) + _as_utf8_lines(after.removeprefix(before))
    old, new = ProgressFile.parse(before), ProgressFile.parse(after)
    return clip(_new_notes(old, new), NOTES_BYTES), _new_patterns(old, new)[:_MOST_PATTERNS]


def _as_utf8_lines(data: bytes) -> bytes:
    text, _ = decode_losslessly(data)
    return with_final_newline(text.removeprefix(BYTE_ORDER_MARK)).encode(errors="replace")


def _new_notes(old: ProgressFile, new: ProgressFile) -> str:
    """The lines that `new` has more often than `old`, less rules and empty ones."""
    unmatched = Counter(line.strip() for line in _lines(old))
    notes = []
    for line in _lines(new):
        if unmatched[line.strip()]:
            unmatched[line.strip()] -= 1
        elif line.strip("-= \t"):
            notes.append(line.rstrip())
    return "\n".join(notes)


def _lines(file: ProgressFile) -> list[str]:
    return [plain(line) for line in (file.title + file.log).splitlines()]


def _new_patterns(old: ProgressFile, new: ProgressFile) -> list[str]:
    known = {gist(plain(pattern)) for pattern in old.patterns()}
    patterns = [plain(pattern) for pattern in new.patterns()]
    return [pattern for pattern in patterns if gist(pattern) not in known]
