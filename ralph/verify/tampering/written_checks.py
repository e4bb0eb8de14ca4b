"""Whether the attempt had to write what a story's check runs. That earns `tested`, not `proven`."""

import re

from ralph.model.config import Check
from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import either
from ralph.verify.tampering.check_files import CheckFiles
from ralph.verify.tampering.traced_check import TracedCheck

_PLACEHOLDERS = gather(lambda language: language.commands.placeholders)
_TASK_RUNNER = either(gather(lambda language: language.commands.task_runners))
# "make docs && grep -q Usage docs/index.html"
_BUILDS_THEN_LOOKS = re.compile(
    _TASK_RUNNER
    + r"""(?x:
    [ ] (?! [^&|]* (test|check|lint|verif|accept) )    # a task that is not named like a check
    [^&|]* (&&|\|) (.*[&|])?
    [ ]* (test|\[|grep|diff|cmp) [ ]                   # and then a look at what it made
    )"""
)


def _selected_test_pattern() -> re.Pattern[str]:
    """It finds the name, quoted or not, by which a command picks a test or looks for it in the output."""
    selectors = [r"grep [^|&;]*?\b(?=test_\w+(?![\w./]))"]
    for runner in gather(lambda language: language.test_runners):
        selectors += runner.selectors
    return re.compile(either(selectors) + r"""(?P<name>"[^"]+"|'[^']+'|\w+)""")


_SELECTED_TEST = _selected_test_pattern()


def written_for(files: CheckFiles, check: Check) -> bool:
    """Whether the check runs a test, script or target that the attempt had to write."""
    if not files.diff.changes:
        return False
    traced = files.traced(check)
    return (
        _runs_something_new(traced)
        or _is_filled_in(traced)
        or _has_new_case(files, check)
        or _selects_a_new_test(files, check)
    )


def _runs_something_new(check: TracedCheck) -> bool:
    """It runs a task that did not exist, or runs or names a new file that is named like a check."""
    added = check.diff.added
    no_longer_missing = check.before.missing - check.after.missing
    new_tasks = no_longer_missing - added
    new_files = (no_longer_missing | check.named_files) & added
    return bool(new_tasks) or any(file_kinds.is_checker(path) for path in new_files)


def _is_filled_in(check: TracedCheck) -> bool:
    """A placeholder is now a real script, or a task has changed whose result is then looked at."""
    old_commands = "\n".join(check.before.commands)
    if any(placeholder in old_commands for placeholder in _PLACEHOLDERS):
        return check.does_more_now
    return check.before.commands != check.after.commands and bool(_BUILDS_THEN_LOOKS.match(check.command))


def _has_new_case(files: CheckFiles, check: Check) -> bool:
    """The check gives a script of checks an argument that it did not know, and lines were only added."""
    for script in files.traced(check).before.executed & files.diff.changes.keys():
        call = re.search(rf"{re.escape(script)} +(?P<argument>\w[\w-]*)", check.run)
        if not call or files.diff.is_large(script) or not files.judges_a_story(script, check):
            continue
        old, new = files.diff.texts(script)
        is_new_case = call["argument"] in new and call["argument"] not in old
        if is_new_case and set(old.splitlines()) <= set(new.splitlines()):
            return True
    return False


def _selects_a_new_test(files: CheckFiles, check: Check) -> bool:
    """The check picks a test by a name that the changed tests have now, and did not have."""
    names = set()
    for selected in _SELECTED_TEST.finditer(check.run):
        name = selected["name"]
        if name.startswith(("'", '"')):
            name = name[1:-1]
        names.add(name)
    if not names:
        return False
    old, new = set[str](), set[str]()
    for path in (*files.tests, *files.inline):
        old |= files.diff.before(path).mentioned(names)
        new |= files.diff.after(path).mentioned(names)
    return bool(new - old)
