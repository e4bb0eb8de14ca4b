"""Cursor's CLI."""

from ralph.agents.clis.claude import ClaudeStream
from ralph.agents.errors import classify
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import describe, last_words
from ralph.system.process import Finished


class CursorStream(ClaudeStream):
    """The same form as Claude Code's, except that tool calls differ and errors are only text on stderr."""

    def take(self, kind: str, event: Json) -> None:
        if kind != "tool_call":
            super().take(kind, event)
            return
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


PRESET = Preset(
    program="cursor-agent",
    other_program="agent",
    flags="-p --trust --output-format stream-json",
    prompt_as_argument=True,
    working="--force",
    bypass="--force",
    read_only="--mode ask",
    parser=CursorStream,
    reports_tokens=False,
    install="curl https://cursor.com/install -fsS | bash",
    login="Run `cursor-agent login`, or set CURSOR_API_KEY",
    state=(".cursor", ".config/cursor", ".local/share/cursor-agent"),
)
