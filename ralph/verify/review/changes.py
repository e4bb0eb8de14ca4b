"""Sorts what a reviewer has written: tests and fixtures may stay, if its reply needs them."""

import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from ralph.project import file_kinds, syntax
from ralph.system.git import GITLINK, SYMLINK
from ralph.verify.checks.rules import file_of
from ralph.verify.diff import Diff
from ralph.verify.review.additions import keeps_all_words
from ralph.verify.review.citations import spelled
from ralph.verify.review.reply import ReviewReply
from ralph.verify.verification import Verification


@dataclass(frozen=True)
class Written:
    """Paths. What is in none of these lists is dropped without a word."""

    needed: list[str]
    """The files that the reply cites, and those that they or its browser steps mention."""
    spare: list[str]
    """Helpers and data among the tests that nothing mentions. A test may still find them by a pattern."""
    forbidden: list[str]


def sort_changes(verification: Verification, diff: Diff, reply: ReviewReply) -> Written:
    """`diff` goes from the work to what the reviewer left."""
    root = verification.workspace.root
    cited = {file_of(spelled(test, root, diff.changes)) for test in reply.cited_tests()}
    paths = [path for path in diff.changes if not _is_a_by_product(verification, diff, path)]
    among_tests = [path for path in paths if _is_among_tests(verification, path) and _only_adds(diff, path)]
    data = [path for path in paths if path not in among_tests and _may_be_data(diff, path)]

    needed = [path for path in among_tests if path in cited]
    mentions = json.dumps([entry.browser for entry in reply.entries], ensure_ascii=False)
    candidates = [path for path in among_tests + data if not file_kinds.is_test_case(path)]
    while found := _belonging(candidates, needed, mentions + "".join(diff.texts(path)[1] for path in needed)):
        needed += found

    rest = [path for path in paths if path not in needed]
    return Written(
        needed=needed,
        spare=[path for path in rest if path in among_tests and path in candidates],
        forbidden=[path for path in rest if path not in among_tests],
    )


def _is_a_by_product(verification: Verification, diff: Diff, path: str) -> bool:
    """What running the project's own commands leaves behind."""
    return path in verification.workspace.check_output or (path in diff.added and file_kinds.is_built(path))


def _is_among_tests(verification: Verification, path: str) -> bool:
    if file_kinds.is_check_config(path) or file_kinds.is_manifest(path):
        return False
    if file_kinds.is_test(path) or file_kinds.is_snapshot(path):
        return True
    reports = [result.tests or () for result in verification.job.baseline.results.values()]
    return any(test.lower().startswith(f"{path.lower()}::test") for tests in reports for test in tests)


def _may_be_data(diff: Diff, path: str) -> bool:
    is_special = (
        file_kinds.is_source(path) or file_kinds.is_check_config(path) or file_kinds.is_manifest(path)
    )
    return path in diff.added and _only_adds(diff, path) and not is_special


def _only_adds(diff: Diff, path: str) -> bool:
    """Whether all that the file had is still there in its order, and each of its tests is as it was."""
    _, old_entry, new_entry = diff.changes[path]
    if new_entry is None or new_entry.mode in (SYMLINK, GITLINK):
        return False
    if old_entry is None:
        return True
    old, new = diff.texts(path)
    if diff.is_large(path) or not keeps_all_words(old, new):
        return False
    return _definitions(path, old) <= _definitions(path, new)


def _definitions(path: str, text: str) -> Counter[str]:
    """The code of each test. In a file without tests, that of each helper."""
    return Counter(each.code for each in syntax.tests(path, text) or syntax.functions(path, text) or ())


def _belonging(candidates: Collection[str], needed: Collection[str], text: str) -> list[str]:
    """The other candidates that the text names, or that go with a needed file by their place or name."""
    words, found = set(re.findall(r"[\w-]+", text)), []
    for path in map(PurePosixPath, candidates):
        is_named = path.name in text or (file_kinds.is_source(str(path)) and path.stem in words)
        goes_with = any(_goes_with(path, PurePosixPath(other)) for other in needed)
        if str(path) not in needed and (is_named or goes_with):
            found.append(str(path))
    return found


def _goes_with(path: PurePosixPath, test: PurePosixPath) -> bool:
    if file_kinds.is_snapshot(str(path)):
        return test.stem in str(path)
    return path.stem == "__init__" and path.parent in test.parents
