"""A change as a patch for people and agents to read, within a fixed size however large the change is."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping

from ralph.system.git import blobs
from ralph.system.git.command import GitCommand, split_fields

MOST_BYTES = 2_000_000
LARGEST_SHOWN = 2 << 20
"""git is kept away from a larger file, as it would load all of one that was added or deleted."""
_OPTIONS = ("-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_LEAST_FOR_A_FILE = 200
_FILE_START = b"\ndiff --git "
_CUT = "[… cut …]\n".encode()
_IN_A_WORD = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/="


Modes = tuple[str | None, str | None]
"""A file's before and after. None where it does not exist."""


def patch(git: GitCommand, old: str, new: str, huge: Mapping[str, Modes] | None = None) -> str:
    """Small files are whole, and large ones share the room that is left.

    Those over LARGEST_SHOWN count as binary. A caller that knows them saves two commands by passing `huge`.
    """
    if old == new:
        return ""
    if huge is None:
        huge = _huge_files(git, old, new)
    left_out = [f":(top,exclude,literal){path}" for path in huge]
    output = blobs.output(git, "diff-tree", *_OPTIONS, "-p", old, new, "--", *left_out)
    parts: list[bytes] = []
    share, held = MOST_BYTES, 0
    for part in itertools.chain(itertools.starmap(_as_binary, huge.items()), _files(output)):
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


def _huge_files(git: GitCommand, old: str, new: str) -> dict[str, Modes]:
    fields = split_fields(git.run("diff-tree", *_OPTIONS, "-z", old, new))
    records = {path: record[1:].split(" ") for record, path in zip(fields[::2], fields[1::2], strict=True)}
    ids = "".join(f"{id}\n" for record in records.values() for id in record[2:4])
    lines = git.run("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=ids.encode()).split("\n")
    sizes = (line.partition(" ") for line in lines)
    too_large = {id for id, _, size in sizes if size.isdigit() and int(size) > LARGEST_SHOWN}
    return {
        path: (old_mode if int(old_mode) else None, new_mode if int(new_mode) else None)
        for path, (old_mode, new_mode, old_id, new_id, _) in records.items()
        if old_id in too_large or new_id in too_large
    }


def _as_binary(path: str, modes: Modes) -> bytes:
    old, new = f"a/{path}", f"b/{path}"
    if not path.isprintable():
        old, new = json.dumps(old), json.dumps(new)
    lines = [f"diff --git {old} {new}"]
    if modes[0] is None:
        lines.append(f"new file mode {modes[1]}")
        old = "/dev/null"
    elif modes[1] is None:
        lines.append(f"deleted file mode {modes[0]}")
        new = "/dev/null"
    return os.fsencode("\n".join([*lines, f"Binary files {old} and {new} differ\n"]))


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
