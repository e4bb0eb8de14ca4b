"""Reading the document that a PRD is planned or imported from."""

from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.text import decode, plain
from ralph.project.prd.file import MAX_BYTES
from ralph.views.console import warn


def read_source(path: Path) -> str:
    """The file's text, with Unix line endings and no control characters."""
    text = _decoded(_read(path), path)
    if "\0" in text or text.startswith("%PDF"):
        raise RalphError(f"{path} is not a text file. Export it as markdown or plain text.")
    if not text.strip():
        raise RalphError(f"{path} is empty. Describe the feature in it first.")
    return plain(text.replace("\r\n", "\n").replace("\r", "\n"))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RalphError(
            f"Cannot read {path}: {error.strerror}. Name a markdown, JSON or text file."
        ) from None
    if len(data) > MAX_BYTES:
        raise RalphError(f"{path} is over 10 MB, which is the limit for a PRD. Split it into features.")
    return data


def _decoded(data: bytes, path: Path) -> str:
    """As Unicode, or else as Windows-1252, in which Word and older Notepads save plain text."""
    try:
        return decode(data)
    except UnicodeError:
        is_binary = b"\0" in data
        if not is_binary:
            warn(f"{path} is not UTF-8, so it was read as Windows-1252. If that is wrong, save it as UTF-8.")
        return data.decode("cp1252", errors="replace")
