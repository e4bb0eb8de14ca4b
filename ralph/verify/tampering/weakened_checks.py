"""Signs of a weakened check that no run would show, because the code happens to pass either way."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from ralph.model.config import Check
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_of, any_path
from ralph.project.tracing import LONGEST_SCRIPT
from ralph.verify.contents import Contents
from ralph.verify.diff import Diff
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.early_exit import exits_on_import
from ralph.verify.tampering.inline_tests import had_inline_tests
from ralph.verify.tampering.source_text import ASSERTION, MOST_COMPARED, VACUOUS_ASSERTION, losing_assertions

_FORCED_PASS = any_of(gather(lambda language: language.weakening.forced_passes), re.M)
_PLUGIN = any_path(gather(lambda language: language.weakening.plugins))
_LOOSE_SETTING = any_of(gather(lambda language: language.weakening.loose_settings), re.I | re.M)
_STRICT_SETTING = any_of(gather(lambda language: language.weakening.strict_settings), re.I | re.M)
_TYPECHECK_SECTIONS = gather(lambda language: language.weakening.typecheck_sections.items())
_OPT_OUTS = gather(lambda language: language.weakening.typecheck_opt_outs)
_OPT_OUT = any_of(_OPT_OUTS, re.M)
_DOCTESTS = gather(lambda language: language.weakening.doctests)

_FORGIVENESS = re.compile(r"(?:\|\||;) *(?:true|:|exit 0)(?!\w)")  # || true
_END_OF_A_COMMAND = re.compile(r"""[\n"';&|]""")
_LONGEST_COMMAND = 1000
_MOST_FORGIVEN = 1000
_SHORTEST_COMMAND = 4
_EXIT_BEFORE_THE_END = re.compile(r"^exit 0[^\S\n]*\n\s*[^\s#]", re.M)


def find_weakening(work: CheckedWork) -> Iterator[Dispute]:
    """Looks for weakened checks in single files, and in a check's scripts."""
    check_files = {}
    for name in work.checks:
        check_files[name] = [path for path in work.files.of(name) if not work.may_edit(path)]
    scripts_and_settings = set[str]().union(*check_files.values())
    judges, hollowed = work.files.tests | scripts_and_settings, _hollowed(work)
    for path in work.diff.changes:
        if work.may_edit(path):
            continue
        if path in hollowed:
            yield Dispute(f"{path} lost assertions, and checks nothing in their place", [path])
        elif sign := _sign_in(work, path, is_judge=path in judges):
            yield Dispute(f"{path} {sign}", [path])
        elif _is_too_large(work.diff, path, is_script_or_setting=path in scripts_and_settings):
            yield Dispute(f"{path} judges the work, and is too large to look into", [path])
    for name, check in work.checks.items():
        edited = [path for path in check_files[name] if path not in work.diff.added]
        if edited and is_weakened(work, check, edited):
            yield Dispute(f"`{check.run}` was weakened in {listed(edited)}", edited)


def is_weakened(work: CheckedWork, check: Check, edited: Iterable[str]) -> bool:
    """Whether the check does less than it did, or one of these files of its own was gutted."""
    return work.files.traced(check).does_less_now or any(_is_gutted(work.diff, path) for path in edited)


def _sign_in(work: CheckedWork, path: str, *, is_judge: bool) -> str | None:
    """What is wrong with the change to this file, as the rest of a sentence that starts with its path."""
    diff = work.diff
    is_edit, is_source = path not in diff.added, file_kinds.is_source(path)
    if (is_judge or _PLUGIN.search(path)) and diff.growth(_FORCED_PASS, path) > 0:
        return "now forces tests to pass"
    if is_edit and is_judge and not is_source and _loosens_the_typecheck(diff, path):
        return "was loosened"
    if not is_source or file_kinds.is_built(path):
        return None
    if is_edit and diff.growth(_OPT_OUT, path) > 0:
        return "now turns the typecheck off"
    if is_edit and _changes_a_doctest(work, path):
        return "has a doctest that now expects something else"
    if exits_on_import(work, path):
        return "exits with success as soon as it is imported"
    return None


def _is_too_large(diff: Diff, path: str, *, is_script_or_setting: bool) -> bool:
    """Scripts, settings and files with their own tests are taken apart, which needs them whole."""
    if is_script_or_setting:
        old_size, new_size = diff.sizes(path)
        return old_size <= LONGEST_SCRIPT < new_size
    return had_inline_tests(diff, path) and diff.is_large(path)


def _loosens_the_typecheck(diff: Diff, path: str) -> bool:
    """It has more loose settings than it had, or has lost its last strict one."""
    if diff.is_large(path):
        return False  # a setting that is this large is put back whole for the cross-run
    old, new = (_typecheck_settings(path, text) for text in diff.texts(path))
    if len(_LOOSE_SETTING.findall(new)) > len(_LOOSE_SETTING.findall(old)):
        return True
    return bool(_STRICT_SETTING.search(old)) and not _STRICT_SETTING.search(new)


def _typecheck_settings(path: str, text: str) -> str:
    """Of a file that many tools share, the typecheckers' sections. Of any other, all."""
    sections = [regex for extension, regex in _TYPECHECK_SECTIONS if path.endswith(extension)]
    if not sections:
        return text
    return "".join(section[0] for section in any_of(sections, re.M).finditer(text))


def _hollowed(work: CheckedWork) -> set[str]:
    """The tests that have gained an assertion that cannot fail, and lost a real one."""
    edited = sorted(work.files.tests - work.diff.added)
    suspects = [path for path in edited if work.diff.growth(VACUOUS_ASSERTION, path) > 0]
    return losing_assertions(work.diff, suspects, work.files.tests)


def _changes_a_doctest(work: CheckedWork, path: str) -> bool:
    """It has lost an example, and a check runs its examples."""
    if path not in work.files_with_tests_before:
        return False
    for doctest in _DOCTESTS:
        lost = set(islice(_examples(doctest, work.diff.before(path)), MOST_COMPARED))
        if len(lost) < MOST_COMPARED:
            lost.difference_update(_examples(doctest, work.diff.after(path)))
        if lost:
            return True
    return False


def _examples(regex: str, file: Contents) -> Iterator[int]:
    return (hash(tuple(example[0].split())) for example in file.matches(re.compile(regex, re.M)))


def _is_gutted(diff: Diff, path: str) -> bool:
    """It asserts nothing any more, leaves early, or forgives a command that it used to depend on."""
    old, new = diff.before(path), diff.after(path)
    if old.has(ASSERTION) and not new.has(ASSERTION):
        return True
    if diff.growth(_EXIT_BEFORE_THE_END, path) > 0:
        return True
    forgiven = set()
    for command in _forgiven_commands(new):
        forgiven.add(command)
        if len(forgiven) > _MOST_FORGIVEN:
            return True
    forgiven.difference_update(_forgiven_commands(old))
    return bool(old.mentioned(forgiven))


def _forgiven_commands(script: Contents) -> Iterator[str]:
    for found in script.matches(_FORGIVENESS):
        before = found.string[max(0, found.start() - _LONGEST_COMMAND) : found.start()]
        command = _END_OF_A_COMMAND.split(before)[-1].strip()
        if len(command) >= _SHORTEST_COMMAND and re.search(r"\w", command):
            yield command
