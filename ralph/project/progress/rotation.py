"""Moving entries out of progress.txt: the oldest when it grows too long, and all when a feature ends."""

from dataclasses import replace
from pathlib import Path

from ralph.project.progress.file import ProgressFile, end_of_patterns


def rotate(data: bytes, max_bytes: int) -> tuple[bytes, bytes]:
    """What stays, and the oldest entries that go (none while it fits). Patterns and the newest entry stay."""
    if len(data) <= max_bytes:
        return data, b""
    file = ProgressFile.parse(data)
    room = max_bytes - len(file.encode(file.mark + file.title + file.pattern_sections))
    if room <= 0:  # the patterns alone are too long, which must not cost an archive file for each story
        room = max_bytes // 2
    entries = file.entries()
    sizes = [len(file.encode(entry)) for entry in entries]
    if sum(sizes) <= room or len(entries) < 2:
        return data, b""

    # Only half of the room is filled, so that the next rotation is some stories away.
    first_kept = len(entries) - 1
    kept_bytes = sizes[first_kept]
    while first_kept > 0 and kept_bytes + sizes[first_kept - 1] <= room // 2:
        first_kept -= 1
        kept_bytes += sizes[first_kept]
    staying = replace(file, log="".join(entries[first_kept:])).text()
    going = file.mark + "".join(entries[:first_kept])
    return file.encode(staying), file.encode(going)


def carried_over(data: bytes) -> bytes:
    """A new file that holds only this one's patterns, as they were written."""
    file = ProgressFile.parse(data)
    sections = file.pattern_sections or file.native("## Codebase Patterns\n")
    return file.encode(file.mark + sections[: end_of_patterns(sections)] + file.native("\n---\n"))


def rotated_files(archive_dir: Path) -> list[Path]:
    return sorted(path for path in archive_dir.glob("progress-*.txt") if _number_of(path))


def rotation_path(archive_dir: Path) -> Path:
    """An unused file for entries that rotate out."""
    last = max((_number_of(path) for path in rotated_files(archive_dir)), default=0)
    return archive_dir / f"progress-{last + 1:03}.txt"


def _number_of(path: Path) -> int:
    """7 for progress-007.txt, and 0 for a file that is not one of ours."""
    number = path.stem.removeprefix("progress-")
    return int(number) if number.isdecimal() else 0
