"""Writing to a reader who may have gone: neither `| head` nor a closed terminal ends a run."""

import contextlib
import os
import shutil
import sys
from typing import IO, TYPE_CHECKING, TextIO, cast

if TYPE_CHECKING:
    from rich.console import Console

_UNBOUNDED = 1000


class Output:
    """A stream that never raises. It has as much of a file's interface as Rich needs."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self.encoding = getattr(self._stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> None:
        if self._stream is None:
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
    def width(self) -> int:
        return shutil.get_terminal_size().columns if self.isatty() else _UNBOUNDED

    @property
    def can_redraw(self) -> bool:
        return self.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def console(stream: TextIO | None = None) -> "Console":
    """It reads no markup, and leaves long lines whole, so that commands can be copied."""
    from rich.console import Console

    output = Output(stream)
    return Console(
        file=cast(IO[str], output),
        width=None if output.isatty() else _UNBOUNDED,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )
