"""Makes XML of any size small enough to parse. Most of a large test report is what the tests printed."""

import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from xml.parsers import expat

_CHUNK = 1 << 20
_MOST_ELEMENTS = 120_000
_MOST_BYTES = 16 << 20
_LONGEST_TAG = 8 << 20
_LONGEST_MESSAGE = 200
_DECLARATION = b"<?xml "


class _TooLarge(Exception):
    pass


def of_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return of_stream(file)
    except FileNotFoundError:
        return b""


def of_stream(stream: BinaryIO) -> bytes:
    """Its documents, which lose their text if they are large. Empty if even their tags are too much.

    The stream is read to its end in any case, so that its writer is not left waiting.
    """
    chunks = iter(lambda: stream.read(_CHUNK), b"")
    start = list(itertools.islice(chunks, 2))
    if len(start) < 2:
        return b"".join(start)
    outline = _Outline()
    try:
        for piece in _cut_at_declarations(itertools.chain(start, chunks)):
            outline.feed(piece)
    except _TooLarge:
        for _ in chunks:
            pass
        return b""
    return outline.written.getvalue()


def _cut_at_declarations(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces that have a declaration only at their start."""
    held = b""
    for chunk in chunks:
        *whole, rest = re.split(rb"(?=<\?xml )", held + chunk)
        last_tag = rest.rfind(b"<", 1 - len(_DECLARATION))  # it may be the start of one
        end = last_tag if last_tag >= 0 else len(rest)
        yield from filter(None, [*whole, rest[:end]])
        held = rest[end:]
    yield held


class _Outline:
    """A document that is broken stays so, as its tags are never closed."""

    def __init__(self) -> None:
        self.written = io.BytesIO()
        self._parser: expat.XMLParserType | None = None
        self._elements = self._depth = self._fed = 0

    def feed(self, piece: bytes) -> None:
        if self._parser is None or (piece.startswith(_DECLARATION) and self._depth == 0):
            self._begin_a_document()
            piece = piece.lstrip()
        assert self._parser
        self._fed += len(piece)
        try:
            self._parser.Parse(piece)
        except (expat.ExpatError, LookupError, ValueError):
            self._depth = 0
            return
        if self._fed - self._parser.CurrentByteIndex > _LONGEST_TAG:
            raise _TooLarge

    def _begin_a_document(self) -> None:
        self._parser, self._fed = expat.ParserCreate(), 0
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        from xml.sax.saxutils import quoteattr  # it loads all of urllib

        if "message" in attributes:
            attributes["message"] = attributes["message"][:_LONGEST_MESSAGE]
        if self._depth == 0:
            self._write('<?xml version="1.0"?>')
        self._write(f"<{tag}{''.join(f' {key}={quoteattr(value)}' for key, value in attributes.items())}>")
        self._depth += 1
        self._elements += 1

    def _close(self, tag: str) -> None:
        self._write(f"</{tag}>")
        self._depth -= 1

    def _write(self, text: str) -> None:
        self.written.write(text.encode())
        if self._elements > _MOST_ELEMENTS or self.written.tell() > _MOST_BYTES:
            raise _TooLarge
