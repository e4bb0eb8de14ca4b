"""What a judge says of an attempt, and what an agent's work cost."""

from typing import Literal, TypeVar

from ralph.model import Model

Stage = Literal["agent", "guard", "setup", "check", "cross-run", "browser", "verifier", "review", "person"]
Evidence = Literal["checked", "proven", "tested", "reviewed"]
Number = TypeVar("Number", int, float)


class Ruling(Model):
    """The reviewer's word on one acceptance criterion. `index` counts from 1."""

    index: int
    met: bool
    reason: str = ""


class Verdict(Model):
    """One judge's answer. When it fails, `summary` and `detail` become the next agent's feedback."""

    name: str
    ok: bool
    summary: str = ""
    detail: str = ""
    stage: Stage = "verifier"
    command: str | None = None
    seconds: float | None = None
    failures: list[str] = []
    """What failed, in words that stay the same from run to run: test names, diagnostics, page errors."""
    warnings: list[str] = []
    files: list[str] = []
    """Logs, screenshots and traces, by name within the attempt's log folder."""
    rulings: list[Ruling] = []


class Usage(Model):
    """Tokens and dollars. What is unknown is None, never 0. Input includes cached tokens."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int | None:
        return _sum(self.input_tokens, self.output_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=_sum(self.input_tokens, other.input_tokens),
            output_tokens=_sum(self.output_tokens, other.output_tokens),
            cost_usd=_sum(self.cost_usd, other.cost_usd),
        )


def _sum(a: Number | None, b: Number | None) -> Number | None:
    return a if b is None else b if a is None else round(a + b, 9)
