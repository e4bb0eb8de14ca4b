"""The view of a run as it happens: plain lines for a pipe, or JSON. The one for a terminal is in live.py."""

import contextlib
import json
from collections.abc import Iterator

from ralph.model.events import Activity, Event
from ralph.model.state import RunState
from ralph.model.text import one_line
from ralph.views import wording
from ralph.views.lines import Line, describe
from ralph.views.output import Output

_SILENCE = 15
"""Seconds without a line, after which the plain view shows what the agent is doing."""


class View:
    """A listener. It is called under the recorder's lock, from any thread, after the state has changed."""

    def __call__(self, event: Event) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal alone, while the runner asks the person something."""
        yield


class JsonView(View):
    """Prints each event as one line of JSON."""

    def __init__(self) -> None:
        self._output = Output()

    def __call__(self, event: Event) -> None:
        self._output.write(json.dumps(event.model_dump()) + "\n")


class PlainView(View):
    """Prints lines that begin with the time, for a pipe or a log file."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._output = Output()
        self._last_printed = 0.0

    def __call__(self, event: Event) -> None:
        lines = describe(event, self._state)
        if isinstance(event, Activity) and event.time - self._last_printed > _SILENCE:
            lines = [Line("quiet", one_line(f"{event.story or ''} {event.text}"))]
        for line in lines:
            self._last_printed = event.time
            stamp = wording.clock(event.time)
            text = line.text.replace("\n", f"\n{stamp}   ")
            self._output.write(f"{stamp} {wording.MARKS[line.tone]} {text}\n")
