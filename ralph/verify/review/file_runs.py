"""Runs the tests that a reviewer wrote, and the checks other than tests. The whole suite only if asked."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ralph.model.config import Check
from ralph.model.text import clip
from ralph.project.languages.support.reports import Narrowing, TestOutcome
from ralph.verify.checks import rules
from ralph.verify.checks.diagnostics import excerpt
from ralph.verify.checks.narrowing import lints_file_by_file, passes_over
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import file_of
from ralph.verify.diff import Diff
from ralph.verify.flaky import Reruns
from ralph.verify.guards.files import rejections
from ralph.verify.review.citations import all_outcomes
from ralph.verify.review.subject import Subject
from ralph.verify.stage_results import Results
from ralph.verify.verification import PRE_COMMIT_HOOK

_MOST_ROUNDS = 3


@dataclass(frozen=True)
class Fault:
    """Why something that the reviewer wrote cannot be used. It blames `tests`, or else `paths`."""

    text: str
    paths: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    check: str | None = None


@dataclass(frozen=True)
class FileRuns:
    tree: str
    """The files that they ran on, which a formatter may have tidied."""
    results: dict[str, CheckResult]
    """By check. Where only some files ran, the other tests are as the stages found them."""
    faults: list[Fault]
    """What fails that did not fail before, apart from the tests in the changed files."""

    @cached_property
    def outcomes(self) -> dict[str, TestOutcome]:
        return all_outcomes(self.results.values())

    def result_with(self, test: str) -> CheckResult | None:
        """That of the first check in which the test is red."""
        return next((result for result in self.results.values() if test in rules.failing(result)), None)


def run_tests(subject: Subject, tree: str, *, whole: bool) -> FileRuns:
    """Leaves the workspace at the tree that it returns. What it held is not saved."""
    workspace = subject.verification.workspace
    workspace.files.switch(tree)
    for _ in range(_MOST_ROUNDS):
        paths = workspace.git.changed_paths(subject.checked_tree, tree)
        if not paths:
            return FileRuns(tree, subject.found.check_results, [])
        if faults := list(_guards(subject, tree)):
            return FileRuns(workspace.tree, subject.found.check_results, faults)
        runs = _run_once(_with_new_checks(subject), tree, paths, whole)
        if runs.tree == tree:
            return runs
        tree = runs.tree
    return replace(runs, faults=[Fault("The checks rewrite these files again each time.", paths)])


def _with_new_checks(subject: Subject) -> Subject:
    """A project's first test is what makes its test runner detectable."""
    now = subject.verification.of_the_files_now()
    new = {name: CheckResult(code=0) for name in now.checks if name not in subject.found.check_results}
    if not new:
        return subject
    return replace(subject, verification=now, found=subject.found + Results(check_results=new))


def _guards(subject: Subject, tree: str) -> Iterator[Fault]:
    verification = subject.verification
    diff = Diff(verification.workspace.git, verification.diff.new_tree, tree)
    for verdict in rejections(replace(verification, diff=diff)):
        yield Fault(f"What you wrote cannot be committed: it {verdict.summary}.", list(diff.changes))


def _run_once(subject: Subject, tree: str, paths: list[str], whole: bool) -> FileRuns:
    verification, faults = subject.verification, list(_hook(subject, paths))
    workspace, results = verification.workspace, dict(subject.found.check_results)

    def begin(names: str) -> None:
        verification.begin("check", f"{names}, with the reviewer's tests")

    checks = _checks_for(subject, paths)
    parts = {} if whole else {name: part for name in checks if (part := _part_to_run(subject, name, paths))}
    for name in verification.runner.in_turn(checks, begin, "review", parts=parts):
        results[name] = _run_check(subject, name, parts.get(name))
        faults += _faults_of(subject, name, results[name], paths)
    changes = workspace.git.changes(tree, workspace.files.snapshot())
    tidied = {path: new for path, _, new in changes if path in paths and new}
    workspace.restore_after_checks(workspace.git.edited(tree, tidied), snapshot=False)
    return FileRuns(workspace.tree, results, faults)


