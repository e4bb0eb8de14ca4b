"""Tells the files by which a check decides from the product that it tries out.

`sh check.sh` runs a script that judges, but `sh greet.sh | grep Hello` runs the product. A story may
change the product, so only the first kind is put back for a cross-run.
"""

import re
import shlex
from pathlib import PurePosixPath

from ralph.project import file_kinds
from ralph.project.languages import LANGUAGES, gather
from ralph.project.languages.support.patterns import any_of, any_path
from ralph.verify.tampering.traced_check import TracedCheck

_RECIPE = any_path(gather(lambda language: language.settings.recipes))
_IN_TOOL_FOLDER = any_path(["{scripts,tools,ci,.ci,hack}/"])
_SCRIPT_ASSERTION = any_of(
    [
        r"\bgrep -\w*q",
        r"^[ \t]*(test|\[\[?|diff|cmp) ",
        *gather(lambda language: language.test_syntax.script_assertions),
    ],
    re.M,
)
_ASSERT_WORD = re.compile(r"\bassert\b")
# What follows a program whose output is used.
_PIPED_OR_SAVED = r"""(?x:
    [^\n;&|]*
    (?: \| (?! \| | [ ]*tee )              # a pipe, but not || and not into tee
      | (?<!2) > (?! [ ]*/dev/null )       # a file, but not for errors and not /dev/null
    )
)"""
# What precedes it in $(...) or backticks.
_SUBSTITUTED = r"(?:\$\(|`)[^\n)]*"
_IMPORT_OR_LOOP = r"(import|from|require|for \w+ in)\b.*"


def judging_files(check: TracedCheck, *, is_own: bool, may_keep_failing: bool) -> set[str]:
    """A check's scripts, the settings that it names, and its expected output.

    `is_own` is for a story's check, as opposed to the project's. `may_keep_failing` is for one that need
    not pass for the work to land, which is a loop's --until.
    """
    diff, trace = check.diff, check.before
    found = set(trace.configs)
    found |= {manifest for manifest, _ in trace.scripts if manifest not in diff.added}
    for language in LANGUAGES:
        if language.settings.shadows:
            found |= language.settings.shadows(trace, diff.added)

    data_files = {path for path in check.named_files - diff.added if _is_data(path)}
    found |= {path for path in data_files if file_kinds.is_checker(path)}

    scripts = trace.executed & diff.changes.keys()
    if is_own:
        found |= {path for path in scripts if judges_a_story(path, check, may_keep_failing=may_keep_failing)}
        found |= data_files & _expected_output(check)
    else:
        found |= {path for path in scripts if _judges_the_project(path, check)}
        found |= _helpers(check)
    return found


def judges_a_story(script: str, check: TracedCheck, *, may_keep_failing: bool) -> bool:
    """Whether a script that a story's check runs decides it. Such checks often run the product itself."""
    if _always_judges(script):
        return True
    if _output_is_examined(script, check) or file_kinds.is_entry_point(script):
        return False
    name = PurePosixPath(script).name
    takes_no_arguments = any(command.endswith((name, f"{name}'")) for command in check.before.commands)
    if takes_no_arguments and may_keep_failing:
        return True
    hints = [takes_no_arguments, file_kinds.is_checker(script), _has_assertions(script, check)]
    return hints.count(True) >= 2


def _judges_the_project(script: str, check: TracedCheck) -> bool:
    """Whether a script that one of the project's checks runs decides it."""
    if _always_judges(script):
        return True
    is_named = script in check.command
    if is_named and (_IN_TOOL_FOLDER.search(script) or file_kinds.is_checker(script)):
        return True
    if _output_is_examined(script, check):
        return False
    return is_named or not file_kinds.is_entry_point(script)


def _always_judges(script: str) -> bool:
    return file_kinds.is_test(script) or bool(_RECIPE.search(script))


def _output_is_examined(script: str, check: TracedCheck) -> bool:
    """Whether the check, or another of its scripts, pipes, saves or substitutes what this one prints."""
    other_scripts = [check.diff.before(path).text for path in check.before.executed - {script}]
    callers = "\n".join([check.command, *other_scripts])
    name = re.escape(PurePosixPath(script).name)
    return bool(re.search(f"{name}{_PIPED_OR_SAVED}|{_SUBSTITUTED}{name}", callers))


def _has_assertions(script: str, check: TracedCheck) -> bool:
    old = check.diff.before(script)
    return old.has(_SCRIPT_ASSERTION) or (file_kinds.is_checker(script) and old.has(_ASSERT_WORD))


def _is_data(path: str) -> bool:
    return not file_kinds.is_source(path) and not file_kinds.is_snapshot(path)


def _expected_output(check: TracedCheck) -> set[str]:
    """Files that `diff` or `cmp` holds against something that the repository does not have."""
    found = set()
    for command in check.before.commands:
        program, *arguments = shlex.split(command)
        if program not in ("diff", "cmp"):
            continue
        names = {argument.removeprefix("./") for argument in arguments}
        in_repository = {name for name in names if check.diff.old(name) is not None}
        if len(in_repository) == 1:
            found |= in_repository
    return {path for path in found if not file_kinds.is_paperwork(path)}


def _helpers(check: TracedCheck) -> set[str]:
    """The edited source that a script in a folder of tools imports from there, or finds in a folder below."""
    diff, executed = check.diff, check.before.executed
    sources = [path for path in diff.changes.keys() - diff.added - executed if file_kinds.is_source(path)]
    found = set()
    for script in executed:
        if _IN_TOOL_FOLDER.search(script):
            found |= {path for path in sources if _uses(script, PurePosixPath(path), check)}
    return found


def _uses(script: str, helper: PurePosixPath, check: TracedCheck) -> bool:
    folder = PurePosixPath(script).parent
    if not helper.is_relative_to(folder):
        return False
    module_or_folder = helper.relative_to(folder).parts[0].partition(".")[0]
    return check.diff.before(script).has(re.compile(rf"{_IMPORT_OR_LOOP}\b{re.escape(module_or_folder)}\b"))
