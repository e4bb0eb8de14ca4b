"""What a passing test says about the work: whether it shows something new, or would pass anyway."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ralph.project import syntax
from ralph.verify.checks.rules import tests_that
from ralph.verify.noticing.changed_code import ChangedCode, ChangedFunction, words_in
from ralph.verify.noticing.trials import Seen, Trials, Witness, seen_on_old_code, trials_of
from ralph.verify.noticing.written_tests import written_tests
from ralph.verify.tampering.checked_work import CheckedWork

Weight = Literal[
    "shows",  # it fails on the old code; if only for a missing name, it also notices an emptied function
    "holds",  # it passes on the old code too
    "hollow",  # it only misses a name there, and notices no emptied function
    "unknown",  # the runs gave no result
]

HANDFUL = 5
_SECONDS_TO_INFORM = 30
"""For finding untested functions. A round of the checks may take longer, and is then the limit."""
_TIMES_LONGER_TO_WEIGH = 3
"""A label depends on a test's weight, so more time is spent on it."""


@dataclass(frozen=True)
class Weighed:
    weights: dict[str, Weight]
    noticed: tuple[str, ...] = ()
    """Those of the untested functions that one of these tests does notice."""


def weigh(work: CheckedWork, tests: Collection[str], *, untested: Collection[str] = ()) -> Weighed:
    """`tests` are ids that passed in `work.results`. The workspace must hold the work."""
    witnesses = witnesses_for(work, tests)
    with trials_of(work) as trials:
        scales = Scales(work, trials)
        weights = scales.weights(witnesses)
        functions = [function for function in scales.code.functions if function.id in untested]
        noticed = [function.id for function in functions if scales.is_noticed(function, witnesses)]
    known = {witness.test: weight for witness, weight in weights.items()}
    return Weighed({test: known.get(test, "unknown") for test in tests}, tuple(noticed))


def witnesses_for(work: CheckedWork, tests: Collection[str]) -> list[Witness]:
    """Those that passed, with as few and as fast checks as will run them."""
    wanted = set(tests)
    passed = {name: wanted.intersection(tests_that(now, "passed")) for name, now in work.results.items()}
    witnesses = []
    for name in sorted(passed, key=lambda name: (-len(passed[name]), work.results[name].seconds)):
        witnesses += [Witness(name, test) for test in sorted(passed[name] & wanted)]
        wanted -= passed[name]
    return witnesses


class Scales:
    def __init__(self, work: CheckedWork, trials: Trials) -> None:
        self._work, self._trials = work, trials
        self.code = ChangedCode(work)
        self._words: dict[Witness, set[str]] = {}
        self._budget = max(_SECONDS_TO_INFORM, sum(result.seconds for result in work.results.values()))

    @cached_property
    def written(self) -> set[str]:
        return written_tests(self._work)

    def weights(
        self, witnesses: Collection[Witness], *, one_is_enough: bool = False
    ) -> dict[Witness, Weight]:
        """With `one_is_enough`, no more is run once a test shows something. Others may then be unknown."""
        weights: dict[Witness, Weight] = {}
        doubtful = []
        for witness, seen in self._before(witnesses).items():
            if seen == "passed":
                weights[witness] = "holds"
            elif seen == "no-result":
                weights[witness] = "unknown"
            elif self.code.functions and (seen == "missing-name" or self._uses_a_new_name(witness)):
                doubtful.append(witness)
            else:
                weights[witness] = "shows"

        to_empty = {witness: self._to_empty_for(witness) for witness in doubtful}
        while True:
            weights |= {witness: self._by_mutants(witness, to_empty[witness]) for witness in doubtful}
            if one_is_enough and "shows" in weights.values():
                return weights
            untried = {
                witness: [each for each in to_empty[witness] if not self._trials.recall(each, witness)]
                for witness in doubtful
                if weights[witness] != "shows"
            }
            votes = Counter(functions[0] for functions in untried.values() if functions)
            if not votes or self._trials.mutant_seconds >= _TIMES_LONGER_TO_WEIGH * self._budget:
                return weights
            function = votes.most_common(1)[0][0]
            self._trials.without(function, [witness for witness in untried if function in untried[witness]])

    def is_noticed(self, function: ChangedFunction, witnesses: Collection[Witness]) -> bool | None:
        """Whether any of them fails with the function emptied. None without a result, or time for one."""
        seen = [self._trials.recall(function, witness) for witness in witnesses]
        if "failed" not in seen and self._trials.mutant_seconds < self._budget:
            seen = list(self._trials.without(function, witnesses).values())
        if "failed" in seen:
            return True
        return False if set(seen) == {"passed"} else None

    def are_likely_to_show(self, witnesses: Collection[Witness]) -> bool:
        """One has noticed a new function emptied, and uses a new name. Only the old code can tell."""
        new = [function for function in self.code.functions if function.is_new]
        noticing = (each for each in witnesses if any(self._trials.recall(f, each) == "failed" for f in new))
        return any(map(self._uses_a_new_name, noticing))

    def _before(self, witnesses: Collection[Witness]) -> dict[Witness, Seen]:
        """An unchanged test has been run on the old code already: on the base."""
        seen: dict[Witness, Seen] = {}
        for witness in witnesses:
            base = self._work.job.baseline.results.get(witness.check)
            if base and witness.test and witness.test not in self.written:
                seen[witness] = seen_on_old_code(base, witness.test)
        unknown = [witness for witness in witnesses if seen.get(witness, "no-result") == "no-result"]
        return seen | self._trials.on_old_code(unknown)

    def _by_mutants(self, witness: Witness, functions: list[ChangedFunction]) -> Weight:
        if any(self._trials.recall(function, witness) == "failed" for function in self.code.functions):
            return "shows"
        if all(self._trials.recall(function, witness) == "passed" for function in functions):
            return "hollow"
        return "unknown"

    def _to_empty_for(self, witness: Witness) -> list[ChangedFunction]:
        """The functions that it names are the likeliest to be noticed, and after them the largest."""
        words, functions = self._words_of(witness), self.code.functions
        named = [function for function in functions if function.short_name in words]
        return list(dict.fromkeys(named[:HANDFUL] + functions[:HANDFUL]))

    def _uses_a_new_name(self, witness: Witness) -> bool:
        """Then even a failed assertion, such as `typeof total === "function"`, may be about just that."""
        return not self.code.new_names.isdisjoint(self._words_of(witness))

    def _words_of(self, witness: Witness) -> set[str]:
        if witness not in self._words:
            self._words[witness] = words_in(self._text_of(witness))
        return self._words[witness]

    def _text_of(self, witness: Witness) -> str:
        """The test's own code, or the least that is known to hold it."""
        diff = self._work.diff
        if witness.file:
            text = diff.after(witness.file).text
            test = syntax.find_test(witness.file, text, witness.test)
            return test.code if test else text
        judging = [diff.after(path).text for path in diff.changes if path not in self.code.paths]
        return "\n".join([self._work.checks[witness.check].run, *judging])
