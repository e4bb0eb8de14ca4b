"""Runs one check, and says what it showed: its exit code, each test's outcome, and the faults."""

import contextlib
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ralph.model.config import Check
from ralph.model.ending import Ending, Halt
from ralph.project.languages.support.following import CommandTrace
from ralph.project.languages.support.reading import reader
from ralph.project.languages.support.reports import Narrowing, Remarks, Report
from ralph.project.steps import steps_of, trace_on_disk
from ralph.project.tracing import trace_command
from ralph.system.process import Shell
from ralph.verify.checks import attachments, diagnostics, runtime, shims, test_reports
from ralph.verify.checks.causes import cause
from ralph.verify.checks.chain import Chain
from ralph.verify.checks.completion import Completion, Observed, completion, tools_in
from ralph.verify.checks.means import means_of
from ralph.verify.checks.narrowing import can_be_trusted, command_for, lints_file_by_file
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing

_PLAIN_PROGRAMS = {
    *("true", "false", ":", "exit", "test", "["),
    *("echo", "printf", "grep", "cat", "cmp", "diff", "ls"),
}
"""These start no test runner and keep no cache."""
_TIMEOUT_CODE = 124


class AddressTaken(Halt):
    """That says nothing of the work, and no agent can mend it."""

    def __init__(self, check: Check, address: str) -> None:
        message = (
            f"Another program answers at {address}, where `{check.run}` starts the app. Its tests would "
            "judge other code, and could change its data. Stop that program, or give `webServer` in "
            "Playwright's configuration a port of its own."
        )
        super().__init__(Ending("error", message))


def run_check(
    check: Check,
    shell: Shell,
    *,
    log: Path | None,
    only: Collection[str] | None = None,
    known_files: Collection[str] = (),
    tests_only: bool = False,
) -> CheckResult:
    """With `only`, run just those test files, as far as the check collects them and its runner allows.

    They may be new. `known_files` are those that the check has reported on. With none, it runs whole,
    unless it is a linter that can leave out the other files.
    With `tests_only`, a narrowed run also leaves out the check's linters and typecheckers.
    """
    shell = replace(shell, env=runtime.check_variables(shell.env))
    if (
        only is not None
        and not check.junit
        and (any(known_files) or lints_file_by_file(check.run, shell.cwd))
    ):
        narrowing = Narrowing(only, known_files, tests_only)
        shortened = check.model_copy(update={"run": command_for(narrowing, check.run, shell.cwd)})
        result = _result(_CheckRun(shortened, shell, log, narrowing).to_its_end(), shell.cwd)
        if can_be_trusted(result, narrowing):
            return result
    return _result(_CheckRun(check, shell, log, None).to_its_end(), shell.cwd)


@dataclass(frozen=True)
class _Stretch:
    """A check as far as its next failure, or its end. Only a chain may have several."""

    run: Observed
    completion: Completion


@dataclass(frozen=True)
class _CheckRun:
    check: Check
    shell: Shell
    log: Path | None
    narrowing: Narrowing | None

    def to_its_end(self) -> list[_Stretch]:
        """Where a link of `a && b` has judged the code and found fault, the rest is run too."""
        chain, root, time_left = Chain.of(self.check.run), self.shell.cwd, self.check.timeout
        stretches: list[_Stretch] = []
        while True:
            run, link = self._go_on(chain, time_left) if stretches else self._observe(chain, time_left)
            if run.done.ok or run.done.ending == "timeout":
                return [*stretches, _Stretch(run, Completion())]
            failed, earlier = (
                steps_of(chain.part(link, link + 1).text, root),
                steps_of(chain.part(0, link).text, root),
            )
            found = completion(failed, earlier, run, vouched=self.check.runs_to_end)
            rest = chain.part(link + 1)
            if link + 1 == len(chain.links) or found.unfinished or not steps_of(rest.text, root):
                return [*stretches, _Stretch(run, found)]
            if not found.has_findings or len(rest.links) == len(chain.links):
                why = f"`{chain.links[link]}` fails, so nothing after it runs. Mend that"
                return [*stretches, _Stretch(run, Completion(unfinished=why))]
            stretches.append(_Stretch(run, found))
            chain, time_left = rest, max(time_left - run.done.seconds, 1)

    def _go_on(self, chain: Chain, timeout: float) -> tuple[Observed, int]:
        """As `_observe`, but the log is added to."""
        run, link = replace(self, log=None)._observe(chain, timeout)
        if self.log:
            with self.log.open("ab") as log:
                log.write(run.done.output.encode(errors="replace"))
        return run, link

    def _observe(self, chain: Chain, timeout: float) -> tuple[Observed, int]:
        """Run the chain once. Also gives the link at which it ended."""
        shell, root = self.shell, self.shell.cwd.resolve()
        trace = trace_command(chain.text, reader(shell.cwd))
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
            stand_ins = shims.write_shims(tools_in(steps_of(chain.text, root)), scratch / "bin")
            command = runtime.with_own_tools_first(
                chain.noting_progress(scratch / "link"), shell.cwd, stand_ins
            )
            if not self.check.junit and is_plain(trace):
                done = shell.sh(command, log=self.log, timeout=timeout)
                return Observed(done, done.output), chain.reached(scratch / "link")
            shell = shell.with_env(stack.enter_context(runtime.fresh_caches(shell.cwd, self.check.run)))
            junit_files = self.check.junit and test_reports.watch_junit_files(self.check.junit, root, trace)
            on_disk = trace_on_disk(chain.text, root)
            run = self._probed(shell, command, timeout, trace, on_disk)
            run = replace(run, ended=run.ended + shims.started(scratch / "bin"))
            link = chain.reached(scratch / "link")
        if junit_files:
            return replace(run, reports=junit_files.reports(run.output), has_own_reports=True), link
        # The probed tests may print what looks like another runner's report.
        printed = test_reports.printed_reports(run.output, root, started_by=on_disk if run.reports else None)
        return replace(run, reports=run.reports + printed), link

    def _probed(
        self, shell: Shell, command: str, timeout: float, trace: CommandTrace, on_disk: CommandTrace
    ) -> Observed:
        def run_with(variables: dict[str, str]) -> Observed:
            done = shell.with_env(variables).sh(command, log=self.log, timeout=timeout)
            tasks = trace.workspace_scripts | {name for _, name in on_disk.scripts}
            return Observed(done, diagnostics.without_labels(done.output, tasks))

        root, wants_reports = shell.cwd.resolve(), not self.check.junit
        for insists in (True, False):
            with test_reports.probing(
                root,
                replace(trace, commands=on_disk.commands),
                self.narrowing,
                means_of(shell.env, timeout),
                wants_reports=wants_reports,
                insists=insists,
            ) as probes:
                run = run_with(probes.variables(shell.env))
                if run.done.ok or not probes.were_refused(run.output):
                    if address := probes.remarks().taken_address:
                        raise AddressTaken(self.check, address)
                    reports = self._with_attachments(probes.reports(run.output))
                    return replace(run, reports=reports, ended=probes.ended(), remarks=probes.remarks())
        return run_with({})

    def _with_attachments(self, reports: list[Report]) -> list[Report]:
        """Nobody looks at those of a cross-run."""
        is_a_cross_run = self.narrowing and self.narrowing.tests_only
        return attachments.keep(reports, None if is_a_cross_run else self.log, self.shell.cwd)


