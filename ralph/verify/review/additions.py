"""Notes what a reviewer has added to a tree, and takes that out again, wholly or test by test."""

import difflib
import re
from collections.abc import Collection, Iterable

from ralph.model.objections import Addition
from ralph.project import syntax
from ralph.system.git import Git, TreeEntry
from ralph.verify.checks.rules import file_of
from ralph.verify.diff import Diff

LEFT_OUT = "the reviewer's test could not pass the project's checks, and is left out"

_CONTEXT_LINES = 2
_WORD = re.compile(r"\w+")


def additions_in(diff: Diff, tests: Collection[str], review: int) -> list[Addition]:
    """`tests` are the ids of the new tests, in whichever of the changed files."""
    return [
        Addition(
            path=path,
            review=review,
            is_new=path in diff.added,
            tests=[test for test in tests if file_of(test) == path],
            hunks=[] if path in diff.added else _hunks(*diff.texts(path)),
        )
        for path in diff.changes
    ]


def _hunks(old: str, new: str) -> list[tuple[str, str]]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    hunks = []
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        hunks.append(("".join(before[old_start:old_end]), "".join(after[new_start:new_end])))
    return hunks


def without_additions(git: Git, tree: str, additions: Iterable[Addition]) -> str:
    """What others have written into the same files since then stays."""
    for addition in reversed(list(additions)):
        text = text_of(git, tree, addition.path)
        if text is not None:
            tree = git.edited(tree, {addition.path: _entry(git, _undone(addition, text))})
    return tree


def without_tests(git: Git, tree: str, additions: Collection[Addition], tests: Collection[str]) -> str:
    """Without those of these tests that are among the additions.

    Where no parser can cut one out, all that was added to the file with it goes too.
    """
    for addition in reversed(list(additions)):
        unwanted = [test for test in addition.tests if test in tests]
        text = text_of(git, tree, addition.path)
        if not unwanted or text is None:
            continue
        rest = syntax.without_tests(addition.path, text, unwanted)
        if rest is None or unwanted == addition.tests:
            rest = _undone(addition, text)
        tree = git.edited(tree, {addition.path: _entry(git, rest)})
    with_tests = {addition.review for addition in additions if addition.tests}
    still_with_tests = {addition.review for addition in additions if set(addition.tests).difference(tests)}
    fixtures = [each for each in additions if not each.tests and each.review in with_tests - still_with_tests]
    return without_additions(git, tree, fixtures)


def missing_from(git: Git, tree: str, additions: Iterable[Addition]) -> list[Addition]:
    """Those that are no longer there, as the work was set aside or their file was put back."""
    missing = []
    for addition in additions:
        text = text_of(git, tree, addition.path)
        if text is None or (not addition.is_new and _undone(addition, text) == text):
            missing.append(addition)
    return missing


def _undone(addition: Addition, text: str) -> str | None:
    """The file without the addition. None if nothing is left of it."""
    path = addition.path
    if not addition.is_new and all(text.count(after) == 1 for _, after in addition.hunks):
        for before, after in addition.hunks:
            text = text.replace(after, before)
        return text
    if addition.is_new and path in addition.tests:  # it is one test, as far as the runner can tell
        return None
    rest = syntax.without_tests(path, text, addition.tests)
    if not addition.is_new:
        return rest or text
    return rest if rest and syntax.tests(path, rest) else None


def was_changed(git: Git, old_tree: str, new_tree: str, test: str) -> bool:
    """Formatting is no change, and neither are other tests in the same file."""
    path = file_of(test)
    old, new = text_of(git, old_tree, path), text_of(git, new_tree, path)
    if old == new or old is None or new is None:
        return old != new
    changed = syntax.changed_tests(path, old, new, [test])
    if changed is None:
        return not keeps_all_words(old, new)
    return bool(changed) or (
        test != path and bool(syntax.find_test(path, old, test)) and not syntax.find_test(path, new, test)
    )


def keeps_all_words(old: str, new: str) -> bool:
    """Whether the new text has the old one's words and numbers in their order, with only more between."""
    remaining = iter(_WORD.findall(new))
    return all(word in remaining for word in _WORD.findall(old))


def text_of(git: Git, tree: str, path: str) -> str | None:
    data = git.read(tree, path)
    return None if data is None else data.decode(errors="surrogateescape")


def _entry(git: Git, text: str | None) -> TreeEntry | None:
    return None if text is None else git.store(text.encode(errors="surrogateescape"))
