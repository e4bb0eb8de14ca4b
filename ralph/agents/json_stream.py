"""One small parser for each CLI's stream of JSON lines."""

import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from ralph.agents.errors import Fault, classify
from ralph.agents.protocol import without_echo
from ralph.agents.stream import Json, Stream, Tokens, describe, last_words
from ralph.system.process import Finished

_LONGEST_MESSAGE = 2 << 20


class JsonStream(Stream):
    def __init__(self, show: Callable[[str], None] = lambda _: None, session: str = "") -> None:
        super().__init__(show, session)
        self._calls: deque[tuple[str, str]] = deque(maxlen=100)

    def feed(self, line: str) -> None:
        if line.lstrip().startswith("{"):
            event = Json.parse(line)
            self.take(event.text("type"), event)

    def take(self, kind: str, event: Json) -> None:
        raise NotImplementedError

    def take_usage_file(self, usage: Json) -> None:
        """For a CLI that reports its usage apart from its stream."""

    def close(self, done: Finished, prompt: str) -> None:
        self.text = without_echo(self.text, prompt)
        if done.ending != "exit":
            if not self.fault or self.fault.kind == "other":  # such as its remark on being ended
                self.fault = self.retrying
        elif done.code > 0 and not (self.fault or self.worked):
            prose = "\n".join(line for line in done.output[-8000:].split("\n") if not line.startswith("{"))
            self.fault = self.retrying or classify(last_words(prose) or f"exit code {done.code}")
        if self.fault and self.fault.kind == "other" and not self.worked:
            self.fault = replace(self.fault, kind="refusal")

    def answered(self) -> None:
        """The model is answering, so whatever went wrong before is over."""
        self.worked, self.fault, self.retrying = True, None, None

    def said(self, text: str) -> None:
        self.answered()
        if text.strip():
            self.text = text
            self.show(text)

    def called(self, tool: str, arguments: Json, call_id: str = "") -> None:
        self.answered()
        self.text = ""  # what was said before a tool call is not the final message
        self.tools += 1
        self._calls.append((call_id[:200], describe(tool, arguments)))
        self.show(self._calls[-1][1])

    def refused(self, call_id: str) -> None:
        self.deny(dict(self._calls).get(call_id[:200], "a tool call"))

    def retries(self, fault: Fault) -> None:
        self.retrying = fault if fault.kind != "other" else replace(fault, kind="outage")
        self.show(f"Retrying: {fault.message}")


class Claude(JsonStream):
    """Amp's stream has the same form."""

    _counted = ""
    _error = ""
    _reset: float | None = None
    _settled = Tokens()

    def take(self, kind: str, event: Json) -> None:
        self.session = event.text("session_id") or self.session
        if kind == "assistant" and event.text("error"):
            self._error = event.text("error")  # the CLI's own words, dressed as the model's
        elif kind == "assistant":
            self._message(event.at("message"), main=not event.text("parent_tool_use_id"))
        elif kind == "rate_limit_event":
            rejected = event.text("rate_limit_info.status") == "rejected"
            self._reset = event.number("rate_limit_info.resetsAt") if rejected else None
        elif kind == "system" and event.text("subtype") == "api_retry":
            self._retry(event)
        elif kind == "system" and event.text("subtype") == "permission_denied":
            self.refused(event.text("tool_use_id"))
        elif kind == "result":
            self._settle(event)
            self._result(event)

    def _message(self, message: Json, main: bool) -> None:
        self._error = ""
        for block in message.each("content"):
            if block.text("type") == "tool_use":
                self.called(block.text("name"), block.at("input"), block.text("id"))
            else:
                self.said(block.text("text") if main else "")
        cached = message.count("usage.cache_read_input_tokens")
        size = cached + message.count("usage.input_tokens", "usage.cache_creation_input_tokens")
        # Each block of a message comes as an event of its own, with the same usage.
        if size and (not self._counted or message.text("id") != self._counted):
            self._counted = message.text("id")
            self.spend(Tokens(size, cached, message.count("usage.output_tokens")))
        if main:
            self.context = size

    def _retry(self, event: Json) -> None:
        status = event.count("error_status")
        self.retries(classify(f"{event.text('error')} ({f'HTTP {status}' if status else 'no connection'})"))
        # The first retry may be made with a refreshed token. Later ones cannot help.
        if self.retrying and self.retrying.kind in ("login", "credit") and event.count("attempt") != 1:
            self.fault = self.retrying

    def _settle(self, result: Json) -> None:
        """Take the CLI's own count. Its totals include what a resumed session spent before."""
        if isinstance(result.at("model_usage_since_last_result").value, dict):
            models = result.each("model_usage_since_last_result")
            self.cost = round((self.cost or 0) + sum(model.number("costUSD") or 0 for model in models), 9)
        else:
            models = result.each("modelUsage")
            self._settled, self.cost = Tokens(), result.number("total_cost_usd")
        for model in models:
            cached = model.count("cacheReadInputTokens")
            size = cached + model.count("inputTokens", "cacheCreationInputTokens")
            self.tokens = self._settled = self._settled + Tokens(size, cached, model.count("outputTokens"))

    def _result(self, event: Json) -> None:
        for denial in event.each("permission_denials"):
            self.deny(describe(denial.text("tool_name"), denial.at("tool_input")))
        if event.at("is_error").value is not True:
            self.answered()
            self.text = event.text("result") or self.text
            return
        errors = [error.value for error in event.each("errors") if isinstance(error.value, str)]
        message = event.text("result") or event.text("error") or " ".join(errors) or event.text("subtype")
        if event.text("subtype") == "error_max_budget_usd":
            self.fault = Fault("budget", message)
        elif message == self.text and not (self._error or event.number("api_error_status")):
            self.fault = Fault("other", message)  # the model's words, which prove nothing
        else:
            code = f"{self._error} {event.text('terminal_reason')}"
            self.fault = classify(message, event.number("api_error_status"), code, self._reset)


