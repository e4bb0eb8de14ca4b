"""The streams that ralph prints to. A reader that leaves or stalls does not end a run."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import TextIO

from ralph.system.cancel import Cancel
from ralph.views.spool import Spool

PIPE_WIDTH = 100_000
"""Nothing is wrapped in a pipe, so that a command can be found and copied whole."""

_CUT_SHORT = "warning: The output is cut short, as its reader stalled. See `ralph status` and `ralph log`.\n"

_spools: dict[TextIO, Spool] = {}
"""Once a stream has one it keeps it, so that nothing overtakes what waits there."""
_reasons_to_hurry: list[Callable[[], bool]] = []
"""One for each `spooled` block that is open."""


class Output:
    """A stream that never raises. It has as much of a file's interface as Rich needs."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self.encoding = getattr(self._stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> None:
        if self._stream is None:
            return
        if spool := _spools.get(self._stream):
            spool.write(text.encode(self.encoding, "replace"), _is_in_a_hurry)
            if not _reasons_to_hurry:  # no block is open, whose end would wait for it
                spool.drain(_is_in_a_hurry)
            return
        try:
            self._stream.write(text.encode(self.encoding, "replace").decode(self.encoding))
            self._stream.flush()
        except (OSError, ValueError):
            # Python flushes once more as it exits, and a failure then would change the exit code.
            with contextlib.suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def flush(self) -> None:
        """Each write is flushed already."""

    def isatty(self) -> bool:
        return self._stream is not None and not self._stream.closed and self._stream.isatty()

    @property
    def is_behind(self) -> bool:
        """Whether the reader has yet to take what was written earlier."""
        return self._stream in _spools and _spools[self._stream].is_behind

    @property
    def width(self) -> int:
        return shutil.get_terminal_size().columns if self.isatty() else PIPE_WIDTH

    @property
    def can_redraw(self) -> bool:
        return self.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def has_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


@contextlib.contextmanager
def spooled(in_a_hurry: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """While the block lasts, printing waits for no reader. Its end does, but not for one that has stalled."""
    for stream in (sys.stdout, sys.stderr):
        # A stream may be missing or closed, or be a program's own object.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            _spools[stream] = _spool_for(stream)
    was_given_up = sys.stdout in _spools and _spools[sys.stdout].was_given_up
    _reasons_to_hurry.append(in_a_hurry)
    try:
        yield
    finally:
        if out := _spools.get(sys.stdout):
            out.drain(_is_in_a_hurry)
            if out.was_given_up and not was_given_up:
                Output(sys.stderr).write(_CUT_SHORT)
        if err := _spools.get(sys.stderr):
            err.drain(_is_in_a_hurry)
        _reasons_to_hurry.pop()


def _spool_for(stream: TextIO) -> Spool:
    """Two streams that lead to one place share a spool, which keeps their lines in order."""
    for other, spool in _spools.items():
        if other is stream or (not other.closed and os.path.sameopenfile(other.fileno(), stream.fileno())):
            return spool
    return Spool(stream.fileno())


def _is_in_a_hurry() -> bool:
    return Cancel.current().ending is not None or any(reason() for reason in _reasons_to_hurry)
