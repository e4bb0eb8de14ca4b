"""A line of the benchmark's table."""

from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    held: bool | None = None
