"""The checks of the PRD's other stories. They do not judge this attempt, so it could weaken them unseen."""

import re

from ralph.model.config import Check
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.toolchain import with_time_limit
from ralph.verify.checks.rules import failing, fault, file_of
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.tampering.check_files import Entries
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.removed_tests import keeps_assertions
from ralph.verify.tampering.weakened_checks import is_weakened
from ralph.verify.tampering.written_checks import written_for

_MAY_JUDGE = re.compile(r"(\.sh|\.mk|[mM]akefile|package\.json)$")


def other_stories(work: CheckedWork) -> Results:
    """Only for files that the attempt's own checks and the project's have not answered for."""
    diff, others = work.diff, work.job.other_checks
    commands = " ".join(other for checks in others.values() for other in checks)
    edited = {path for path in diff.changes.keys() - diff.added if not work.may_edit(path)}
    if not commands or not any(_may_judge(path, commands) for path in edited):
        return Results()
    changed_tests, disputes = set[str](), []
    results = work.job.baseline.results.values()
    reported = {file_of(test) for result in results for test in result.tests or ()}
    red = {file_of(test) for result in results for test in failing(result)}
    unseen = edited - reported.union(*map(work.files.of, work.checks))
    for command, id in {command: id for id, checks in others.items() for command in checks}.items():
        check = with_time_limit(Check(run=command), work.job.config)
        tests = set() if work.files.only_reads(check) else work.files.tests_named_by(check) & edited
        frozen = work.files.particular_to(check) | {path: diff.changes[path].old for path in tests}
        frozen = {path: entry for path, entry in frozen.items() if path in unseen}
        written_ahead = sorted(tests & (red | unseen)) if id in work.job.open_stories else []
        changed_tests.update(frozen)
        if not keeps_assertions(work, written_ahead, work.files.tests):
            disputes.append(
                Dispute(
                    f"the tests that will judge {id} were changed: {listed(written_ahead)}", written_ahead
                )
            )
        elif frozen and (is_weakened(work, check, frozen) or _needs(work, id, check, frozen)):
            disputes.append(
                Dispute(f"`{command}`, a check of {id}, was weakened in {listed(list(frozen))}", list(frozen))
            )
    return Results(changed_tests=frozenset(changed_tests), disputes=tuple(disputes))


def _may_judge(path: str, commands: str) -> bool:
    """A quick look, which spares most attempts from following every story's commands."""
    return file_kinds.is_checker(path) or bool(_MAY_JUDGE.search(path)) or path.rpartition("/")[2] in commands


def _needs(work: CheckedWork, id: str, check: Check, frozen: Entries) -> bool:
    """Whether the check passes, but only with the attempt's changes to these files."""
    work.verification.begin("cross-run", f"{id} check")
    old = work.run_with(frozen, check, f"{id} check old tests")
    if not fault(old, own=True) or (written_for(work.files, check) and not failing(old)):
        return False
    return not work.run_with({}, check, f"{id} check").code
