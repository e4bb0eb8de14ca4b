"""How a run ends: the reasons, their exit codes, and the exception that cancels work in progress."""

from dataclasses import dataclass
from typing import Literal

StopReason = Literal[
    "done", "iterations", "time", "cost", "tokens", "stopped", "refused",
    "blocked", "agent", "checks", "error", "hangup", "interrupted", "terminated",
]  # fmt: skip

EXIT_CODES: dict[StopReason, int] = {
    "done": 0,
    "iterations": 1,
    "time": 1,
    "cost": 1,
    "tokens": 1,
    "stopped": 1,
    "refused": 2,
    "blocked": 3,
    "agent": 3,
    "checks": 3,
    "error": 3,
    "hangup": 129,
    "interrupted": 130,
    "terminated": 143,
}

RUN_AGAIN = "Run the command again to go on."


@dataclass(frozen=True)
class Ending:
    reason: StopReason
    message: str
    """What happened, and what the person has to mend."""
    how_to_resume: str = ""
    """Kept apart from the message, as `ralph evolve` cannot be resumed."""
    brief: str = ""
    """A shorter message, for a view that lists the blocked stories and their reasons anyway."""
    unreported: bool = False
    """A limit was not reached, but cannot be kept: an agent did not say what it spent."""
    commit: str | None = None
    """The one that was verified, if the run is done."""

    @property
    def detail(self) -> str:
        return f"{self.message} {self.how_to_resume}".strip()

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.reason]


class Halt(Exception):
    """Cancels whatever is running or waiting, because the run has to end early."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending)
        self.ending = ending

    def __str__(self) -> str:
        return self.ending.detail