def is_plain(trace: CommandTrace) -> bool:
    programs = {command.partition(" ")[0].strip("'") for command in trace.commands}
    return programs <= _PLAIN_PROGRAMS


def _result(stretches: list[_Stretch], root: Path) -> CheckResult:
    ends = [stretch.run.done for stretch in stretches]
    code, timed_out = ends[0].code, ends[-1].ending == "timeout"
    if timed_out and not code:  # a program may answer the signal that ends it by exiting 0
        code = _TIMEOUT_CODE
    reports = [report for stretch in stretches for report in stretch.run.reports]
    tests = test_reports.by_id(reports)
    failed = {id: test for id, test in tests.items() if test.outcome in ("failed", "broken")}
    remarks = sum((stretch.run.remarks for stretch in stretches), Remarks())
    result = CheckResult(
        attachments={
            id: [path.name for path in test.attachments] for id, test in tests.items() if test.attachments
        },
        warnings=list(remarks.warnings),
        code=code,
        timed_out=timed_out,
        seconds=sum(end.seconds for end in ends),
        tests={id: test.outcome for id, test in tests.items()} if reports else None,
        causes={id: cause(test) for id, test in failed.items()},
        messages={id: test.failure.message for id, test in failed.items()},
        missing_names={
            id: test.failure.missing_name
            for id, test in failed.items()
            if test.failure.missing_name and cause(test) == "missing-name"
        },
    )
    red = [stretch for stretch in stretches if not stretch.run.done.ok]
    if not red:
        return result
    faults, other_faults = [], []
    for stretch in red:
        its_faults, its_other_faults = _faults(stretch, root)
        if not its_faults and len(red) > 1:  # a link that fails without a word must not go unnoticed
            its_faults = its_other_faults = [f"exit code {stretch.run.done.code}"]
        faults += its_faults
        other_faults += its_other_faults
    shown = "\n".join(stretch.run.done.output for stretch in red)
    unloaded = None if tests else test_reports.load_failure(shown, root.resolve())
    return result.model_copy(
        update={
            "load_failure": cause(unloaded) if unloaded else None,
            "diagnostics": faults,
            "other_faults": other_faults if failing(result) else [],
            "excerpt": diagnostics.excerpt(shown, failing(result)),
            "unfinished": red[-1].completion.unfinished,
        }
    )


def _faults(stretch: _Stretch, root: Path) -> tuple[list[str], list[str]]:
    """Its diagnostics, and those of them for which its failed tests do not account."""
    output, found = stretch.run.output, stretch.completion
    read = diagnostics.of_a_script if found.is_home_made else diagnostics.diagnostics
    faults = read(output, root)
    if found.allows_warnings:
        faults = diagnostics.without_warnings(faults)
    tasks = diagnostics.failed_tasks(output, root) if found.has_several_tasks or not faults else []
    if not stretch.run.has_failed_tests:
        return faults + tasks, faults + tasks
    beside_tests = diagnostics.faults_beside_tests(output, root) if found.has_more_than_tests else []
    if found.allows_warnings:
        beside_tests = diagnostics.without_warnings(beside_tests)
    return faults + tasks, beside_tests + tasks
