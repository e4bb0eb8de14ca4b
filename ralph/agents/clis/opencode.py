"""OpenCode."""

import re
import time

from ralph.agents.errors import AgentFault, classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import Tokens, describe

_REFUSALS = ("rejected permission", "specified a rule")
_SECONDS = re.compile("[0-9]{1,7}")


class OpenCodeStream(JsonStream):
    def take(self, kind: str, event: Json) -> None:
        part = event.at("part")
        if kind == "text":
            self.said(part.text("text"))
        elif kind == "tool_use":
            self._take_tool_call(part)
        elif kind == "step_finish":
            self._take_usage(part)
        elif kind == "error":
            self.fault = _fault_in(event.at("error"))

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


def _fault_in(error: Json) -> AgentFault:
    data = error.at("data")
    code = f"{error.text('name')} {data.text('responseBody')}"
    retry_after = data.text("responseHeaders.retry-after")
    until = time.time() + int(retry_after) if _SECONDS.fullmatch(retry_after) else None
    return classify(data.text("message") or code, data.number("statusCode"), code, until)


PRESET = Preset(
    program="opencode",
    flags="run --format json --title ralph",
    model="-m {}",
    bypass="--auto",
    read_only="",
    read_only_env={"OPENCODE_PERMISSION": '{"edit":"deny","bash":"deny","external_directory":"allow"}'},
    parser=OpenCodeStream,
    reports_dollars=True,
    install="npm install -g opencode-ai",
    login="Run `opencode auth login`",
    state=(".local/share/opencode", ".local/state/opencode", ".cache/opencode", ".config/opencode"),
)
