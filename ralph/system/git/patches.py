"""A change as a patch for people and agents to read, within a fixed size however large the change is."""

from collections.abc import Iterable, Iterator

from ralph.system.git import blobs
from ralph.system.git.command import GitCommand

MOST_BYTES = 2_000_000
_LEAST_FOR_A_FILE = 200
_FILE_START = b"\ndiff --git "
_CUT = "[… cut …]\n".encode()
_IN_A_WORD = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/="


def patch(git: GitCommand, old: str, new: str) -> str:
    """Small files are whole, and large ones share the room that is left. Huge ones count as binary."""
    if old == new:
        return ""
    options = ("-r", "-p", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
    output = blobs.output(git, "diff-tree", *options, old, new, config=["core.bigFileThreshold=2m"])
    parts: list[bytes] = []
    share, held = MOST_BYTES, 0
    for part in _files(output):
        parts.append(_cut(part, share))
        held += len(parts[-1])
        if held > 2 * MOST_BYTES:
            if share == _LEAST_FOR_A_FILE:
                break
            share = _share(parts, share)
            parts = [_cut(part, share) for part in parts]
            held = sum(map(len, parts))
    share = _share(parts, share)
    return _cut(b"".join(_cut(part, share) for part in parts), MOST_BYTES).decode(errors="replace")


def _files(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each file's part of the patch. Of a very long one, the middle is missing."""
    part = b""
    for chunk in chunks:
        start, search_from = 0, max(0, len(part) - len(_FILE_START) + 1)
        part += chunk
        while (found := part.find(_FILE_START, search_from)) >= 0:
            yield part[start : found + 1]
            start = search_from = found + 1
        part = part[start:]
        if len(part) > MOST_BYTES + len(_FILE_START):
            part = part[:MOST_BYTES] + b" " + part[1 - len(_FILE_START) :]
    yield part


def _share(parts: list[bytes], at_most: int) -> int:
    """The most that one part may have if all are to fit."""
    room, sizes = MOST_BYTES, sorted(map(len, parts))
    for done, size in enumerate(sizes):
        share = room // (len(sizes) - done)
        if size > share:
            return max(_LEAST_FOR_A_FILE, share)
        room -= size
    return at_most


def _cut(text: bytes, most: int) -> bytes:
    """It ends after a whole word, since half of a secret would not be masked."""
    if len(text) <= most:
        return text
    return text[: most - len(_CUT) - 1].rstrip(_IN_A_WORD).removesuffix(b"\n") + b"\n" + _CUT