def _checks_for(subject: Subject, paths: list[str]) -> dict[str, Check]:
    """Those that these files may bear on."""
    verification, results = subject.verification, subject.found.check_results
    return {
        name: check
        for name, check in verification.checks.items()
        if name not in verification.own_checks
        or not passes_over(paths, check.run, results[name], verification.workspace.root)
    }


def _part_to_run(subject: Subject, name: str, paths: list[str]) -> Narrowing | None:
    """None if the check has to run whole."""
    verification, before = subject.verification, subject.found.check_results[name]
    if before.tests is not None:
        return Narrowing(paths, {*paths, *map(file_of, before.tests)} - {""})
    if not before.code and lints_file_by_file(verification.checks[name].run, verification.workspace.root):
        return Narrowing(paths, ())
    return None


def _hook(subject: Subject, paths: list[str]) -> Iterator[Fault]:
    hooks = subject.verification.environment.hooks
    if hooks and hooks.has("pre-commit"):
        done = subject.verification.run_hook(hooks, f"{PRE_COMMIT_HOOK} review")
        if not done.ok:
            said = excerpt(done.output, [], 1500)
            yield Fault(f"The {PRE_COMMIT_HOOK} fails with what you wrote:\n{said}", _blamed(paths, said))


def _run_check(subject: Subject, name: str, part: Narrowing | None) -> CheckResult:
    verification, before = subject.verification, subject.found.check_results[name]
    check, log = verification.checks[name], f"{name} review"
    passed = set(rules.tests_that(before, "passed"))
    reruns = Reruns(verification.runner, only=passed, without_tests=not rules.fault(before))
    if part is None:
        return reruns.run(check, log)
    result = reruns.run_only(check, log, part)
    if before.tests is None:
        return result
    others = {test: outcome for test, outcome in before.tests.items() if file_of(test) not in part.files}
    update = {
        "tests": others | (result.tests or {}),
        "attachments": before.attachments | result.attachments,
        "seconds": before.seconds,
    }
    is_as_before = not result.code or rules.found_no_tests(result)
    return (before if is_as_before else result).model_copy(update=update)


def _faults_of(subject: Subject, name: str, result: CheckResult, paths: list[str]) -> Iterator[Fault]:
    before, command = subject.found.check_results[name], subject.verification.checks[name].run
    said = clip(result.excerpt, 1500)
    red = [test for test in rules.failing(result) if test not in rules.failing(before)]
    passed_before = rules.tests_that(before, "passed")
    now = result.tests or {}
    if broken := [
        test
        for test in passed_before
        if now.get(test) != "passed" and (test in red or file_of(test) in paths)
    ]:
        in_their_files = [path for path in paths if path in map(file_of, broken)]
        text = f"With what you wrote, tests that passed no longer do: {rules.named(broken)}\n{said}"
        yield Fault(text.strip(), in_their_files or paths)
    elif red and (result.timed_out or not rules.within(result.other_faults, before.other_faults)):
        others = "\n".join(result.other_faults)
        yield Fault(
            f"`{command}` finds fault with what you wrote:\n{clip(others, 1500)}", _blamed(paths, others)
        )
    elif not red and rules.fault(result, before) and not _fails_as_before(result, before):
        text = f"`{command}` fails with what you wrote: {rules.fault(result, before)}\n{said}"
        yield Fault(text.strip(), _blamed(paths, "\n".join([*result.diagnostics, said])), check=name)


def _fails_as_before(result: CheckResult, before: CheckResult) -> bool:
    return rules.shows_no_new_failure(result, before) and (result.unfinished == before.unfinished)


def _blamed(paths: list[str], output: str) -> list[str]:
    """Those that a tool names, or else all."""
    return [path for path in paths if path.rpartition("/")[2] in output] or paths
