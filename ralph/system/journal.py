"""The journal: every run's events as JSON lines, with each attempt's logs beside it."""

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ralph.model import events
from ralph.model.errors import RalphError
from ralph.model.events import Emit, Event, RunStarted
from ralph.model.state import RunState
from ralph.system.secrets import Secrets

PROMPT, OUTPUT, DIFF = "prompt.md", "agent.log", "diff.patch"
"""The files in an attempt's log folder."""


class Journal:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "journal.jsonl"

    def events(self, feature: str | None = None) -> Iterator[Event]:
        """One feature's events, or all."""
        return self._read(feature, of_type=None)

    def runs(self) -> list[RunStarted]:
        """The start of every run, oldest first."""
        started = self._read(None, of_type="run_started")
        return [event for event in started if isinstance(event, RunStarted)]

    def _read(self, feature: str | None, of_type: str | None) -> Iterator[Event]:
        """A line that a crash tore is passed over."""
        if not self.path.is_file():
            return
        runs = set()
        with self.path.open("rb") as lines:
            for line in lines:
                try:
                    record = json.loads(line)
                    if record["version"] > events.FORMAT:
                        raise RalphError(f"{self.path} was written by a newer ralph. Upgrade ralph to go on.")
                    if record["type"] == "run_started" and feature in (None, record["feature"]):
                        runs.add(record["run"])
                    if record["run"] in runs and of_type in (None, record["type"]):
                        yield events.parse(record)
                except (ValueError, KeyError, TypeError):
                    continue

    def state(self, feature: str) -> RunState:
        state = RunState()
        for event in self.events(feature):
            state.apply(event)
        return state

    def append(self, line: str) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            end = file.tell()
            last_line_is_torn = end > 0 and os.pread(file.fileno(), 1, end - 1) != b"\n"
            if last_line_is_torn:
                line = "\n" + line
            file.write(line.encode() + b"\n")


class Recorder:
    """Where a run's events go: masked, into the journal and the state, then to each listener in turn."""

    def __init__(
        self, journal: Journal, state: RunState, listeners: Iterable[Emit], secrets: Secrets
    ) -> None:
        self.run = time.strftime("%Y%m%d-%H%M%S-") + os.urandom(2).hex()
        self.secrets = secrets
        self.started = False
        self.failure: OSError | None = None
        """Set if the journal could not be written. The run then ends in good order, and says so."""
        self._journal, self._state, self._listeners = journal, state, list(listeners)
        self._early: list[tuple[Event, str]] = []
        self._lock = threading.RLock()

    def __call__(self, event: Event) -> None:
        """What comes before RunStarted is shown at once, and stored after it: a run may yet be refused."""
        with self._lock:
            event, line = self._stamped(event)
            if self.started:
                self._store(event, line)
            elif isinstance(event, events.RunStarted):
                self.started = True
                self._store(event, line)
                for early_event, early_line in self._early:
                    self._store(early_event, early_line)
            else:
                self._early.append((event, line))
            for listener in self._listeners:
                listener(event)

    def line(self, event: Event) -> str:
        """The event as the journal would hold it."""
        return self._stamped(event)[1]

    def _stamped(self, event: Event) -> tuple[Event, str]:
        """The event with its time and run, and without secrets; and the same as JSON."""
        event = event.model_copy(update={"time": round(time.time(), 3), "run": self.run})
        record = event.model_dump()
        line = json.dumps(record)
        if self.secrets.find(line):
            line = json.dumps(self.secrets.mask_all(record))
            event = events.parse(json.loads(line))
        return event, line

    def _store(self, event: Event, line: str) -> None:
        self._state.apply(event)
        if not isinstance(event, events.Activity):
            try:
                self._journal.append(line)
            except OSError as error:
                self.failure = error
