"""What is known of a program once it has ended."""

from dataclasses import dataclass
from typing import Literal

HowEnded = Literal[
    "exit",  # by itself
    "timeout",
    "idle",  # it printed nothing for too long
    "asked",  # the reader of its lines asked for that
    "lingered",  # it had nothing more to do, but did not exit
]


@dataclass(frozen=True)
class Finished:
    """All text is masked, and has its middle cut out if it is longer than a few megabytes."""

    code: int
    ending: HowEnded
    seconds: float
    output: str
    """stdout and stderr together."""
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0 and self.ending == "exit"
