"""OpenAI's Codex CLI."""

from collections.abc import Mapping
from pathlib import Path

from ralph.agents.errors import classify
from ralph.agents.json_stream import JsonStream
from ralph.agents.loose_json import Json
from ralph.agents.preset import Preset
from ralph.agents.stream import Tokens, describe
from ralph.system import files


class CodexStream(JsonStream):
    """Codex counts the tokens of a whole thread, so `session` is "THREAD INPUT CACHED OUTPUT".

    When the thread is resumed, those earlier counts are taken off the new ones.
    """

    def take(self, kind: str, event: Json) -> None:
        item = event.at("item")
        match kind, item.text("type"):
            case "thread.started", _:
                thread = event.text("thread_id")
                if not self.session.startswith(thread):
                    self.session = thread
            case "turn.started", _:
                self.goes_on()
            case "item.completed", "agent_message":
                self.said(item.text("text"))
            case "item.completed", "reasoning":
                self.answered()
            case "item.started", "command_execution":
                self.called(item.text("tool") or "run", item)
            case "item.started", "mcp_tool_call" | "web_search" as tool:
                self.called(item.text("tool") or tool, item)
            case "item.completed", "file_change":
                for change in item.each("changes"):
                    self.called(change.text("kind"), change)
            case "item.completed", "command_execution" if item.text("status") == "declined":
                self.deny(describe("run", item))
            case "error", _:  # also seen in runs that succeed
                self.retries(classify(event.text("message")))
            case "turn.failed", _:
                self.fault = classify(event.text("error.message"))
                self.finish()
            case "turn.completed", _:
                self.answered()
                self._take_totals(event.at("usage"))
                self.finish()

    def _take_totals(self, usage: Json) -> None:
        total = Tokens(
            usage.count("input_tokens"), usage.count("cached_input_tokens"), usage.count("output_tokens")
        )
        if not total.input:
            return
        thread, _, counts = self.session.partition(" ")
        earlier = _tokens_in(counts)
        if earlier.input >= total.input:  # the count has begun again
            earlier = Tokens()
        self.spend(
            Tokens(
                input=total.input - earlier.input,
                cached=max(0, total.cached - earlier.cached),
                output=max(0, total.output - earlier.output),
            )
        )
        self.session = f"{thread} {total.input} {total.cached} {total.output}" if thread else ""


def _tokens_in(counts: str) -> Tokens:
    numbers = [int(word) for word in counts.split() if word.isdecimal()]
    return Tokens(*numbers) if len(numbers) == 3 else Tokens()


def _has_key_or_provider(env: Mapping[str, str]) -> bool:
    """`codex login status` overlooks a key in the environment, and providers other than OpenAI."""
    if "CODEX_API_KEY" in env:
        return True
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME", "/")) / ".codex")
    config = files.read(home / "config.toml") or b""
    return b"model_provider" in config


PRESET = Preset(
    program="codex",
    flags="""exec --json --skip-git-repo-check -c 'approval_policy="never"'""",
    last_flags="-",
    model="-m {}",
    working="--sandbox workspace-write",
    bypass="--dangerously-bypass-approvals-and-sandbox",
    other_bypasses=("--yolo", "--sandbox danger-full-access", "-s danger-full-access"),
    read_only="--sandbox read-only",
    no_session="--ephemeral",
    resume="resume {}",
    parser=CodexStream,
    install="npm install -g @openai/codex",
    login="Run `codex login`, or set CODEX_API_KEY",
    login_status="login status",
    needs_no_login=_has_key_or_provider,
    state=(".codex",),
    state_variable="CODEX_HOME",
)
