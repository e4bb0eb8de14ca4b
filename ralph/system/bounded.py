"""Reading a file that an agent may have written, and that may therefore be of any size or kind."""

from pathlib import Path


def start_of(path: Path, most: int) -> bytes | None:
    """At most so many bytes. None if there is no such file, or only a pipe or a device."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(most)
    except FileNotFoundError:
        return None
