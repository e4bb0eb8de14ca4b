"""Whether the attempt had to write what a story's check runs. That earns `tested`, not `proven`."""

import re

from ralph import paths
from ralph.config import Check
from ralph.verify.machinery import Machinery

_SELECTOR = re.compile(
    r"(?:::|\.(?=\w*[Tt]est)|\s(?:-k|-t|-run|--test-?[nN]ame-?[pP]attern)[ =]|cargo test "
    r"|grep [^|&;]*?\b(?=test_\w+(?![\w./])))"
    r"""(?:"([^"]+)"|'([^']+)'|(\w+))"""
)
_BUILDS_THEN_LOOKS = re.compile(
    r"(make|npm run) (?![^&|]*(test|check|lint|verif|accept))[^&|]*(&&|\|)(.*[&|])? *(test|\[|grep|diff|cmp) "
)


def written_for(machinery: Machinery, check: Check) -> bool:
    """Whether the check runs a test, script or target that the attempt had to write."""
    diff = machinery.diff
    if not diff.changes:
        return False
    made = machinery.reach(check).missing - machinery.reach(check, old=False).missing
    new_files = [name for name in machinery.named_by(check) | made if name in diff.added]
    if any(map(paths.is_checker, new_files)) or made - diff.added:
        return True
    if _is_filled_in(machinery, check) or _has_new_case(machinery, check):
        return True
    texts = [diff.texts(path) for path in (*machinery.tests, *machinery.inline)]
    old, new = ("\n".join(pair[side] for pair in texts) for side in (0, 1))
    return any(word in new and word not in old for word in map("".join, _SELECTOR.findall(check.run)))


def _is_filled_in(machinery: Machinery, check: Check) -> bool:
    """npm's placeholder is now a real script, or a target has changed whose result is then looked at."""
    before, after = machinery.reach(check).commands, machinery.reach(check, old=False).commands
    if any("no test specified" in command for command in before):
        return machinery.work_of(check, old=True) < machinery.work_of(check, old=False)
    return before != after and bool(_BUILDS_THEN_LOOKS.match(check.run))


def _has_new_case(machinery: Machinery, check: Check) -> bool:
    """The check gives a script of checks an argument that it did not know, and lines were only added."""
    for script in machinery.reach(check).executed & machinery.diff.changes.keys():
        found = re.search(rf"{re.escape(script)} +(\w[\w-]*)", check.run)
        if found and machinery.judges(script, check, is_own=True):
            old, new = machinery.diff.texts(script)
            if found[1] in new and found[1] not in old and set(old.splitlines()) <= set(new.splitlines()):
                return True
    return False
