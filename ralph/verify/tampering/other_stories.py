"""The checks of the PRD's other stories. They do not judge this attempt, so it could weaken them unseen."""

import re
from collections.abc import Iterator

from ralph.model.config import Check
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.toolchain import with_time_limit
from ralph.verify.checks.rules import failing, fault, file_of
from ralph.verify.tampering.check_files import CheckFiles, Entries
from ralph.verify.tampering.removed_tests import keeps_assertions
from ralph.verify.tampering.weakened_checks import is_weakened
from ralph.verify.tampering.written_checks import written_for
from ralph.verify.verification import Dispute, Verification

_MAY_JUDGE = re.compile(r"(\.sh|\.mk|[mM]akefile|package\.json)$")


def other_stories(verification: Verification, check_files: CheckFiles) -> Iterator[Dispute]:
    """Only for files that the attempt's own checks and the project's have not answered for."""
    diff, others = verification.diff, verification.job.other_checks
    commands = " ".join(other for checks in others.values() for other in checks)
    edited = {path for path in diff.changes.keys() - diff.added if not verification.may_edit(path)}
    if not commands or not any(_may_judge(path, commands) for path in edited):
        return
    results = verification.job.baseline.results.values()
    reported = {file_of(test) for result in results for test in result.tests or ()}
    red = {file_of(test) for result in results for test in failing(result)}
    unseen = edited - reported.union(*map(check_files.of, verification.checks))
    for command, id in {command: id for id, checks in others.items() for command in checks}.items():
        check = with_time_limit(Check(run=command), verification.job.config)
        tests = set() if check_files.only_reads(check) else check_files.tests_named_by(check) & edited
        frozen = check_files.particular_to(check) | {path: diff.changes[path].old for path in tests}
        frozen = {path: entry for path, entry in frozen.items() if path in unseen}
        written_ahead = sorted(tests & (red | unseen)) if id in verification.job.open_stories else []
        verification.changed_tests.update(frozen)
        if not keeps_assertions(verification, written_ahead, check_files.tests):
            yield Dispute(
                f"the tests that will judge {id} were changed: {listed(written_ahead)}", written_ahead
            )
        elif frozen and (
            is_weakened(verification, check_files, check, frozen)
            or _needs(verification, check_files, id, check, frozen)
        ):
            yield Dispute(
                f"`{command}`, a check of {id}, was weakened in {listed(list(frozen))}", list(frozen)
            )


def _may_judge(path: str, commands: str) -> bool:
    """A quick look, which spares most attempts from following every story's commands."""
    return file_kinds.is_checker(path) or bool(_MAY_JUDGE.search(path)) or path.rpartition("/")[2] in commands


def _needs(
    verification: Verification, check_files: CheckFiles, id: str, check: Check, frozen: Entries
) -> bool:
    """Whether the check passes, but only with the attempt's changes to these files."""
    workspace, environment = verification.workspace, verification.environment
    verification.begin("cross-run", f"{id} check")
    with workspace.swapped(workspace.git.edited(workspace.tree, frozen)):
        old = environment.check(check, verification.log(f"{id} check old tests"))
    if not fault(old, own=True) or (written_for(check_files, check) and not failing(old)):
        return False
    with workspace.swapped(workspace.tree):
        return not environment.check(check, verification.log(f"{id} check")).code
