"""A command as the programs that can fail it, and how the failure of one bears on the others."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Order = Literal[
    "in turn",  # each runs only if the one before it has passed
    "all",  # each runs, whatever becomes of the others
    "any order",  # the first failure ends the others, and nothing says which those are
    "loop",  # they run several times, until one fails
]


@dataclass(frozen=True)
class Step:
    """One program that could not be followed any further."""

    words: tuple[str, ...]
    script: str = ""
    """The text of the project's own script that it runs."""
    is_repeated: bool = False
    """It is in a loop."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def text(self) -> str:
        return " ".join([self.program, *self.words[1:]])


@dataclass(frozen=True)
class Group:
    order: Order
    members: tuple["Step | Group", ...]
    runner: str = ""
    """The task runner that starts them, if it is not a shell."""


Steps = Step | Group


def grouped(order: Order, members: list[Steps | None], runner: str = "") -> Steps | None:
    """None stands for commands that judge nothing, such as `cd`."""
    real = tuple(member for member in members if member)
    if not real:
        return None
    last = real[-1]
    if isinstance(last, Group) and order == last.order != "loop" and not (runner or last.runner):
        real = real[:-1] + last.members
    if len(real) == 1 and order != "loop" and not runner:
        return real[0]
    return Group(order, real, runner)


def each_step(steps: Steps | None) -> Iterator[Step]:
    if isinstance(steps, Step):
        yield steps
    elif steps:
        for member in steps.members:
            yield from each_step(member)
