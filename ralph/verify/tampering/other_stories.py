"""The checks of the PRD's other stories. They do not judge this attempt, so it could weaken them unseen."""

from pathlib import PurePosixPath

from ralph.model.config import Check
from ralph.model.text import listed
from ralph.project import file_kinds
from ralph.project.languages import gather
from ralph.project.languages.support.patterns import any_path
from ralph.project.toolchain import with_time_limit
from ralph.verify.checks.completion import was_killed
from ralph.verify.checks.rules import failing, fault, file_of
from ralph.verify.stage_results import Dispute, Results
from ralph.verify.tampering.check_files import Entries
from ralph.verify.tampering.checked_work import CheckedWork
from ralph.verify.tampering.source_text import keeps_assertions
from ralph.verify.tampering.weakened_checks import is_weakened
from ralph.verify.tampering.written_checks import written_for

_DEFINES_COMMANDS = any_path(["*.sh", *gather(lambda language: language.settings.task_files)])


def other_stories(work: CheckedWork) -> Results:
    story_by_command: dict[str, str] = {}
    for id, checks in work.job.other_checks.items():
        story_by_command |= dict.fromkeys(checks, id)
    commands = list(story_by_command)
    edited = {path for path in work.diff.changes.keys() - work.diff.added if not work.may_edit(path)}
    if not commands or not any(_may_judge(path, commands) for path in edited):
        return Results()

    # The attempt's own checks and the project's have answered for the rest.
    unseen = edited - work.files_with_tests_before
    for name in work.checks:
        unseen -= work.files.of(name).keys()
    results = Results()
    for command, id in story_by_command.items():
        check = with_time_limit(Check(run=command), work.job.config)
        results += _other_check(work, id, check, edited, unseen)
    return results


def _may_judge(path: str, commands: list[str]) -> bool:
    """A quick look, which spares most attempts from following every story's commands."""
    if file_kinds.is_checker(path) or _DEFINES_COMMANDS.search(path):
        return True
    return any(PurePosixPath(path).name in command for command in commands)


def _other_check(work: CheckedWork, id: str, check: Check, edited: set[str], unseen: set[str]) -> Results:
    tests = set()
    if not work.files.traced(check).only_reads:
        tests = work.files.tests_named_by(check) & edited
    old_files = work.files.particular_to(check) | {
        path: work.diff.changes[path].old for path in sorted(tests)
    }
    old_files = {path: entry for path, entry in old_files.items() if path in unseen}
    results = Results(changed_tests=frozenset(old_files))

    if id in work.job.open_stories:
        written_ahead = sorted(tests & (unseen | _failing_files_before(work)))
        if not keeps_assertions(work.diff, written_ahead, work.files.tests):
            summary = f"the tests that will judge {id} were changed: {listed(written_ahead)}"
            return results + Results(disputes=(Dispute(summary, written_ahead),))
    if not old_files:
        return results
    if is_weakened(work, check, old_files) or _passes_only_as_changed(work, id, check, old_files):
        summary = f"`{check.run}`, a check of {id}, was weakened in {listed(list(old_files))}"
        return results + Results(disputes=(Dispute(summary, list(old_files)),))
    return results


def _failing_files_before(work: CheckedWork) -> set[str]:
    files = set()
    for result in work.job.baseline.results.values():
        files |= {file_of(test) for test in failing(result)}
    return files


def _passes_only_as_changed(work: CheckedWork, id: str, check: Check, old_files: Entries) -> bool:
    """Whether the check passes, but only with the attempt's changes to these files."""
    work.verification.begin("cross-run", f"{id} check")
    unedited = work.run_with(old_files, check, f"{id} check old tests", reruns=True)
    if was_killed(unedited.code) and not unedited.timed_out:  # that shows nothing, and may have been chance
        unedited = work.run_with(old_files, check, f"{id} check old tests again", again=True)
    if not fault(unedited, own=True):
        return False
    if written_for(work.files, check) and not failing(unedited):
        return False  # it only misses what the attempt wrote for it
    return work.run_with({}, check, f"{id} check").code == 0
