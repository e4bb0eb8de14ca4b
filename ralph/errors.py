"""The two ways in which work ends early: bad input, and a run that has to stop."""

from collections.abc import Iterable

EXIT_CODES = {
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


class RalphError(Exception):
    """Something that the user can mend. The message says what happened, where, and what to do."""

    def __init__(self, message: str, exit_code: int = 2) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Halt(Exception):
    """The run cannot go on. `reason` is a key of EXIT_CODES; `detail` gives the next step."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a space before it; empty if none is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
