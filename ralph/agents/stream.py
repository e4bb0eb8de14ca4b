"""What can be learnt from an agent's output while it runs. `Stream` itself reads a custom command's."""

from collections.abc import Callable
from dataclasses import dataclass

from ralph.agents.errors import AgentFault
from ralph.agents.loose_json import Json
from ralph.agents.protocol import find_reply, without_echo
from ralph.model.config import Prices
from ralph.model.text import one_line
from ralph.model.verdict import Usage
from ralph.system.process import Finished

# The exit codes by which a custom command, or the shell that starts it, says that no model was reached.
_TRY_LATER = 75
_CANNOT_START = (126, 127)
_MOST_DENIED = 50
# The arguments that say what a tool call is about, the most telling first.
_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")


@dataclass(frozen=True)
class Tokens:
    """`input` includes `cached`."""

    input: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.cached + other.cached, self.output + other.output)

    def cost(self, prices: Prices) -> float:
        """In dollars."""
        cached = min(self.cached, self.input)
        uncached = self.input - cached
        cached_price = prices.input if prices.cached_input is None else prices.cached_input
        millionths = uncached * prices.input + cached * cached_price + self.output * prices.output
        return round(millionths / 1e6, 9)


class Stream:
    def __init__(self, show: Callable[[str], None] = lambda _: None, session: str = "") -> None:
        self.show = show
        """Passes a readable line on to the views."""
        self.text = ""
        """The final message, as far as it is known."""
        self.session = session
        """The conversation's id, then any words that the parser wants back when it is resumed."""
        self.denied: list[str] = []
        """The tool calls that the CLI did not allow."""
        self.tokens: Tokens | None = None
        self.cost: float | None = None
        self.context = 0
        """The size of the model's latest request, in tokens."""
        self.tool_calls = 0
        self.worked = False
        """Whether a model has answered at all, and so whether anything was spent."""
        self.fault: AgentFault | None = None
        """The error that ended the CLI's work."""
        self.retrying: AgentFault | None = None
        """The error that the CLI is still trying to get past."""

    def feed(self, line: str) -> None:
        """Take in one line of stdout."""
        self.show(line)

    def feed_stderr(self, line: str) -> None:
        """Take in one line of stderr."""

    def exit_by(self) -> float | None:
        """If it has nothing more to do, the `time.monotonic()` by which it should have exited."""
        return None

    def without_log(self, output: str) -> str:
        """The output less the lines of a log that ralph has asked for."""
        return output

    def close(self, done: Finished, prompt: str) -> None:
        """Take in how the process ended."""
        self.text = without_echo(done.stdout, prompt)
        usage = Json(find_reply(self.text, prompt)).at("usage")
        self.cost = usage.number("costUsd")
        if usage.number("inputTokens") is not None and usage.number("outputTokens") is not None:
            self.tokens = Tokens(usage.count("inputTokens"), 0, usage.count("outputTokens"))
        words = last_words(done.stderr or self.text) or f"exit code {done.code}"
        if done.ending == "exit" and done.code == _TRY_LATER:
            self.fault = AgentFault("outage", words)
        elif done.ending == "exit" and done.code in _CANNOT_START:
            self.fault = AgentFault("refusal", words)
        self.worked = self.fault is None

    def usage(self, prices: Prices | None = None) -> Usage:
        if self.tokens is None:
            return Usage(cost_usd=self.cost)
        cost = self.cost
        if cost is None and prices:
            cost = self.tokens.cost(prices)
        return Usage(input_tokens=self.tokens.input, output_tokens=self.tokens.output, cost_usd=cost)

    def spend(self, tokens: Tokens) -> None:
        self.tokens = (self.tokens or Tokens()) + tokens

    def add_cost(self, dollars: float) -> None:
        self.cost = round((self.cost or 0) + dollars, 9)

    def deny(self, call: str) -> None:
        if call not in self.denied and len(self.denied) < _MOST_DENIED:
            self.denied.append(call)


def describe(tool: str, arguments: Json) -> str:
    """A tool call in a few words. A shell command stands for itself."""
    key = next((key for key in _SUBJECTS if arguments.text(key)), "")
    subject = arguments.text(key)[:1000]
    if key == "command" and " " in subject:
        return one_line(subject)
    return one_line(f"{tool[:100]} {subject}")


def last_words(output: str) -> str:
    """The end of a failed program's output, less warnings and stack frames."""
    lines = [line.strip() for line in output[-4000:].splitlines()]
    kept = [line for line in lines if line and not line.lower().startswith(("warning", "at "))]
    return one_line(" ".join(kept[-8:]), 600)
