"""Errors that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class RalphError(Exception):
    """Something that the user can mend. The message says what happened, where, and what to do."""

    def __init__(self, message: str, exit_code: int = 2) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class PrdError(RalphError):
    """A fault in a PRD. It is `convertible` by an agent if only its shape is unknown."""

    def __init__(self, problem: str, place: str = "", *, convertible: bool = False) -> None:
        super().__init__(f"{place}: {problem}" if place else problem)
        self.problem, self.convertible = problem, convertible


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a space before it; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
