"""What a judge says of an attempt, and what an agent's work cost."""

from typing import Literal, TypeVar

from ralph.model.base import Model
from ralph.model.walkthrough import Walkthrough

Stage = Literal["agent", "guard", "setup", "check", "cross-run", "browser", "verifier", "review", "person"]
Evidence = Literal["checked", "proven", "tested", "reviewed"]
UNVERIFIED = "not verified by ralph"
"""What is said of a passed story that has no evidence."""
Kind = Literal[
    "blocked",  # the agent said that it cannot go on
    "overflow",  # the agent ran out of context
    "timeout",
    "crash",
    "hidden-work",  # the commit would lack some of the work
    "tolerated",  # a check fails, but only as it did before
    "no-review",  # a review was needed, and there is none that counts
    "unverifiable",  # no check, step or reviewer could say anything of the story
    "until",  # a loop's --until
    "judge",  # a loop's --judge
]
"""The verdicts that the runner or the views treat in a way of their own. A `name` is only for people."""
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
    walkthroughs: list[Walkthrough] = []
    """The browser steps that it rests on. Their screenshots are among the `files`."""
    rulings: list[Ruling] = []
    kind: Kind | None = None
    earlier_story: str | None = None
    """If this is the check of a story that has passed already: that story's id."""

    @property
    def other_screenshots(self) -> list[str]:
        """Those that belong to no walkthrough, such as a test's own."""
        of_steps = {name for walkthrough in self.walkthroughs for name in walkthrough.files}
        return [name for name in self.files if name.endswith(".png") and name not in of_steps]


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
    """The sum of what is known."""
    if a is None:
        return b
    if b is None:
        return a
    return round(a + b, 9)
