"""Whether what earlier steps have left in an app's data could make other steps pass or fail."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from ralph.model.browser_steps import Step, has_assertion

_CHANGE_NOTHING = {"goto", "reload", "viewport", "screenshot", "emulate", "route", "unroute"}
_FAIL_BY_MORE = {"count", "hidden"}
_KINDS_OF_ELEMENT = {"role", "css", "testId", "frame"}


def left_by(steps: list[Step]) -> set[str]:
    """What they name from their first action on: what they type, what they act on, and what then shows."""
    acting = dropwhile(lambda step: has_assertion([step]) or bool(step.keys() & _CHANGE_NOTHING), steps)
    named = [pair for step in acting if not step.keys() & _CHANGE_NOTHING for pair in _strings(step)]
    return {text for _, text in named}


def could_satisfy(left: set[str], steps: list[Step]) -> bool:
    """Whether one of their assertions looks for such a thing: by its text, or else by its kind of element."""
    for step in steps:
        if has_assertion([step]):
            named = list(_strings(step))
            texts = [text for key, text in named if key not in _KINDS_OF_ELEMENT]
            if any(text in each for text in texts for each in left):
                return True
            if not texts and left & {text for _, text in named}:
                return True
    return False


def could_explain(steps: list[Step], failed_step: int | None) -> bool:
    """Whether the step that failed is one that fails if the page merely has more on it."""
    return failed_step is not None and bool(steps[failed_step].keys() & _FAIL_BY_MORE)


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _strings(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)
    elif isinstance(value, str) and value.strip():
        yield key, " ".join(value.casefold().split())
