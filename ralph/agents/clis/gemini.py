"""Google's Gemini CLI."""

import json
import re
from pathlib import Path

from ralph.agents.errors import classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset, data_file
from ralph.agents.stream import Tokens
from ralph.system import files
from ralph.system.process import Finished

_LONGEST_MESSAGE = 2 << 20
_REFUSALS = ("tool_not_registered", "policy_violation")
# It exits with the HTTP status, which the system cuts to one byte.
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (401, 402, 403, 429, 500, 502, 503, 504, 529)}
_RETRY_LINE = re.compile(r"^Attempt \d+ failed.*", re.MULTILINE)


class GeminiStream(JsonStream):
    """A message arrives in pieces, so it is shown once the next tool call or the result has ended it."""

    def take(self, kind: str, event: Json) -> None:
        if kind == "message" and event.text("role") == "assistant":
            self.answered()
            self.text = (self.text + event.text("content"))[-_LONGEST_MESSAGE:]
        elif kind == "tool_use":
            self.show(self.text)
            self.called(event.text("tool_name"), event.at("parameters"), event.text("tool_id"))
        elif kind == "tool_result" and event.text("error.type") in _REFUSALS:
            self.refused(event.text("tool_id"))
        elif kind == "result":
            self.show(self.text)
            stats = event.at("stats")
            if input_tokens := stats.count("input_tokens"):
                self.tokens = Tokens(input_tokens, stats.count("cached"), stats.count("output_tokens"))
            if event.text("status") == "error":
                self.fault = classify(event.text("error.message"))
            self.finish()

    def close(self, done: Finished, prompt: str) -> None:
        if self.fault:
            self.fault = classify(self.fault.message, _STATUS_BY_EXIT_CODE.get(done.code))
        # Its retries are no events: it writes of them to stderr.
        since_last_event = done.output.rpartition('{"type"')[2]
        if retries := _RETRY_LINE.findall(since_last_event):
            self.retries(classify(retries[-1]))
        super().close(done, prompt)


def _hand_over(prompt: str, scratch: Path) -> tuple[list[str], str]:
    """Gemini takes each "@" in its input for the name of a file or an agent, and rewrites the text around it.

    It has no escape for that, but it leaves the messages of an imported session as they are.
    """
    if "@" not in prompt:
        return [], prompt
    # It drops an imported message that begins like one of its commands.
    message = {"id": "task", "type": "user", "content": [{"text": f"Your task:\n\n{prompt}"}]}
    session = scratch / "session.json"
    files.write(
        session, json.dumps({"sessionId": "ralph", "projectHash": "ralph", "messages": [message]}).encode()
    )
    return ["--session-file", str(session)], "\n\nDo the task above."


PRESET = Preset(
    program="gemini",
    flags="--output-format stream-json --skip-trust",
    hand_over=_hand_over,
    model="-m {}",
    working="--approval-mode auto_edit --allowed-tools run_shell_command",
    bypass="--approval-mode yolo",
    other_bypasses=("--yolo", "-y"),
    read_only=f"--policy {data_file('gemini-read-only.toml')}",
    read_folder="--include-directories {}",
    needs_copies=True,
    parser=GeminiStream,
    install="npm install -g @google/gemini-cli",
    login="Run `gemini` and sign in, or set GEMINI_API_KEY",
    state=(".gemini",),
    state_variable="GEMINI_CLI_HOME",
)
