"""GitHub's Copilot CLI."""

from ralph.agents.errors import AgentFault, classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import Tokens


class CopilotStream(JsonStream):
    def take(self, kind: str, event: Json) -> None:
        data = event.at("data")
        if kind == "assistant.message":
            self.said(data.text("content"))
        elif kind == "tool.execution_start":
            self.called(data.text("toolName"), data.at("arguments"), data.text("toolCallId"))
        elif kind == "tool.execution_complete":
            self.context = data.count("toolTelemetry.metrics.context_current_tokens")
            if data.text("error.code") == "denied":
                self.refused(data.text("toolCallId"))
        elif kind == "model.call_failure":
            self.retries(classify(data.text("errorMessage"), data.number("statusCode")))
        elif kind == "session.error" and data.text("errorType") == "quota":
            self.fault = AgentFault("credit", data.text("message"))
        elif kind == "session.error":
            self.fault = classify(data.text("message"), data.number("statusCode"), data.text("errorType"))
        elif kind == "assistant.turn_start":
            self.goes_on()
        elif kind == "result":
            self.finish()

    def take_usage_file(self, usage: Json) -> None:
        for model in usage.each("modelMetrics"):
            cached = model.count("usage.cacheReadTokens")
            self.spend(Tokens(model.count("usage.inputTokens"), cached, model.count("usage.outputTokens")))


PRESET = Preset(
    program="copilot",
    flags="--output-format json --no-ask-user --no-auto-update",
    working="--allow-tool=write --allow-tool=shell",
    bypass="--allow-all",
    other_bypasses=("--yolo", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls"),
    bypass_variables=("COPILOT_ALLOW_ALL",),
    read_only="--deny-tool=write --deny-tool=shell",
    read_folder="--add-dir {}",
    parser=CopilotStream,
    usage_file="--usage-output-file {}",
    install="npm install -g @github/copilot",
    login="Run `copilot login`, or set COPILOT_GITHUB_TOKEN",
    state=(".copilot", ".cache/copilot"),
    state_variable="COPILOT_HOME",
)
