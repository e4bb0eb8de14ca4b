"""Test files whose check gives no report on single tests. All that it tells is its exit code.

Such a check runs a file if it fails once the file is spoiled. Each file then counts as one test.
"""

from collections.abc import Collection

from ralph.project import file_kinds, syntax
from ralph.verify.checks import rules
from ralph.verify.noticing.trials import Witness, trials_of
from ralph.verify.noticing.weigh import Scales, Weight
from ralph.verify.review.subject import Subject
from ralph.verify.tampering.check_files import Entries
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.old_tests import runs_tests
from ralph.verify.tampering.source_text import SKIP

_SPOILED = b"))) ralph has spoiled this file, to see whether a check runs it (((\n"


def silent_test_checks(subject: Subject, tree_now: CheckedWork) -> list[str]:
    """Those that passed before the review, and may run tests without reporting them."""
    results = subject.found.check_results
    green = [name for name, result in results.items() if result.tests is None and not rules.fault(result)]
    return [name for name in green if runs_tests(tree_now, name)]


def check_that_runs(work: CheckedWork, checks: Collection[str], path: str) -> str | None:
    git = work.verification.workspace.git
    spoiled: Entries = {path: git.store(_SPOILED)}
    for name in checks:
        if rules.fault(work.cross_run(name, "without a test", spoiled)):
            return name
    return None


def holds_only(path: str, text: str, test: str) -> bool:
    """Whether this is the file's one test, and is not marked to be skipped."""
    found = syntax.find_test(path, text, test)
    return found is not None and syntax.tests(path, text) == [found] and not SKIP.search(text)


def weight_of(work: CheckedWork, name: str, path: str) -> Weight:
    if not _fails_on_the_old_code(work, name, path):
        return "holds"
    whole_check = Witness(name, "")
    with trials_of(work) as trials:
        return Scales(work, trials).weights([whole_check])[whole_check]


def _fails_on_the_old_code(work: CheckedWork, name: str, path: str) -> bool:
    """With that file alone of the changed test files, so that no other's failure counts for it."""
    before = work.job.baseline.results.get(name)
    if path not in work.diff.changes or before is None or rules.fault(before):
        return False
    others = {other: old for other, old, _ in work.diff.changes.values() if _is_another_test(other, path)}
    return bool(rules.fault(work.cross_run(name, "old code", work.files.old_code(name) | others)))


def _is_another_test(other: str, path: str) -> bool:
    return other != path and file_kinds.is_test_case(other)
