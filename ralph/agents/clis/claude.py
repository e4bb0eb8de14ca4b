"""Claude Code."""

from ralph.agents.errors import AgentFault, classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.protocol import find_reply
from ralph.agents.stream import Tokens, describe

_TIME_FOR_LEFTOVERS = 30


class ClaudeStream(JsonStream):
    _counted_message = ""
    """The id of the last message whose tokens were counted."""
    _error_code = ""
    _limit_resets_at: float | None = None
    _reported = Tokens()
    """The tokens that the CLI itself has added up so far."""
    _tasks: frozenset[str] = frozenset()
    """The ids of the commands and subagents that it waits for."""
    _subagents: frozenset[str] = frozenset()
    _has_replied = False

    def take(self, kind: str, event: Json) -> None:
        self.session = event.text("session_id") or self.session
        if kind == "assistant" and event.text("error"):
            self._error_code = event.text("error")  # the message is the CLI's own, and not the model's
        elif kind == "assistant":
            self._take_message(event.at("message"), from_subagent=bool(event.text("parent_tool_use_id")))
        elif kind == "rate_limit_event":
            self._take_rate_limit(event.at("rate_limit_info"))
        elif kind == "system":
            self._take_notice(event.text("subtype"), event)
        elif kind == "result":
            self._take_totals(event)
            self._take_result(event)
            self._has_replied = find_reply(self.text, "") is not None
            self.finish()

    def time_for_background_work(self) -> float:
        """A command that outlasts the agent's reply is most likely a dev server, which never ends."""
        if self._has_replied and not self._tasks & self._subagents:
            return _TIME_FOR_LEFTOVERS
        return super().time_for_background_work()

    def _take_notice(self, kind: str, event: Json) -> None:
        if kind == "init":  # each turn begins with one
            self.goes_on()
        elif kind == "api_retry":
            self.goes_on()
            self._take_retry(event)
        elif kind == "permission_denied":
            self.refused(event.text("tool_use_id"))
        elif kind == "background_tasks_changed":
            self._tasks = self._subagents = frozenset()
            self._add_tasks(event.each("tasks"))
        elif kind == "task_started":
            self._add_tasks([event])
        elif kind == "task_notification":
            self._tasks -= {event.text("task_id")}
        self.set_busy(bool(self._tasks))

    def _add_tasks(self, tasks: list[Json]) -> None:
        self._tasks |= {task.text("task_id") for task in tasks}
        self._subagents |= {task.text("task_id") for task in tasks if task.text("task_type") != "local_bash"}

    def _take_message(self, message: Json, from_subagent: bool) -> None:
        self._error_code = ""
        for block in message.each("content"):
            if block.text("type") == "tool_use":
                self.called(block.text("name"), block.at("input"), block.text("id"))
            elif from_subagent:
                self.answered()
            else:
                self.said(block.text("text"))

        cached = message.count("usage.cache_read_input_tokens")
        input_tokens = cached + message.count("usage.input_tokens", "usage.cache_creation_input_tokens")
        # Each block of a message comes as an event of its own, with the same usage.
        message_id = message.text("id")
        is_counted = message_id != "" and message_id == self._counted_message
        if input_tokens and not is_counted:
            self._counted_message = message_id
            self.spend(Tokens(input_tokens, cached, message.count("usage.output_tokens")))
        if not from_subagent:
            self.context = input_tokens

    def _take_rate_limit(self, info: Json) -> None:
        self._limit_resets_at = None
        if info.text("status") == "rejected":
            self._limit_resets_at = info.number("resetsAt")

    def _take_retry(self, event: Json) -> None:
        status = event.count("error_status")
        cause = f"HTTP {status}" if status else "no connection"
        fault = classify(f"{event.text('error')} ({cause})")
        self.retries(fault)
        # The first retry may be made with a refreshed token. Later ones cannot help.
        if fault.kind in ("login", "credit") and event.count("attempt") != 1:
            self.fault = self.retrying

    def _take_totals(self, result: Json) -> None:
        """Replace our count by the CLI's own.

        Its totals include what a resumed session spent before, so its figures since the last result are
        preferred where it gives them.
        """
        if isinstance(result.at("model_usage_since_last_result").value, dict):
            models = result.each("model_usage_since_last_result")
            self.add_cost(sum(model.number("costUSD") or 0 for model in models))
        else:
            models = result.each("modelUsage")
            self._reported = Tokens()
            self.cost = result.number("total_cost_usd")
        for model in models:
            cached = model.count("cacheReadInputTokens")
            input_tokens = cached + model.count("inputTokens", "cacheCreationInputTokens")
            self._reported += Tokens(input_tokens, cached, model.count("outputTokens"))
            self.tokens = self._reported

    def _take_result(self, result: Json) -> None:
        for denial in result.each("permission_denials"):
            self.deny(describe(denial.text("tool_name"), denial.at("tool_input")))
        if result.at("is_error").value is True:
            self.fault = self._fault_in(result)
        else:
            self.answered()
            self.text = result.text("result") or self.text

    def _fault_in(self, result: Json) -> AgentFault:
        errors = [error.value for error in result.each("errors") if isinstance(error.value, str)]
        message = result.text("result") or result.text("error") or " ".join(errors) or result.text("subtype")
        status = result.number("api_error_status")
        if result.text("subtype") == "error_max_budget_usd":
            return AgentFault("budget", message)
        if message == self.text and not self._error_code and not status:
            return AgentFault("other", message)  # the model's own words, which prove nothing
        code = f"{self._error_code} {result.text('terminal_reason')}"
        return classify(message, status, code, self._limit_resets_at)


PRESET = Preset(
    program="claude",
    flags="-p --output-format stream-json --verbose",
    working="--permission-mode acceptEdits --allowedTools Bash",
    bypass="--dangerously-skip-permissions",
    other_bypasses=("--allow-dangerously-skip-permissions", "--permission-mode bypassPermissions"),
    read_only="--permission-mode dontAsk --tools Read,Grep,Glob",
    read_folder="--add-dir {}",
    no_session="--no-session-persistence",
    resume="--resume {}",
    parser=ClaudeStream,
    reports_dollars=True,
    reports_on_sigint=True,
    budget="--max-budget-usd {}",
    install="npm install -g @anthropic-ai/claude-code",
    login="Run `claude auth login`, or set ANTHROPIC_API_KEY",
    login_status="auth status",
    logged_out=("not logged in", '"loggedIn": false'),
    state=(".claude", ".claude.json", ".cache/claude-cli-nodejs", ".local/state/claude"),
    state_variable="CLAUDE_CONFIG_DIR",
)
