"""Finds the tests that have taken the place of one that is gone. Any new test is not enough for that.

A successor asserts something, and uses the same functions of the project. Then it is one of two kinds:
- It carries on the old test's values. It may do so for many, as when tests are merged or become a table.
- It has other values, and is not a test of the story's new behaviour. It then stands for just one.
"""

import re
from collections import Counter
from functools import cache, cached_property, lru_cache

from ralph.project import file_kinds
from ralph.verify.checks.rules import file_of, tests_that
from ralph.verify.edited_tests.reading import LARGEST_READ, TestText, read_test
from ralph.verify.noticing.changed_code import ChangedCode, words_in
from ralph.verify.noticing.trials import Witness, trials_of
from ralph.verify.noticing.written_tests import edited_test_files, written_tests
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import ASSERTION, SKIP, VACUOUS_ASSERTION, tests_in

_VALUE = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|((?:[(\[,=:] *- *)?\b\d[\w.]*)""")
_CALLED = re.compile(r"\b([A-Za-z_]\w*) *\(")
_ONE_MAY_GO_IN = 5
"""Of a test's values and functions. Tests that are merged lose some that only served their set-up."""
_MOST_READ = 2000


class Successors:
    """Among the tests that a check ran. With no check, among those in the text of the edited files."""

    def __init__(self, work: CheckedWork, check: str | None, newcomers: list[str], *, may_run: bool) -> None:
        self._work, self._check, self._may_run = work, check, may_run
        self._edited = sorted(work.files.tests | set(work.files.inline))
        self.unused = list(newcomers)
        """The tests with a new id that stand for no old one so far."""
        self._old = cache(lambda test: read_test(test, work.diff.before, self._edited))
        self._is_the_projects = cache(self._is_defined_in_the_product)

    def of(self, gone: list[str]) -> dict[str, list[str]]:
        """Those that have successors, each with them."""
        if len(gone) > _MOST_READ:
            return {}
        texts = {test: text for test in gone if (text := self._old(test))}
        found = {}
        for test, old in texts.items():
            if carriers := self._carrying_on(old):
                found[test] = carriers
                self._use_one_of(carriers)
        for test, old in texts.items():
            if test in found:
                continue
            similar = [each for each in self._about_the_same(old) if each in self.unused]
            if successor := self._use_one_of(self._of_old_behaviour(similar)):
                found[test] = [successor]
        return found

    def _use_one_of(self, tests: list[str]) -> str | None:
        test = next((each for each in tests if each in self.unused), None)
        if test:
            self.unused.remove(test)
        return test

    def _carrying_on(self, old: TestText) -> list[str]:
        cases = self._cases_of(old)
        if not self._ran.isdisjoint(cases):  # its table has lost a row, which may be a test of its own now
            return []
        is_a_table = len(cases) > 1
        wanted = _values(old.needed if is_a_table else old.code, old)
        tests = self._about_the_same(old)
        marks = {*wanted, *self._subjects(old)}

        # As few as will do, so that the person is told which they are.
        left, chosen = marks - self._in_helpers.keys(), list[TestText]()
        texts = dict.fromkeys(self._written[test] for test in tests)
        for text in sorted(texts, key=lambda text: -len(marks & _marks(text).keys())):
            if not chosen or is_a_table or not left.isdisjoint(_marks(text)):
                chosen.append(text)
                left -= _marks(text).keys()
        if is_a_table and not wanted <= sum(map(_marks, chosen), self._in_helpers):
            return []
        if not marks or len(left) > len(marks) // _ONE_MAY_GO_IN:
            return []
        return [test for test in tests if self._written[test] in chosen]

    def _about_the_same(self, old: TestText) -> list[str]:
        """The new and changed tests that use at least half of the project's functions that it called."""
        subjects, must_assert = self._subjects(old), _asserts(old)
        return [
            test
            for test, text in self._written.items()
            if 2 * len(subjects & (_marks(text).keys() | self._in_helpers.keys())) >= len(subjects)
            and (_asserts(text) or not must_assert)
            and (subjects or text.path == old.path or text.path in self._work.diff.added)
        ]

    def _of_old_behaviour(self, tests: list[str]) -> list[str]:
        """Those that pass on the old code too, or fail there only for what else their file imports."""
        if not (tests and self._may_run and self._check):
            return tests
        with trials_of(self._work) as trials:
            seen = trials.on_old_code([Witness(self._check, test) for test in tests])
        new_names = ChangedCode(self._work).new_names
        return [
            each.test
            for each, outcome in seen.items()
            if outcome == "passed"
            or (outcome == "missing-name" and new_names.isdisjoint(words_in(self._written[each.test].code)))
        ]

    def _subjects(self, old: TestText) -> set[str]:
        called = set(_CALLED.findall(old.code)).difference(old.titles)  # its own definition looks like a call
        return set(filter(self._is_the_projects, called))

    def _is_defined_in_the_product(self, name: str) -> bool:
        diff = self._work.diff
        definition = rf"(def|class|function|func|fn|const|\)) {name} *[(<:=\[{{]|^[ \t]+{name}\(.*\{{$"
        paths = diff.git.files_matching(diff.old_tree, definition)
        return any(file_kinds.is_source(path) and not file_kinds.is_test(path) for path in paths)

    @cached_property
    def _ran(self) -> set[str]:
        return set(tests_that(self._work.results.get(self._check or ""), "passed", "failed"))

    def _cases_of(self, old: TestText) -> list[str]:
        """The ids under which it ran on the base."""
        before = self._work.job.baseline.results.get(self._check or "")
        tests = [test for test in tests_that(before, "passed", "failed") if file_of(test) == old.path]
        return [test for test in tests if self._old(test) == old]

    @cached_property
    def _written(self) -> dict[str, TestText]:
        """The tests that the work has added or changed, and that run."""
        work = self._work
        tests = sorted(written_tests(work) & self._ran) if self._check else self._written_by_text()
        texts = {test: read_test(test, work.diff.after, self._edited) for test in tests[:_MOST_READ]}
        return {test: text for test, text in texts.items() if text}

    def _written_by_text(self) -> list[str]:
        tests = []
        for path in sorted(edited_test_files(self._work)):
            if max(self._work.diff.sizes(path)) <= LARGEST_READ:
                old, new = map(tests_in, self._work.diff.texts(path))
                changed = [name for name in new if new[name].split() != old.get(name, "").split()]
                tests += [f"{path}::{name}" for name in changed if not SKIP.search(new[name])]
        return tests

    @cached_property
    def _in_helpers(self) -> Counter[str]:
        """What the work has added to data and helpers among the tests. A table may have moved there."""
        added: Counter[str] = Counter()
        for path in self._work.files.tests:
            if not file_kinds.is_test_case(path) and max(self._work.diff.sizes(path)) <= LARGEST_READ:
                old, new = (_marks(TestText(path, (), "", "", text)) for text in self._work.diff.texts(path))
                added += new - old
        return added


def _values(code: str, test: TestText) -> Counter[str]:
    """The strings and numbers in it, but for the test's titles and the names of a table's columns."""
    variables, values = words_in(_VALUE.sub(" ", code)), Counter[str]()
    for double_quoted, single_quoted, number in _VALUE.findall(code):
        value = double_quoted or single_quoted or number.lstrip("([,=:").replace(" ", "")
        if value not in test.titles and not variables.issuperset(name.strip() for name in value.split(",")):
            values[f"={value}"] += 1
    return values


@lru_cache(maxsize=_MOST_READ)
def _marks(test: TestText) -> Counter[str]:
    return _values(test.needed, test) + Counter(words_in(test.needed))


def _asserts(test: TestText) -> bool:
    """Itself, or through a helper."""
    texts = [test.source, test.needed]
    for title in test.titles:  # such as "should add"
        texts = [text.replace(title, "") for text in texts]
    return max(len(ASSERTION.findall(text)) for text in texts) > len(VACUOUS_ASSERTION.findall(test.source))
