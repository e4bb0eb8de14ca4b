"""Puts a reviewer's tests on a branch where another story's have landed in the same files meanwhile."""

import difflib
import itertools
import re
from collections.abc import Collection

from ralph.model.objections import Addition
from ralph.system.git import Git
from ralph.verify.review.additions import text_of, without_additions


def rebased_with_tests(
    git: Git, base: str, work: str, tip: str, additions: Collection[Addition]
) -> tuple[str, dict[str, str]] | None:
    """The work on the tip, and the new names of the files whose own was taken. None if the rest conflicts."""
    bare = without_additions(git, work, additions)
    tree, _ = git.rebase_tree(base, bare, tip)
    if tree is None:
        return None
    renamed = {}
    for path, old, new in git.changes(bare, work):
        there = text_of(git, tree, path)
        if there is None:
            tree = git.edited(tree, {path: new})
        elif old is None:
            if there != text_of(git, work, path):
                renamed[path] = _free_name(git, tree, path)
                tree = git.edited(tree, {renamed[path]: new})
        else:
            text = with_insertions(text_of(git, bare, path) or "", text_of(git, work, path) or "", there)
            tree = git.edited(tree, {path: git.store(text.encode(errors="surrogateescape"))})
    return tree, renamed


def with_insertions(base: str, ours: str, theirs: str) -> str:
    """Their text with the lines that ours adds to the base. At the same place, theirs come first."""
    old, new, result = (text.splitlines(keepends=True) for text in (base, ours, theirs))
    blocks = difflib.SequenceMatcher(None, old, result, autojunk=False).get_matching_blocks()
    place = {start + offset: there + offset for start, there, size in blocks for offset in range(size)}
    end = len(result)
    for kind, start, stop, first, last in reversed(
        difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    ):
        if kind == "equal":
            continue
        at = next((place[line] for line in range(start, len(old)) if line in place), end)
        is_as_it_was = result[at : at + stop - start] == old[start:stop]
        result[at : at + (stop - start if is_as_it_was else 0)] = new[first:last]
    return "".join(result)


def _free_name(git: Git, tree: str, path: str) -> str:
    """The number goes before the ending that makes it a test: cart_2.test.js, cart_2_test.go."""
    names = (
        re.sub(r"(_test)?\.[^/]*$|$", rf"_{number}\g<0>", path, count=1) for number in itertools.count(2)
    )
    return next(name for name in names if git.read(tree, name) is None)
