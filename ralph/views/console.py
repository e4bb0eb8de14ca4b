"""Printing. Text from outside is cleaned here, and a reader that leaves or stalls does not end a run."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from typing import IO, TextIO, cast

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ralph.model.errors import RalphError
from ralph.model.text import plain
from ralph.project.locations import Project
from ralph.system.cancel import Cancel
from ralph.system.secrets import Secrets
from ralph.views.spool import Spool
from ralph.views.wrapping import keep_whole, wrapped

_PIPE_WIDTH = 100_000
"""Nothing is wrapped in a pipe, so that a command can be found and copied whole."""

_secrets = Secrets.of(None)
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
        return shutil.get_terminal_size().columns if self.isatty() else _PIPE_WIDTH

    @property
    def can_redraw(self) -> bool:
        return self.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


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
                warn("The output is cut short, as its reader stalled. See `ralph status` and `ralph log`.")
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


def console(stream: TextIO | None = None) -> Console:
    """A Rich console that reads no markup, and leaves long lines whole so that commands can be copied."""
    output = Output(stream)
    return Console(
        file=cast(IO[str], output),
        width=None if output.isatty() else _PIPE_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


def mask_secrets_of(project: Project) -> None:
    """From now on, mask the values in the project's .env files as well as those in the environment."""
    global _secrets
    # `ralph doctor` must be able to speak of a repository that git cannot read.
    with contextlib.suppress(RalphError, OSError):
        _secrets = project.secrets


def cleaned(text: str) -> str:
    """The text as it may be shown: without terminal escapes, and with secrets masked."""
    return _secrets.mask(plain(text))


def say(text: str, style: str = "", *, command: str | None = None, stderr: bool = False) -> None:
    """Print a message. `command` is a part of it that is to be copied, so it is never wrapped."""
    show(keep_whole(Text(cleaned(text), style), command), stderr=stderr)


def warn(text: str, *, command: str | None = None) -> None:
    say(f"warning: {text}", "yellow", command=command, stderr=True)


def show(*paragraphs: Text, stderr: bool = False) -> None:
    """Print styled prose whose outside text is cleaned already: wrapped on a terminal, as it is in a pipe."""
    text = Text("\n").join(paragraphs)
    stream = sys.stderr if stderr else sys.stdout
    output = Output(stream)
    if output.isatty():
        console(stream).print(wrapped(text, Output().width))
    else:
        output.write(text.plain + "\n")


def show_unwrapped(text: Text) -> None:
    """Print text whose lines must stay as they are, such as a file or a diff."""
    console().print(text)


def new_table(*, blank_lines_between_rows: int = 0) -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=blank_lines_between_rows)


def show_table(table: Table) -> None:
    console().print(table, soft_wrap=False)
