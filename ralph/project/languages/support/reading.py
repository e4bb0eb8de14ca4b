"""Reads a project's files without ever failing: they may be missing, unreadable or of any shape."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ralph.model.text import decode
from ralph.system.bounded import start_of

_MOST_BYTES = 1 << 20
FileReader = Callable[[str], bytes | None]
"""Gives the bytes of a file by its path from some folder, or None if there is no such file."""


def reader(folder: Path) -> FileReader:
    return lambda name: _bytes_of(folder / name)


def text_of(path: Path) -> str:
    """The file's text. Empty if it is missing or cannot be read."""
    return decode(_bytes_of(path) or b"", "replace")


def _bytes_of(path: Path) -> bytes | None:
    try:
        return start_of(path, _MOST_BYTES)
    except (OSError, ValueError):
        return None


def parsed(parse: Callable[[str], Any], text: str) -> dict[str, Any]:
    """A manifest's content. A broken one has none."""
    try:
        return table(parse(text))
    except (ValueError, RecursionError):
        return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one, whatever shape the document has."""
    for key in keys:
        value = table(value).get(key)
    if isinstance(value, dict):
        return value
    return {}


def strings(value: Any) -> list[str]:
    """The strings in a list. What is no list has none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]
