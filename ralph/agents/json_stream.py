"""The base of the parsers in clis/, each of which reads one CLI's stream of JSON lines."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from ralph.agents.errors import AgentFault, classify
from ralph.agents.loose_json import Json
from ralph.agents.protocol import without_echo
from ralph.agents.stream import Stream, describe, last_words
from ralph.system.process import Finished

_LONGEST_CALL_ID = 200
TIME_TO_EXIT = 10.0
"""The seconds that a CLI may live on after its final event."""
_TIME_FOR_BACKGROUND_WORK = 10 * 60


class JsonStream(Stream):
    """A parser overrides `take`. There it calls `said`, `called`, `refused`, `retries` and `spend` for
    what it sees, sets `fault` when the CLI gives up, and calls `finish` at its final event.
    """

    def __init__(self, show: Callable[[str], None] = lambda _: None, session: str = "") -> None:
        super().__init__(show, session)
        self._recent_calls: deque[tuple[str, str]] = deque(maxlen=100)
        """The id and the description of each."""
        self._finished_at: float | None = None
        """When the final event came, unless the CLI has gone on since."""
        self._is_busy = False

    def feed(self, line: str) -> None:
        if line.lstrip().startswith("{"):
            event = Json.parse(line)
            self.take(event.text("type"), event)

    def take(self, kind: str, event: Json) -> None:
        """Take in one event. `kind` is its "type"."""
        raise NotImplementedError

    def take_usage_file(self, usage: Json) -> None:
        """Take in the file that the preset's `usage_file` asked for."""

    def exit_by(self) -> float | None:
        if self._finished_at is None:
            return None
        return self._finished_at + (self.time_for_background_work() if self._is_busy else TIME_TO_EXIT)

    def time_for_background_work(self) -> float:
        return _TIME_FOR_BACKGROUND_WORK

    def close(self, done: Finished, prompt: str) -> None:
        self.text = without_echo(self.text, prompt)
        if done.ending != "exit":
            # We ended it. What it was retrying says more than its remark on being ended.
            had_finished = done.ending == "lingered" and self._finished_at is not None
            if not had_finished and (not self.fault or self.fault.kind == "other"):
                self.fault = self.retrying
        elif done.code > 0 and not self.fault and not self.worked:
            self.fault = self.retrying or _fault_in_plain_text(done)
        if self.fault and self.fault.kind == "other" and not self.worked:
            self.fault = replace(self.fault, kind="refusal")

    def answered(self) -> None:
        """The model is answering, so whatever went wrong before is over."""
        self.worked = True
        self.fault = None
        self.retrying = None
        self.goes_on()

    def finish(self) -> None:
        """The CLI sent its final event, and should exit now."""
        self._finished_at = time.monotonic()

    def goes_on(self) -> None:
        """Another turn begins, so the last result was not the final one."""
        self._finished_at = None

    def set_busy(self, is_busy: bool) -> None:
        """Whether the CLI has work in the background, whose end may start another turn."""
        if self._finished_at is not None and is_busy != self._is_busy:
            self.finish()
        self._is_busy = is_busy

    def said(self, text: str) -> None:
        """The model wrote a message. The last one is its final message."""
        self.answered()
        if text.strip():
            self.text = text
            self.show(text)

    def called(self, tool: str, arguments: Json, call_id: str = "") -> None:
        """The model called a tool."""
        self.answered()
        self.text = ""  # what was said before a tool call is not the final message
        self.tool_calls += 1
        description = describe(tool, arguments)
        self._recent_calls.append((call_id[:_LONGEST_CALL_ID], description))
        self.show(description)

    def refused(self, call_id: str) -> None:
        """The CLI did not allow the tool call with this id."""
        descriptions = dict(self._recent_calls)
        self.deny(descriptions.get(call_id[:_LONGEST_CALL_ID], "a tool call"))

    def retries(self, fault: AgentFault) -> None:
        """The CLI met an error and tries again. If the error is of no known kind, that makes it an outage."""
        if fault.kind == "other":
            fault = replace(fault, kind="outage")
        self.retrying = fault
        self.show(f"Retrying: {fault.message}")


def _fault_in_plain_text(done: Finished) -> AgentFault:
    """The error of a CLI that failed without an event to say why.

    That is in its last words, unless it refused a flag: its whole help may follow that.
    """
    lines = [line for line in done.output[-30_000:].split("\n") if not line.startswith("{")]
    for fault in map(classify, lines):
        if fault.kind == "refusal":
            return fault
    return classify(last_words("\n".join(lines)) or f"exit code {done.code}")
