"""OpenCode."""

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path

from ralph.agents.errors import AgentFault, classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import Tokens, describe

_REFUSALS = ("rejected permission", "specified a rule")
_SECONDS = re.compile("[0-9]{1,7}")
_LOG_LINE = re.compile(r"^timestamp=\S+ level=.*\n?", re.MULTILINE)
_LOG_FIELD = re.compile(r'(?:^| )([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)')
LONGEST_SLEEP = 90.0
"""The seconds that it may sleep before its next try. A longer wait is ralph's, which can use a fallback."""


class OpenCodeStream(JsonStream):
    """Its events say nothing of retries, which can last for days, nor of its end. Its log tells of both."""

    _asleep_since: float | None = None
    _logged_error = ""

    def take(self, kind: str, event: Json) -> None:
        part = event.at("part")
        if kind == "text":
            self.said(part.text("text"))
        elif kind == "tool_use":
            self._take_tool_call(part)
        elif kind == "step_start":
            self.goes_on()
        elif kind == "step_finish":
            self._take_usage(part)
            if part.text("reason") not in ("tool-calls", "unknown"):
                self.finish()
        elif kind == "error":
            self.fault = _fault_in(event.at("error"), self._logged_error)
            self.set_busy(False)
            self.finish()

    def feed_stderr(self, line: str) -> None:
        if not _LOG_LINE.match(line):
            return
        entry = {name: _unquoted(value) for name, value in _LOG_FIELD.findall(line[:20_000])}
        message, error = entry.get("message"), entry.get("error.error") or entry.get("error", "")
        if entry.get("small") == "true":  # a request on the side, as for a title
            return
        if entry.get("level") == "ERROR" and error:
            self._logged_error = error
        if message == "stream":
            self._asleep_since = self.retrying = None
            self.set_busy(True)
        elif message == "stream error":
            self._take_failed_request(error)
        elif message == "exiting loop":
            self.set_busy(False)

    def exit_by(self) -> float | None:
        if self.retrying and self._asleep_since is not None:
            return self._asleep_since + LONGEST_SLEEP
        return super().exit_by()

    def without_log(self, output: str) -> str:
        return _LOG_LINE.sub("", output)

    def _take_failed_request(self, error: str) -> None:
        if self.fault:  # the event has come first, and says more
            return
        fault = classify(error.removeprefix("AI_APICallError: "))
        self.goes_on()
        self.retries(fault)
        self._asleep_since = time.monotonic()
        is_far_off = fault.until is not None and fault.until > time.time() + LONGEST_SLEEP
        if fault.kind in ("cap", "credit") or is_far_off or "usage limit" in error.lower():
            self.fault = self.retrying

    def _take_tool_call(self, call: Json) -> None:
        tool, arguments = call.text("tool"), call.at("state.input")
        self.called(tool, arguments)
        if tool == "invalid":  # a tool that it was not given, whose name is among the arguments
            self.deny(describe(arguments.text("tool"), arguments))
        elif any(words in call.text("state.error") for words in _REFUSALS):
            self.deny(describe(tool, arguments))

    def _take_usage(self, usage: Json) -> None:
        cached = usage.count("tokens.cache.read")
        self.context = cached + usage.count("tokens.input", "tokens.cache.write")
        if self.context:
            self.spend(Tokens(self.context, cached, usage.count("tokens.output", "tokens.reasoning")))
        if cost := usage.number("cost"):  # it says 0 for a model whose price it does not know
            self.add_cost(cost)


def _unquoted(value: str) -> str:
    text = Json.parse(value).value if value.startswith('"') else value
    return text.encode(errors="replace").decode() if isinstance(text, str) else value


def _fault_in(error: Json, logged: str) -> AgentFault:
    if error.text("name") == "UnknownError" and logged:  # its message only refers to the log
        return classify(logged)
    data = error.at("data")
    code = f"{error.text('name')} {data.text('responseBody')}"
    retry_after = data.text("responseHeaders.retry-after")
    until = time.time() + int(retry_after) if _SECONDS.fullmatch(retry_after) else None
    return classify(data.text("message") or code, data.number("statusCode"), code, until)


def _letting_into(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Adds the folder to the user's own rules. Of those that fit a path, the last one decides."""
    given = Json.parse(env.get("OPENCODE_PERMISSION", "")).value
    rules = given if isinstance(given, dict) else {}
    outside = rules.get("external_directory", {})
    if not isinstance(outside, dict):
        outside = {"*": outside}
    rules["external_directory"] = {**outside, f"{folder}/*": "allow"}
    return {"OPENCODE_PERMISSION": json.dumps(rules)}


PRESET = Preset(
    program="opencode",
    flags="run --format json --title ralph --print-logs --log-level INFO",
    model="-m {}",
    bypass="--auto",
    other_bypasses=("--yolo", "--dangerously-skip-permissions"),
    read_only="",
    read_only_env={"OPENCODE_PERMISSION": '{"edit":"deny","bash":"deny","external_directory":"allow"}'},
    read_folder_env=_letting_into,
    parser=OpenCodeStream,
    reports_dollars=True,
    install="npm install -g opencode-ai",
    login="Run `opencode auth login`",
    state=(".local/share/opencode", ".local/state/opencode", ".cache/opencode", ".config/opencode"),
)