class Codex(JsonStream):
    def take(self, kind: str, event: Json) -> None:
        item = event.at("item")
        match kind, item.text("type"):
            case "thread.started", _:
                if not self.session.startswith(thread := event.text("thread_id")):
                    self.session = thread
            case "item.completed", "agent_message":
                self.said(item.text("text"))
            case "item.completed", "reasoning":
                self.answered()
            case "item.started", "command_execution" | "mcp_tool_call" | "web_search" as tool:
                self.called(item.text("tool") or tool.replace("command_execution", "run"), item)
            case "item.completed", "file_change":
                for change in item.each("changes"):
                    self.called(change.text("kind"), change)
            case "item.completed", "command_execution" if item.text("status") == "declined":
                self.deny(describe("run", item))
            case "error", _:  # also seen in runs that succeed
                self.retries(classify(event.text("message")))
            case "turn.failed", _:
                self.fault = classify(event.text("error.message"))
            case "turn.completed", _:
                self.answered()
                self._settle(event.at("usage"))

    def _settle(self, usage: Json) -> None:
        """The counts are the whole thread's, so the session carries them on, to be taken off the next."""
        totals = [usage.count(f"{kind}_tokens") for kind in ("input", "cached_input", "output")]
        if not totals[0]:
            return
        thread, _, counts = self.session.partition(" ")
        earlier = [int(count) for count in counts.split() if count.isdecimal()]
        if len(earlier) != len(totals) or earlier[0] >= totals[0]:
            earlier = [0, 0, 0]
        self.spend(Tokens(*(max(0, now - before) for now, before in zip(totals, earlier, strict=True))))
        self.session = thread and " ".join([thread, *map(str, totals)])


class Gemini(JsonStream):
    # It exits with the HTTP status, which is cut to a byte.
    _STATUSES = {status % 256: status for status in (401, 402, 403, 429, 500, 502, 503, 504, 529)}

    def take(self, kind: str, event: Json) -> None:
        if kind == "message" and event.text("role") == "assistant":
            self.answered()
            self.text = (self.text + event.text("content"))[-_LONGEST_MESSAGE:]
        elif kind == "tool_use":
            self.show(self.text)
            self.called(event.text("tool_name"), event.at("parameters"), event.text("tool_id"))
        elif kind == "tool_result" and event.text("error.type") in (
            "tool_not_registered",
            "policy_violation",
        ):
            self.refused(event.text("tool_id"))
        elif kind == "result":
            self.show(self.text)
            if size := event.count("stats.input_tokens"):
                self.tokens = Tokens(size, event.count("stats.cached"), event.count("stats.output_tokens"))
            if event.text("status") == "error":
                self.fault = classify(event.text("error.message"))

    def close(self, done: Finished, prompt: str) -> None:
        if self.fault:
            self.fault = classify(self.fault.message, self._STATUSES.get(done.code))
        since_last_event = done.output.rpartition('{"type"')[2]
        if retries := re.findall(r"^Attempt \d+ failed.*", since_last_event, re.M):  # on stderr
            self.retries(classify(retries[-1]))
        super().close(done, prompt)


class OpenCode(JsonStream):
    def take(self, kind: str, event: Json) -> None:
        part = event.at("part")
        if kind == "text":
            self.said(part.text("text"))
        elif kind == "tool_use":
            arguments = part.at("state.input")
            self.called(part.text("tool"), arguments)
            if part.text("tool") == "invalid":
                self.deny(describe(arguments.text("tool"), arguments))
            elif re.search("rejected permission|specified a rule", part.text("state.error")):
                self.deny(describe(part.text("tool"), arguments))
        elif kind == "step_finish":
            self._step(part)
        elif kind == "error":
            error = event.at("error.data")
            code = f"{event.text('error.name')} {error.text('responseBody')}"
            after = error.text("responseHeaders.retry-after")
            until = time.time() + int(after) if re.fullmatch("[0-9]{1,7}", after) else None
            self.fault = classify(error.text("message") or code, error.number("statusCode"), code, until)

    def _step(self, step: Json) -> None:
        cached = step.count("tokens.cache.read")
        self.context = cached + step.count("tokens.input", "tokens.cache.write")
        if self.context:
            self.spend(Tokens(self.context, cached, step.count("tokens.output", "tokens.reasoning")))
        if cost := step.number("cost"):  # it says 0 for a model whose price it does not know
            self.cost = round((self.cost or 0) + cost, 9)


class Copilot(JsonStream):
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
            self.fault = Fault("credit", data.text("message"))
        elif kind == "session.error":
            self.fault = classify(data.text("message"), data.number("statusCode"), data.text("errorType"))

    def take_usage_file(self, usage: Json) -> None:
        for model in usage.each("modelMetrics"):
            cached = model.count("usage.cacheReadTokens")
            self.spend(Tokens(model.count("usage.inputTokens"), cached, model.count("usage.outputTokens")))


class Cursor(Claude):
    """Like Claude's, but for tool calls; and errors are only ever text on stderr."""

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
        if done.ending == "exit" and done.code > 0 and done.stderr.strip():
            self.fault = self.fault or classify(last_words(done.stderr))
        super().close(done, prompt)
