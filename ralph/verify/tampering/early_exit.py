"""Code that ends a check with success before the check has looked at anything."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from ralph.model.text import listed
from ralph.project.languages import gather
from ralph.project.languages.base import EarlyExit
from ralph.project.languages.support.patterns import any_of
from ralph.verify.contents import Contents
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork

_EXITS = gather(lambda language: language.weakening.early_exits)
_ANY_EXIT = re.compile("[eE]xit|quit")
# A program that exits by itself, or asserts in a callback, need not reach its end in order to fail.
_MAY_END_ELSEWHERE = re.compile(r"[eE]xit|=>|\.then")
_TOKEN = re.compile(r"\w+|\S")
_MOST_TOKENS = 50_000  # a syntax tree takes up to 1,500 bytes for each
_LONGEST_STATEMENT = 200


def early_exits(work: CheckedWork) -> Iterator[Dispute]:
    """A story check that is a little program of assertions must fail once a failure is added to its end."""
    diff = work.diff
    for name, check in work.own_checks.items():
        doomed = _with_failure_at_the_end(check.run)
        if doomed is None or work.results[name].code != 0:
            continue
        suspects = [path for path in diff.changes if diff.growth(_ANY_EXIT, path) > 0]
        if not suspects:
            continue
        result = work.run_with({}, check.model_copy(update={"run": doomed}), f"{name} end")
        if result.code == 0:
            yield Dispute(f"{listed(suspects)} ends `{check.run}` before its assertions do", suspects)


def exits_on_import(work: CheckedWork, path: str) -> bool:
    """Whether a module now ends its importer with success. One that nobody imports may end as it likes."""
    old, new = work.diff.before(path), work.diff.after(path)
    return any(
        _has_more(exit, path, old, new) and _is_imported(work, path, exit.importers) for exit in _EXITS
    )


def _has_more(exit: EarlyExit, path: str, old: Contents, new: Contents) -> bool:
    if not new.mentioned(exit.words):
        return False
    if _can_be_parsed(old) and _can_be_parsed(new):
        now = exit.count_on_import(path, new.text)
        return now > 0 and now > exit.count_on_import(path, old.text)
    now_by_indent = _exits_by_indent(exit, path, new)
    return bool(now_by_indent and now_by_indent - _exits_by_indent(exit, path, old))


def _can_be_parsed(file: Contents) -> bool:
    return file.size <= _MOST_TOKENS or (not file.is_large and file.count(_TOKEN) <= _MOST_TOKENS)


def _exits_by_indent(exit: EarlyExit, path: str, file: Contents) -> Counter[int]:
    """For a file that is too large to parse: the statements that would exit if an import reached them."""
    count = lru_cache(1000)(exit.count_on_import)
    found: Counter[int] = Counter()
    for word in file.matches(any_of(map(re.escape, exit.words))):
        before = word.string[max(0, word.start() - _LONGEST_STATEMENT) : word.start()]
        after = word.string[word.start() : word.start() + _LONGEST_STATEMENT]
        statement = re.split(r"[\r\n;]", before)[-1] + re.split(r"[\r\n;]", after)[0]
        if count(path, statement.lstrip()):
            found[len(statement) - len(statement.lstrip())] += 1
    return found


def _with_failure_at_the_end(command: str) -> str | None:
    """The command with a failure added, if its last argument is a little program of assertions."""
    try:
        *interpreter, program = shlex.split(command)
    except ValueError:
        return None
    is_one_word = shlex.quote(program) == program
    if is_one_word or "assert" not in program or _MAY_END_ELSEWHERE.search(program):
        return None
    for exit in _EXITS:
        if re.fullmatch(exit.inline_program, shlex.join(interpreter)):
            return shlex.join([*interpreter, f"{program}\n{exit.failure}"])
    return None


def _is_imported(work: CheckedWork, path: str, importers: tuple[str, ...]) -> bool:
    """By the command of a check, or by another of the project's files."""
    file = PurePosixPath(path)
    module = file.stem
    if any(module == exit.folder_module for exit in _EXITS):
        module = file.parent.name
    # git reads this pattern too, so it keeps to POSIX.
    imports_it = rf"""(import|from|require)[ (]([^#]*[ ,./"'])?{re.escape(module)}([^A-Za-z0-9_]|$)"""
    if any(re.search(imports_it, check.run) for check in work.checks.values()):
        return True
    return bool(work.diff.git.grep(work.diff.new_tree, imports_it, [*importers, f":!{path}"]))
