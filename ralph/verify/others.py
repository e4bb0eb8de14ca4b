"""The checks of the PRD's other stories. They do not judge this attempt, so it could weaken them unseen."""

import re
from collections.abc import Iterator

from ralph import paths
from ralph.config import Check
from ralph.job import timed
from ralph.text import listed
from ralph.verify.dropped import keeps_assertions
from ralph.verify.machinery import Entries, Machinery
from ralph.verify.rules import failing, fault, file_of
from ralph.verify.signs import is_weakened
from ralph.verify.trial import Dispute, Trial
from ralph.verify.written import written_for

_MAY_JUDGE = re.compile(r"(\.sh|\.mk|[mM]akefile|package\.json)$")


def other_stories(trial: Trial, machinery: Machinery) -> Iterator[Dispute]:
    """Only for files that the attempt's own checks and the project's have not answered for."""
    diff, others = trial.diff, trial.job.other_checks
    commands = " ".join(other for checks in others.values() for other in checks)
    edited = {path for path in diff.changes.keys() - diff.added if not trial.may_edit(path)}
    if not commands or not any(_may_judge(path, commands) for path in edited):
        return
    results = trial.job.baseline.results.values()
    reported = {file_of(test) for result in results for test in result.tests or ()}
    red = {file_of(test) for result in results for test in failing(result)}
    unseen = edited - reported.union(*map(machinery.of, trial.checks))
    for command, id in {command: id for id, checks in others.items() for command in checks}.items():
        check = timed(Check(run=command), trial.job.config)
        tests = set() if machinery.only_reads(check) else machinery.tests_named_by(check) & edited
        frozen = machinery.particular_to(check) | {path: diff.changes[path].old for path in tests}
        frozen = {path: entry for path, entry in frozen.items() if path in unseen}
        written_ahead = sorted(tests & (red | unseen)) if id in trial.job.open_stories else []
        trial.changed_tests.update(frozen)
        if not keeps_assertions(trial, written_ahead, machinery.tests):
            yield Dispute(
                f"the tests that will judge {id} were changed: {listed(written_ahead)}", written_ahead
            )
        elif frozen and (
            is_weakened(trial, machinery, check, frozen) or _needs(trial, machinery, id, check, frozen)
        ):
            yield Dispute(
                f"`{command}`, a check of {id}, was weakened in {listed(list(frozen))}", list(frozen)
            )


def _may_judge(path: str, commands: str) -> bool:
    """A quick look, which spares most attempts from following every story's commands."""
    return paths.is_checker(path) or bool(_MAY_JUDGE.search(path)) or path.rpartition("/")[2] in commands


def _needs(trial: Trial, machinery: Machinery, id: str, check: Check, frozen: Entries) -> bool:
    """Whether the check passes, but only with the attempt's changes to these files."""
    workspace, site = trial.workspace, trial.site
    trial.begin("cross-run", f"{id} check")
    with workspace.swapped(workspace.git.edited(workspace.tree, frozen)):
        old = site.check(check, trial.log(f"{id} check old tests"))
    if not fault(old, own=True) or (written_for(machinery, check) and not failing(old)):
        return False
    with workspace.swapped(workspace.tree):
        return not site.check(check, trial.log(f"{id} check")).code
