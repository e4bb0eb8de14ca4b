"""Whether the attempt had to write what a story's check runs. That earns `tested`, not `proven`."""

import re

from ralph.model.config import Check
from ralph.project import file_kinds
from ralph.verify.tampering.check_files import CheckFiles

_SELECTOR = re.compile(
    r"(?:::|\.(?=\w*[Tt]est)|\s(?:-k|-t|-run|--test-?[nN]ame-?[pP]attern)[ =]|cargo test "
    r"|grep [^|&;]*?\b(?=test_\w+(?![\w./])))"
    r"""(?:"([^"]+)"|'([^']+)'|(\w+))"""
)
_BUILDS_THEN_LOOKS = re.compile(
    r"(make|npm run) (?![^&|]*(test|check|lint|verif|accept))[^&|]*(&&|\|)(.*[&|])? *(test|\[|grep|diff|cmp) "
)


def written_for(check_files: CheckFiles, check: Check) -> bool:
    """Whether the check runs a test, script or target that the attempt had to write."""
    diff = check_files.diff
    if not diff.changes:
        return False
    made = check_files.reach(check).missing - check_files.reach(check, old=False).missing
    new_files = [name for name in check_files.named_by(check) | made if name in diff.added]
    if any(map(file_kinds.is_checker, new_files)) or made - diff.added:
        return True
    if _is_filled_in(check_files, check) or _has_new_case(check_files, check):
        return True
    texts = [diff.texts(path) for path in (*check_files.tests, *check_files.inline)]
    old, new = ("\n".join(pair[side] for pair in texts) for side in (0, 1))
    return any(word in new and word not in old for word in map("".join, _SELECTOR.findall(check.run)))


def _is_filled_in(check_files: CheckFiles, check: Check) -> bool:
    """npm's placeholder is now a real script, or a target has changed whose result is then looked at."""
    before, after = check_files.reach(check).commands, check_files.reach(check, old=False).commands
    if any("no test specified" in command for command in before):
        return check_files.work_of(check, old=True) < check_files.work_of(check, old=False)
    return before != after and bool(_BUILDS_THEN_LOOKS.match(check.run))


def _has_new_case(check_files: CheckFiles, check: Check) -> bool:
    """The check gives a script of checks an argument that it did not know, and lines were only added."""
    for script in check_files.reach(check).executed & check_files.diff.changes.keys():
        found = re.search(rf"{re.escape(script)} +(\w[\w-]*)", check.run)
        if found and check_files.judges(script, check, is_own=True):
            old, new = check_files.diff.texts(script)
            if found[1] in new and found[1] not in old and set(old.splitlines()) <= set(new.splitlines()):
                return True
    return False
