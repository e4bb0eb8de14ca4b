"""Cursor's CLI."""

from dataclasses import replace
from pathlib import Path

from ralph.agents.clis.claude import ClaudeStream
from ralph.agents.errors import AgentFault, classify
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import Tokens, describe, last_words
from ralph.model.text import plain, size
from ralph.system.process import Finished

_LONGEST_ARGUMENT = 100_000  # Linux allows 128 KB
# Its usage limits run by the month, whether or not the message says so.
_PAST_THE_PLAN = ("usage limit", "out of usage", "spendlimithit: true")


class CursorStream(ClaudeStream):
    """The same form as Claude Code's, except that tool calls differ and errors are only text on stderr."""

    def take(self, kind: str, event: Json) -> None:
        if kind == "tool_call":
            self._take_tool_call(event)
        else:
            super().take(kind, event)

    def _take_totals(self, result: Json) -> None:
        """Each result counts its own turn. Its `inputTokens` leave out those of the cache."""
        usage = result.at("usage")
        if usage.number("inputTokens") is not None and usage.number("outputTokens") is not None:
            input_tokens = usage.count("inputTokens", "cacheReadTokens", "cacheWriteTokens")
            self.spend(Tokens(input_tokens, usage.count("cacheReadTokens"), usage.count("outputTokens")))

    def _take_tool_call(self, event: Json) -> None:
        for call in event.each("tool_call"):
            if event.text("subtype") == "started":
                self.called("use", call.at("args"))
            elif call.at("result.rejected").value is not None:
                self.deny(describe("use", call.at("args")))

    def close(self, done: Finished, prompt: str) -> None:
        failed = done.ending == "exit" and done.code > 0
        if failed and done.stderr.strip() and not self.fault:
            self.fault = classify(last_words(done.stderr))
        super().close(done, prompt)
        if self.fault and _is_past_the_plan(self.fault, done.stderr):
            self.fault = replace(self.fault, kind="cap")


def _is_past_the_plan(fault: AgentFault, stderr: str) -> bool:
    text = f"{fault.message} {stderr[-4000:]}".lower()
    return fault.until is None and any(words in text for words in _PAST_THE_PLAN)


def _hand_over(prompt: str, _: Path) -> tuple[list[str], str]:
    """Its manual gives the prompt as an argument. One that cannot be an argument goes to stdin."""
    if size(prompt) < _LONGEST_ARGUMENT and plain(prompt) == prompt:
        return [prompt], ""
    return [], prompt


PRESET = Preset(
    program="cursor-agent",
    other_program="agent",
    flags="-p --trust --output-format stream-json",
    hand_over=_hand_over,
    working="--force",
    bypass="--force",
    other_bypasses=("--yolo", "--sandbox disabled"),
    read_only="--mode ask",
    parser=CursorStream,
    install="curl https://cursor.com/install -fsS | bash",
    login="Run `cursor-agent login`, or set CURSOR_API_KEY",
    state=(".cursor", ".config/cursor", ".local/share/cursor-agent"),
)
