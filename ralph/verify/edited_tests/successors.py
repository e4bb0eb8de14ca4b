"""Finds the tests that have taken the place of one that is gone. Any new test is not enough for that.

A successor asserts something, and uses the same functions of the project. Then it is one of two kinds:
- It carries on the old test's values. It may do so for many, as when tests are merged or become a table.
- It has other values, and is not a test of the story's new behaviour. It then stands for just one.

A test that was there twice needs no other successor than its copy.
"""

import re
from collections import Counter, defaultdict
from functools import cache, cached_property, lru_cache
from pathlib import PurePosixPath

from ralph.project import file_kinds, syntax
from ralph.verify.checks.rules import file_of, own_name, tests_that
from ralph.verify.edited_tests.reading import LARGEST_READ, TestText, read_test
from ralph.verify.noticing.changed_code import ChangedCode, words_in
from ralph.verify.noticing.trials import Witness, trials_of
from ralph.verify.noticing.written_tests import edited_test_files, written_tests
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import ASSERTION, SKIP, VACUOUS_ASSERTION, tests_in

_VALUE = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|((?:[(\[,=:] *- *)?\b\d[\w.]*)""")
_CALLED = re.compile(r"\b([A-Za-z_]\w*) *\(")
_QUOTE = "['\"`]"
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
            if carriers := self._carrying_on(test, old):
                found[test] = carriers
                self._use_one_of(carriers)
            elif copies := self._copies_of(test, old):
                found[test] = copies
        for test, old in texts.items():
            if test in found:
                continue
            similar = [each for each in self._about_the_same(old) if each in self.unused]
            similar = _closest_first(similar, test)
            similar.sort(key=lambda each: -len(_marks(old).keys() & _marks(self._written[each]).keys()))
            if successor := self._use_one_of(self._of_old_behaviour(similar)):
                found[test] = [successor]
        return found

    def _use_one_of(self, tests: list[str]) -> str | None:
        test = next((each for each in tests if each in self.unused), None)
        if test:
            self.unused.remove(test)
        return test

    def _carrying_on(self, gone: str, old: TestText) -> list[str]:
        cases = self._cases_of(old)
        if not self._ran.isdisjoint(cases):  # its table has lost a row, which may be a test of its own now
            return []
        is_a_table = len(cases) > 1
        code = _untitled(old)
        wanted = _values(old.needed.replace(old.code, code) if is_a_table else code, old)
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
        rank = {text: place for place, text in enumerate(chosen)}
        carriers = _closest_first([test for test in tests if self._written[test] in rank], gone)
        return sorted(carriers, key=lambda test: rank[self._written[test]])

    def _copies_of(self, test: str, old: TestText) -> list[str]:
        """The tests that still run, with the same name, code and imports.

        Not those of a neighbouring folder, where the same import may lead to another package.
        """
        diff, copies = self._work.diff, []
        for other in self._ran_by_name.get(own_name(test), ()):
            path = file_of(other)
            if _in_file(other) != _in_file(test) or not _is_above_or_below(path, old.path):
                continue
            text = read_test(other, diff.after, [path])
            if not text or text.needed != old.needed:
                continue
            imports = syntax.imports_needed_by(path, diff.after(path).text, other)
            if imports == syntax.imports_needed_by(old.path, diff.before(old.path).text, test):
                copies.append(other)
        return copies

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
        return set(filter(self._is_the_projects, set(_CALLED.findall(_untitled(old)))))

    def _is_defined_in_the_product(self, name: str) -> bool:
        diff = self._work.diff
        definition = rf"(def|class|function|func|fn|const|\)) {name} *[(<:=\[{{]|^[ \t]+{name}\(.*\{{$"
        paths = diff.git.files_matching(diff.old_tree, definition)
        return any(file_kinds.is_source(path) and not file_kinds.is_test(path) for path in paths)

    @cached_property
    def _ran(self) -> set[str]:
        return set(tests_that(self._work.results.get(self._check or ""), "passed", "failed"))

    @cached_property
    def _ran_by_name(self) -> dict[str, list[str]]:
        tests = defaultdict(list)
        for test in sorted(self._ran):
            tests[own_name(test)].append(test)
        return tests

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


@lru_cache(maxsize=_MOST_READ)
def _untitled(test: TestText) -> str:
    """Its code without its name or computed title, whose calls and strings are not what it tests."""
    title = r"\s*".join(
        _QUOTE if each in "'\"`" else re.escape(each) for each in "".join(test.titles[-1].split())
    )
    if re.search(rf"{_QUOTE}\s*{title}\s*{_QUOTE}", test.code):
        return test.code
    return re.sub(rf"(?<!\w){title}(?!\w)", " ", test.code, count=1)


def _in_file(test: str) -> str:
    return test.partition("::")[2]


def _is_above_or_below(path: str, other: str) -> bool:
    one, another = PurePosixPath(path).parent, PurePosixPath(other).parent
    return one.is_relative_to(another) or another.is_relative_to(one)


def _closest_first(tests: list[str], old: str) -> list[str]:
    """By the words in their ids, which often hold the values of a row."""
    words = _words_of_id(old)
    return sorted(tests, key=lambda test: len(words ^ _words_of_id(test)))


@lru_cache(maxsize=2 * _MOST_READ)
def _words_of_id(test: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", test))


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


@lru_cache(maxsize=_MOST_READ)
def _asserts(test: TestText) -> bool:
    """Itself, or through a helper."""
    texts = [test.source, test.needed]
    for title in test.titles:  # such as "should add"
        texts = [text.replace(title, "") for text in texts]
    return max(len(ASSERTION.findall(text)) for text in texts) > len(VACUOUS_ASSERTION.findall(test.source))
