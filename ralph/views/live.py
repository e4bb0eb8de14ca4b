"""The live view: a board at the foot of the terminal, and above it the lines that should stay."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ralph.model import events as ev
from ralph.model.state import RunState
from ralph.views import wording
from ralph.views.board import board
from ralph.views.console import console
from ralph.views.lines import Line, describe
from ralph.views.listeners import View
from ralph.views.output import Output
from ralph.views.rows import COMMAND_STYLE, STYLES
from ralph.views.work_panel import ACTIVITY_LINES

_SECONDS_A_FRAME = 0.125
_REPLY_STARTS = ("```", '{"')
"""How the lines of an agent's JSON reply begin. They are meant for the runner."""


class LiveView(View):
    """The listener only takes notes. A thread of its own draws, so that no event waits for the terminal."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._screen = console()
        self._activity: dict[str | None, deque[str]] = {}
        self._lasting: deque[tuple[float, Line]] = deque()
        """Lines that wait to be printed above the board, each with the time of its event."""
        self._live: Live | None = None
        self._drawing = threading.RLock()
        self._done = threading.Event()

    def __call__(self, event: ev.Event) -> None:
        if isinstance(event, ev.Activity) and not event.text.startswith(_REPLY_STARTS):
            recent = self._activity.setdefault(event.story, deque(maxlen=ACTIVITY_LINES))
            recent.append(event.text)
        elif isinstance(event, ev.AttemptFinished):
            self._activity.pop(event.story, None)
        for line in describe(event, self._state):
            if line.lasting:
                self._lasting.append((event.time, line))

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        """Draw while the block lasts. However that ends, the board is erased and the cursor is back."""
        threading.Thread(target=self._keep_drawing, name="live view", daemon=True).start()
        try:
            yield
        finally:
            with self._drawing:
                self._done.set()
                self._clear()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        with self._drawing:
            self._clear()
            yield

    def _keep_drawing(self) -> None:
        while not self._done.wait(_SECONDS_A_FRAME):
            with self._drawing:
                self._draw()

    def _draw(self) -> None:
        if self._done.is_set() or not self._state.started:
            return
        if Output().is_behind:  # frames must not pile up for a terminal that is slow or frozen
            return
        # Copied, as the listener goes on changing it from other threads.
        activity = {story: list(lines) for story, lines in self._activity.copy().items()}
        width, height = self._screen.size
        frame = board(self._state, activity, width, height, time.time())
        if self._live is None:
            self._live = new_live(self._screen)
            self._live.start()
        self._live.update(frame)
        self._print_lasting()
        self._live.refresh()

    def _clear(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        self._print_lasting()

    def _print_lasting(self) -> None:
        lines = []
        while self._lasting:
            moment, line = self._lasting.popleft()
            lines.append(_stamped(moment, line, self._screen))
        if lines:
            self._screen.print(Text("\n").join(lines))


def _stamped(moment: float, line: Line, screen: Console) -> Text:
    """The line behind its time and mark, wrapped at words. A closing command stays whole, to be copied."""
    mark = (wording.MARKS[line.tone], STYLES[line.tone])
    head = Text.assemble((wording.clock(moment), "dim"), " ", mark, " ")
    style = "dim" if line.tone == "quiet" else ""
    prose = Text(line.text.removesuffix(line.command).rstrip(), style)
    rows = list(prose.wrap(screen, max(20, screen.width - len(head)), overflow="fold"))
    if line.command:
        rows.append(Text(line.command, COMMAND_STYLE))
    return head + Text("\n" + " " * len(head)).join(rows)


def new_live(screen: Console) -> Live:
    """A display that is drawn only on request, and is erased when it stops."""
    return Live(
        console=screen, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    )
