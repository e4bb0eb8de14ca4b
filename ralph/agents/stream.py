"""What can be learnt from an agent's output while it runs. `Stream` itself reads a custom command's."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ralph.agents.errors import Fault
from ralph.agents.protocol import find_reply, without_echo
from ralph.model.config import Prices
from ralph.model.text import one_line
from ralph.model.verdict import Usage
from ralph.system.process import Finished

TRY_LATER = 75
_CANNOT_START = (126, 127)
_MOST_DENIED = 50
_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")


@dataclass(frozen=True)
class Json:
    """Parsed JSON of any shape. What is missing, or of the wrong type, reads as empty."""

    value: Any = None

    @staticmethod
    def parse(text: str) -> "Json":
        try:
            return Json(json.loads(text))
        except (ValueError, RecursionError):
            return Json()

    def at(self, path: str) -> "Json":
        value = self.value
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return Json(value)

    def text(self, path: str) -> str:
        value = self.at(path).value
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    def number(self, path: str) -> float | None:
        """An amount: never negative, NaN or absurd."""
        value = self.at(path).value
        return value if type(value) in (int, float) and 0 <= value < 1e15 else None

    def count(self, *paths: str) -> int:
        return int(sum(self.number(path) or 0 for path in paths))

    def each(self, path: str) -> list["Json"]:
        value = self.at(path).value
        members = list(value.values()) if isinstance(value, dict) else value
        return [Json(member) for member in members] if isinstance(members, list) else []


@dataclass(frozen=True)
class Tokens:
    """`input` includes `cached`."""

    input: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.cached + other.cached, self.output + other.output)

    def cost(self, prices: Prices) -> float:
        cached = min(self.cached, self.input)
        cached_price = prices.input if prices.cached_input is None else prices.cached_input
        millionths = (
            (self.input - cached) * prices.input + cached * cached_price + self.output * prices.output
        )
        return round(millionths / 1e6, 9)


class Stream:
    def __init__(self, show: Callable[[str], None] = lambda _: None, session: str = "") -> None:
        self.show = show
        self.text = ""
        self.session = session
        """The conversation's id, then any words that the parser wants back when it is resumed."""
        self.denied: list[str] = []
        self.tokens: Tokens | None = None
        self.cost: float | None = None
        self.context = 0
        """The size of the model's latest request, in tokens."""
        self.tools = 0
        """How many tools the model has called."""
        self.worked = False
        """Whether a model has answered at all, and so whether anything was spent."""
        self.fault: Fault | None = None
        """The error that ended the CLI's work."""
        self.retrying: Fault | None = None
        """The error that the CLI is still trying to get past."""

    def feed(self, line: str) -> None:
        self.show(line)

    def close(self, done: Finished, prompt: str) -> None:
        """Take in how the process ended."""
        self.text = without_echo(done.stdout, prompt)
        usage = Json(find_reply(self.text, prompt)).at("usage")
        self.cost = usage.number("costUsd")
        if usage.number("inputTokens") is not None and usage.number("outputTokens") is not None:
            self.tokens = Tokens(usage.count("inputTokens"), 0, usage.count("outputTokens"))
        words = last_words(done.stderr or self.text) or f"exit code {done.code}"
        if done.ending == "exit" and done.code in (TRY_LATER, *_CANNOT_START):
            self.fault = Fault("outage" if done.code == TRY_LATER else "refusal", words)
        self.worked = self.fault is None

    def usage(self, prices: Prices | None = None) -> Usage:
        if self.tokens is None:
            return Usage(cost_usd=self.cost)
        cost = self.tokens.cost(prices) if prices and self.cost is None else self.cost
        return Usage(input_tokens=self.tokens.input, output_tokens=self.tokens.output, cost_usd=cost)

    def spend(self, tokens: Tokens) -> None:
        self.tokens = (self.tokens or Tokens()) + tokens

    def deny(self, call: str) -> None:
        if call not in self.denied and len(self.denied) < _MOST_DENIED:
            self.denied.append(call)


def describe(tool: str, arguments: Json) -> str:
    """A tool call in a few words. A shell command stands for itself."""
    key = next((key for key in _SUBJECTS if arguments.text(key)), "")
    subject = arguments.text(key)[:1000]
    return one_line(subject if key == "command" and " " in subject else f"{tool[:100]} {subject}")


def last_words(output: str) -> str:
    """The end of a failed program's output, less warnings and stack frames."""
    lines = [line.strip() for line in output[-4000:].splitlines()]
    kept = [line for line in lines if line and not line.lower().startswith(("warning", "at "))]
    return one_line(" ".join(kept[-8:]), 600)
