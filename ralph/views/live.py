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
from ralph.views.board import ACTIVITY_LINES, board
from ralph.views.console import console
from ralph.views.lines import Line, describe
from ralph.views.listeners import View
from ralph.views.rows import STYLES

_FRAME = 0.125
_REPLY = ("```", '{"')
"""How the lines of an agent's JSON reply begin. They are meant for the runner."""


class LiveView(View):
    """The listener only takes notes. A thread of its own draws, so that no event waits for the terminal."""

    def __init__(self, state: RunState) -> None:
        self._state, self._screen = state, console()
        self._activity: dict[str | None, deque[str]] = {}
        self._lasting: deque[tuple[float, Line]] = deque()
        self._live: Live | None = None
        self._drawing = threading.RLock()
        self._done = threading.Event()

    def __call__(self, event: ev.Event) -> None:
        if isinstance(event, ev.Activity) and not event.text.startswith(_REPLY):
            self._activity.setdefault(event.story, deque(maxlen=ACTIVITY_LINES)).append(event.text)
        elif isinstance(event, ev.AttemptFinished):
            self._activity.pop(event.story, None)
        self._lasting.extend((event.time, line) for line in describe(event, self._state) if line.lasting)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        def keep_drawing() -> None:
            while not self._done.wait(_FRAME):
                with self._drawing:
                    self._draw()

        threading.Thread(target=keep_drawing, name="live view", daemon=True).start()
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

    def _draw(self) -> None:
        if self._done.is_set() or not self._state.started:
            return
        activity = {story: list(lines) for story, lines in self._activity.copy().items()}
        frame = board(self._state, activity, *self._screen.size, time.time())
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
            lines.append(_stamped(*self._lasting.popleft(), self._screen))
        if lines:
            self._screen.print(Text("\n").join(lines))


def _stamped(moment: float, line: Line, screen: Console) -> Text:
    """Wrapped at words, but for a closing command, which stays whole so that it can be copied."""
    prose, command = line.text.removesuffix(line.command).rstrip(), line.command
    head = Text.assemble(
        (wording.clock(moment), "dim"), " ", (wording.MARKS[line.tone], STYLES[line.tone]), " "
    )
    body = Text(prose, "dim" if line.tone == "quiet" else "")
    parts = list(body.wrap(screen, max(20, screen.width - len(head)), overflow="fold"))
    parts += [Text(command, "cyan")] if command else []
    return head + Text("\n" + " " * len(head)).join(parts)


def new_live(screen: Console) -> Live:
    return Live(
        console=screen, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    )
