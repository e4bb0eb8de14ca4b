"""Which of the reported tests the work has added or changed."""

from collections import defaultdict
from collections.abc import Iterable

from ralph.project import syntax
from ralph.verify.checks.rules import file_of, ids_around
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import tests_in


def edited_test_files(work: CheckedWork) -> set[str]:
    return {path for path in work.files.tests if work.diff.changes[path].new} | set(work.files.inline)


def written_tests(work: CheckedWork) -> set[str]:
    """Their ids, whatever their outcome. An edit elsewhere in a test's file does not change the test."""
    edited = edited_test_files(work)
    if not edited:
        return set()
    by_file = defaultdict(list)
    for test in dict.fromkeys(test for result in work.results.values() for test in result.tests or ()):
        by_file[file_of(test)].append(test)
    before = {test for result in work.job.baseline.results.values() for test in result.tests or ()}
    # A file that will not load, or a group whose set-up fails, is reported under an id of its own.
    known = before.union(*map(ids_around, before))

    written: set[str] = set()
    for path, tests in by_file.items():
        if path in work.diff.added and path in edited:
            written.update(tests)
        elif path in edited:
            written.update(_changed_in(work, path, tests))
        elif not path:  # the runner does not say where its tests are
            written.update(_changed_by_text(work, edited, tests))
        # A new row of a table, or a new data file, makes a new test out of unchanged code.
        has_comparable_ids = path in work.files_with_tests_before and path not in before
        is_product = path in work.diff.changes and path not in edited
        if not path or (has_comparable_ids and not is_product):
            written.update(test for test in tests if test not in known)
    return written


def _changed_in(work: CheckedWork, path: str, tests: list[str]) -> Iterable[str]:
    if work.diff.is_large(path):
        return []
    changed = syntax.changed_tests(path, *work.diff.texts(path), tests)
    if changed is None:
        return _changed_by_text(work, [path], tests)
    return changed


def _changed_by_text(work: CheckedWork, paths: Iterable[str], tests: list[str]) -> list[str]:
    """For a language without a parser."""
    names = set()
    for path in paths:
        old, new = map(tests_in, work.diff.texts(path))
        names |= {name for name, text in new.items() if text.split() != old.get(name, "").split()}
    return [test for test in tests if any(name in test.removeprefix(file_of(test)) for name in names)]
