"""What shows that an acceptance criterion is met."""

from collections.abc import Mapping, Sequence
from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step

Strength = Literal[
    "shown",  # what it cites passes now, and did not before the story
    "holds",  # it passes now, and did before
    "read",  # there is only the reviewer's word
]
BROWSER = "browser"
"""What `by` calls browser steps. Among `checks`, it stands for the story's own."""


class Criterion(Model):
    """One criterion of a story that has landed. The evidence belongs to its `text`; `index` counts from 1.

    `tests`, `checks` and `browser` hold only what the runner saw pass, and what counts for `evidence`.
    """

    index: int
    text: str
    evidence: Strength | None = None
    """None if nobody looked."""
    tests: list[str] = []
    """As "FILE::NAME"."""
    checks: list[str] = []
    browser: list[Step] = []
    """Steps that the reviewer wrote."""
    reason: str = ""
    """The reviewer's own words."""
    caveat: str = ""
    """Why there is no better evidence, if the runner knows. It goes on from "only read:"."""

    @property
    def by(self) -> list[str]:
        """What shows it, for people and for `ralph status --json`."""
        return list(dict.fromkeys([*self.tests, *self.checks, *([BROWSER] if self.browser else [])]))

    def citing(self, tests: list[str], browser: list[Step], caveat: str) -> "Criterion":
        """With these tests and steps in place of its own. If that leaves nothing, it falls to `read`."""
        changed = self.model_copy(update={"tests": tests, "browser": browser})
        if self.by and not changed.by:
            return changed.model_copy(update={"evidence": "read", "caveat": caveat})
        return changed

    def with_tests_replaced(self, replaced: Mapping[str, list[str]], caveat: str) -> "Criterion":
        tests = [new for old in self.tests for new in replaced.get(old, [old])]
        return self.citing(list(dict.fromkeys(tests)), self.browser, caveat)


def as_worded(texts: Sequence[str], known: Sequence[Criterion]) -> list[Criterion]:
    """A criterion for each text, with the evidence of the `known` one that has the same words."""
    by_words = {tuple(criterion.text.split()): criterion for criterion in known}
    criteria = []
    for index, text in enumerate(texts, 1):
        found = by_words.get(tuple(text.split())) or Criterion(index=index, text=text)
        criteria.append(found.model_copy(update={"index": index, "text": text}))
    return criteria
