"""What shows that an acceptance criterion is met."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from ralph.model.base import Model
from ralph.model.browser_steps import Step

Strength = Literal[
    "shown",  # what it cites passes now, and did not before the story
    "holds",  # it passes now, and did before
    "read",  # there is only the reviewer's word
]
_CASE = re.compile(r"(?<=\w)\[.*\]$")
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
    holding: list[str] = []
    """Of a criterion that is shown: those of `by` that passed before the story too."""
    reason: str = ""
    """The reviewer's own words."""
    caveat: str = ""
    """Why there is no better evidence, if the runner knows. It goes on from "only read:"."""

    @property
    def by(self) -> list[str]:
        """What shows it, as `ralph status --json` has it."""
        return list(dict.fromkeys([*self.tests, *self.checks, *([BROWSER] if self.browser else [])]))

    @property
    def by_in_short(self) -> list[str]:
        """The same, with the cases of a parametrized test as one."""
        cases: dict[str, list[str]] = {}
        for cited in self.by:
            cases.setdefault(_CASE.sub("", cited), []).append(cited)
        return [f"{test} ({len(ids)} cases)" if len(ids) > 1 else ids[0] for test, ids in cases.items()]

    def citing(self, tests: list[str], browser: list[Step], caveat: str) -> "Criterion":
        """With these tests and steps in place of its own. It is no stronger than what that leaves."""
        changed = self.model_copy(update={"tests": tests, "browser": browser})
        lost_all_particulars = (self.tests or self.browser) and not (tests or browser)
        is_still_shown = self.evidence == "shown" and not set(changed.by) <= set(self.holding)
        if lost_all_particulars and not is_still_shown:
            return changed.model_copy(
                update={"evidence": "read", "checks": [], "holding": [], "caveat": caveat}
            )
        if self.evidence == "shown" and self.by and not is_still_shown:
            return changed.model_copy(update={"evidence": "holds", "holding": []})
        return changed

    def without(self, tests: Collection[str], caveat: str) -> "Criterion":
        return self.with_tests_replaced({test: [] for test in tests}, caveat)

    def with_tests_replaced(self, replaced: Mapping[str, list[str]], caveat: str) -> "Criterion":
        tests = [new for old in self.tests for new in replaced.get(old, [old])]
        holding = [new for old in self.holding for new in replaced.get(old, [old])]
        return self.model_copy(update={"holding": holding}).citing(
            list(dict.fromkeys(tests)), self.browser, caveat
        )


def as_worded(texts: Sequence[str], known: Sequence[Criterion]) -> list[Criterion]:
    """A criterion for each text, with the evidence of the `known` one that has the same words."""
    by_words = {tuple(criterion.text.split()): criterion for criterion in known}
    criteria = []
    for index, text in enumerate(texts, 1):
        found = by_words.get(tuple(text.split())) or Criterion(index=index, text=text)
        criteria.append(found.model_copy(update={"index": index, "text": text}))
    return criteria
