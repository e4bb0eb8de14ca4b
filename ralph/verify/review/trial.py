"""One reply of the reviewer beside the files that it wrote, as the runner has seen them run."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ralph.model.browser_steps import Step
from ralph.model.objections import Addition, Objection
from ralph.model.text import clip, one_line
from ralph.project import file_kinds, syntax
from ralph.project.languages.support.reports import TestOutcome
from ralph.verify.checks import rules
from ralph.verify.checks.rules import file_of
from ralph.verify.diff import Diff
from ralph.verify.review import unreported
from ralph.verify.review.additions import additions_in, without_tests
from ralph.verify.review.citations import all_outcomes, has_passed, is_reportable, meant_by, spelled
from ralph.verify.review.file_runs import Fault, FileRuns, run_tests
from ralph.verify.review.objections import Complaint, withdrawn_by
from ralph.verify.review.reply import Citing, OnCriterion, Problem, ReviewReply
from ralph.verify.review.step_runs import StepRuns
from ralph.verify.review.subject import Subject
from ralph.verify.tampering.checked_work import CheckedWork

_MOST_UNREPORTED_FILES = 5


@dataclass(frozen=True)
class Trial:
    """The workspace holds `runs.tree` while it is asked."""

    subject: Subject
    reply: ReviewReply
    start: str
    """The work, without the tests of the objections that the reply withdraws."""
    runs: FileRuns
    steps: StepRuns
    whole: bool
    """The whole suite has run, and not only the reviewer's files."""
    ignored_files: Collection[str] = ()

    def again(self, tree: str, *, whole: bool = False) -> "Trial":
        """With other files of the reviewer's. Those that it had are saved."""
        workspace, whole = self.subject.verification.workspace, whole or self.whole
        theirs = workspace.git.changed_paths(tree, workspace.tree)
        workspace.restore(tree, "the reviewer's tests", expected=theirs)
        return replace(self, runs=run_tests(self.subject, tree, whole=whole), whole=whole)

    def without(self, paths: Iterable[str], tests: Collection[str]) -> "Trial":
        git, changes = self.subject.verification.workspace.git, self.written.changes
        tree = without_tests(git, self.runs.tree, self.additions, tests)
        return self.again(git.edited(tree, {path: changes[path].old for path in paths if path in changes}))

    # What ran

    @cached_property
    def written(self) -> Diff:
        return Diff(self.subject.verification.workspace.git, self.start, self.runs.tree)

    @cached_property
    def work(self) -> CheckedWork:
        """The story's work, with the reviewer's files as a part of it."""
        found = replace(self.subject.found, check_results=self.runs.results)
        return CheckedWork.of(self.subject.verification.of_the_files_now(), found)

    @cached_property
    def unreported_files(self) -> dict[str, str]:
        """The cited files that a check runs without a report on single tests, each with that check."""
        cited = [file_of(test) for test in self._spelled(self.reply.cited_tests())]
        cited += [file_of(test) for objection in self._standing for test in objection.tests]
        paths = [path for path in dict.fromkeys(cited) if self._may_be_unreported(path)]
        checks = unreported.silent_test_checks(self.subject, self.work) if paths else []
        red = [name for name in checks if rules.fault(self.runs.results[name])]
        changed = self.written.git.changed_paths(self.subject.checked_tree, self.runs.tree)
        if red:
            return {path: red[0] for path in paths if path in changed}
        found = {
            path: unreported.check_that_runs(self.work, checks, path)
            for path in paths[:_MOST_UNREPORTED_FILES]
        }
        return {path: check for path, check in found.items() if check}

    def _may_be_unreported(self, path: str) -> bool:
        exists = self.work.diff.new(path) is not None
        return file_kinds.is_test(path) and exists and not is_reportable(path, self.runs.outcomes)

    @cached_property
    def outcomes(self) -> dict[str, TestOutcome]:
        outcomes = dict(self.runs.outcomes)
        for path, check in self.unreported_files.items():
            outcomes[path] = "failed" if rules.fault(self.runs.results[check]) else "passed"
        return outcomes

    @cached_property
    def its_tests(self) -> list[str]:
        """The tests that this reviewer wrote."""
        old = {*all_outcomes(self.subject.found.check_results.values())}
        old |= {test for objection in self._standing for test in objection.tests}
        return [test for test in self.outcomes if file_of(test) in self.written.changes and test not in old]

    @cached_property
    def additions(self) -> list[Addition]:
        return additions_in(self.written, self.its_tests, self.subject.objections.reviews + 1)

    def is_red(self, test: str) -> bool:
        return self.outcomes.get(test) in ("failed", "broken")

    # What is cited

    def tests_of(self, citations: Iterable[str]) -> list[str]:
        """A whole file stands for none of its tests that failed before the story and still do."""
        known = {test for failures in self.subject.found.known_failures.values() for test in failures}
        tests = []
        for citation in self._spelled(citations):
            meant = self._meant_by(citation)
            tests += [test for test in meant if "::" in citation or test not in known]
        return list(dict.fromkeys(tests))

    def _meant_by(self, citation: str) -> list[str]:
        path, _, name = citation.partition("::")
        if name and path in self.unreported_files:  # the file stands for the test only if that is all of it
            return [path] if unreported.holds_only(path, self.work.diff.texts(path)[1], citation) else []
        if meant := meant_by(citation, self.outcomes):
            return meant
        text = self.work.diff.texts(path)[1] if name else ""  # a table may be cited by its title's template
        written = syntax.find_test(path, text, citation)
        in_the_file = [test for test in self.outcomes if written and file_of(test) == path]
        return [test for test in in_the_file if syntax.find_test(path, text, test) == written]

    def _spelled(self, citations: Iterable[str]) -> list[str]:
        paths = {*map(file_of, self.runs.outcomes), *self.written.changes}
        return [spelled(citation, self.subject.verification.workspace.root, paths) for citation in citations]

    @cached_property
    def _standing(self) -> list[Objection]:
        earlier = self.subject.objections
        return [each for each in earlier.standing if each not in withdrawn_by(self.reply, earlier)]

    def objections_to(self, criterion: str) -> list[Objection]:
        """Their tests and steps belong to the criterion, whether or not the reply cites them."""
        return [objection for objection in self._standing if objection.criterion == criterion]

    # What goes back to the reviewer

    @cached_property
    def faults(self) -> list[Fault]:
        """Those of its files. The others are the fault of contested tests."""
        faults = [
            fault
            for fault in self._faults_of_checks
            if not self.written.changes.keys().isdisjoint(fault.paths)
        ]
        for path, ignored in itertools.product(self.written.changes, self.ignored_files):
            is_used = ignored.rpartition("/")[2] in self.written.texts(path)[1]
            if is_used and any(self.is_red(test) for test in self.its_tests if file_of(test) == path):
                faults.append(Fault(f"{path} needs {ignored}, which git ignores, so it is gone.", [path]))
        for test in self.its_tests:
            if self.is_red(test) and self._is_cited(test) and self._errs_by_itself(test):
                text = f"{test} fails in its own code, and so shows nothing: {self._message(test)}"
                faults.append(Fault(text, tests=[test]))
        return faults

    @property
    def _faults_of_checks(self) -> list[Fault]:
        """A check that reports no tests fails when one of them does, and that is no fault."""
        return [fault for fault in self.runs.faults if fault.check not in self.unreported_files.values()]

    def faults_of_citations(self) -> Iterator[str]:
        for citation in self._spelled(self.reply.cited_tests()):
            if file_of(citation) in self.unreported_files and not self._meant_by(citation):
                yield (
                    f"{citation} cannot be told from the other tests in its file, as the check reports "
                    "no single tests. Cite a whole file: one that holds only tests of that criterion."
                )

    def faults_of_steps(self) -> Iterator[str]:
        if not self.subject.verification.toolchain.has_server:
            return
        for entry in self.reply.entries:
            if entry.browser and not self.counts(entry):
                verdict = self.steps.on_the_work(entry.browser).verdict
                yield f"Your browser steps went wrong: {clip(verdict.detail, 1500) or verdict.summary}"

    def counts(self, entry: Citing) -> bool:
        """Whether its steps say something of the work. After a yes, a step that loses its way does not."""
        outcome = self.steps.on_the_work(entry.browser).outcome
        is_a_yes = isinstance(entry, OnCriterion) and entry.met
        return outcome != "unusable" and not (outcome == "strayed" and is_a_yes)

    def _is_cited(self, test: str) -> bool:
        return test in self.tests_of(self.reply.cited_tests())

    def _errs_by_itself(self, test: str) -> bool:
        """A test may miss a name on purpose. But if it misses one by surprise, it is most likely a slip."""
        result = self.runs.result_with(test)
        cause = result.causes.get(test, "other") if result else "other"
        if cause == "own-error":
            return True
        is_broken = self.outcomes[test] == "broken"
        if result is None or cause != "missing-name":
            return is_broken
        task, name = self.subject.verification.job.task, result.missing_names.get(test)
        if (
            name
            and name.lower() in " ".join([task.title, task.description, *task.acceptance_criteria]).lower()
        ):
            return False
        objecting = [*(ruling for ruling in self.reply.criteria if not ruling.met), *self.reply.problems]
        return is_broken or not any(test in self.tests_of(entry.tests) for entry in objecting)

    def _message(self, test: str) -> str:
        if test in self.unreported_files:
            return clip(self.runs.results[self.unreported_files[test]].excerpt, 1000)
        result = self.runs.result_with(test)
        return clip(result.messages.get(test) or result.excerpt, 1000) if result else ""

    # What is held against the work

    def complaints(self) -> list[Complaint]:
        """The unmet criteria, and then the problems."""
        complaints = []
        for text, ruling in zip(self.subject.criteria, self.reply.criteria, strict=True):
            complaint = replace(self._complaint(ruling), criterion=text)
            if not ruling.met:
                complaints.append(complaint)
            elif complaint.is_demonstrated:
                reason = f"what the reviewer cites for it fails: {one_line(complaint.failure, 400)}"
                complaints.append(replace(complaint, reason=reason))
        return complaints + [self._complaint(problem) for problem in self.reply.problems]

    def _complaint(self, entry: Citing) -> Complaint:
        tests = [test for test in self.tests_of(entry.tests) if self.is_red(test)]
        steps = entry.browser
        if not steps or not self.counts(entry) or self.steps.on_the_work(steps).outcome == "passed":
            steps = []
        return Complaint(
            reason=entry.reason.strip(),
            tests=tests,
            browser=steps,
            failure=self._failure(tests, steps),
            repeats=entry.objection if isinstance(entry, Problem) else None,
        )

    def still_red(self) -> dict[int, str]:
        """How the tests or steps of earlier objections fail, by number. Only a contest gets that far."""
        failures = {}
        for objection in self._standing if self.subject.objections.contested else ():
            tests = [test for test in objection.tests if not has_passed(test, self.outcomes)]
            steps = objection.browser if objection.contest else []
            if steps and self.steps.on_the_work(steps).outcome == "passed":
                steps = []
            if tests or steps:
                failures[objection.number] = self._failure(tests, steps)
            elif objection.contest and objection.tests and self._faults_of_checks:
                failures[objection.number] = self._faults_of_checks[0].text
        return failures

    def _failure(self, tests: list[str], steps: list[Step]) -> str:
        lines = [f"{test}: {self._message(test) or 'it did not pass'}" for test in tests[:5]]
        if steps:
            verdict = self.steps.on_the_work(steps).verdict
            lines.append(clip(verdict.detail, 1500) or verdict.summary)
        return "\n".join(lines)
