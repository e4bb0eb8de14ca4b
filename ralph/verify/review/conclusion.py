"""From a trial to a Review: what cannot stay is taken out, and the rest becomes objections or evidence."""

import itertools
from collections.abc import Collection

from ralph.model.events import Notice
from ralph.model.objections import Objections
from ralph.model.review import Review
from ralph.model.text import clip, listed
from ralph.model.verdict import Ruling
from ralph.project import file_kinds
from ralph.verify.checks import attachments
from ralph.verify.checks.rules import file_of
from ralph.verify.review.additions import missing_from
from ralph.verify.review.citations import meant_by
from ralph.verify.review.evidence import evidence_of
from ralph.verify.review.objections import after_review, withdrawn_by
from ralph.verify.review.trial import Trial
from ralph.verify.stage_results import Results

_MOST_TRIMS = 2


def concluded(first: Trial) -> Results:
    _say_what_is_left_out(first)
    trial = _without_faults(first)
    if trial.written.changes and not trial.whole and (trial.complaints() or trial.still_red()):
        # They stay in the tree, so they must not fail the next attempt for a fault of their own.
        trial = _without_faults(trial.again(trial.runs.tree, whole=True))
    objections, failures = _objections(trial)
    trial = _without_faults(trial, objections)

    lost = [test for test in first.its_tests if test not in trial.outcomes]
    objections = _with_additions(objections, trial, lost)
    review = Review(
        rulings=_rulings(trial, objections),
        objections=objections,
        failures=failures,
        test_changes_justified=trial.reply.test_changes_justified,
        files=_left_by_tests(trial),
    )
    if not review.approves:
        return Results(review=_with_visits(review, trial))
    review = _with_evidence(review, trial, left_out=bool(first.faults))
    if trial.runs.tree != trial.subject.checked_tree:  # so that the next story need not run the suite first
        verification = trial.subject.verification
        for name, check in verification.toolchain.checks.items():
            verification.runner.remember(check, trial.runs.results[name])
    return Results(
        review=_with_visits(review, trial),
        check_results=trial.runs.results,
        page_errors=tuple(error for visit in trial.steps.visits for error in visit.page_errors),
    )


def _say_what_is_left_out(trial: Trial) -> None:
    verification = trial.subject.verification
    if blamed := sorted({name for fault in trial.faults for name in fault.tests or fault.paths}):
        message = f"What the reviewer wrote is left out where it errs or fails a check: {listed(blamed)}"
        verification.workspace.emit(Notice(story=verification.job.task.id, message=message))


def _with_visits(review: Review, trial: Trial) -> Review:
    """Last, as the steps meet the old code only when they are weighed."""
    verdicts = [visit.verdict for visit in trial.steps.visits]
    files = [*review.files, *(name for verdict in verdicts for name in verdict.files)]
    walkthroughs = [each for verdict in verdicts for each in verdict.walkthroughs]
    return review.model_copy(update={"files": files, "walkthroughs": walkthroughs})


def _without_faults(trial: Trial, objections: Objections | None = None) -> Trial:
    """Take out what is blamed, and in the end all that the reviewer wrote.

    Once the `objections` are known, so is what serves no purpose.
    """
    for trims in itertools.count():
        paths = [path for fault in trial.faults for path in fault.paths]
        tests = [test for fault in trial.faults for test in fault.tests]
        if objections:
            paths += _files_that_nothing_runs(trial)
            tests += _red_in_vain(trial, objections)
        if not paths and not tests:
            break
        if trims == _MOST_TRIMS:
            return trial.again(trial.start)
        trial = trial.without(paths, tests)
    return trial


def _objections(trial: Trial) -> tuple[Objections, dict[int, str]]:
    """With how the tests of each open one fail."""
    still_red = trial.still_red()
    objections, blocking = after_review(trial.subject.objections, trial.reply, trial.complaints(), still_red)
    return objections, still_red | {number: each.failure for number, each in blocking.items() if each.failure}


def _red_in_vain(trial: Trial, objections: Objections) -> list[str]:
    """The reviewer's tests that fail, and belong to no objection."""
    demonstrations = {test for objection in objections.open for test in objection.tests}
    return [test for test in trial.its_tests if trial.is_red(test) and test not in demonstrations]


def _files_that_nothing_runs(trial: Trial) -> list[str]:
    paths = list(trial.written.changes)
    with_tests = {file_of(test) for test in trial.its_tests if trial.outcomes[test] != "skipped"}
    if not with_tests and not any(entry.browser for entry in trial.reply.entries):
        return paths
    return [path for path in paths if file_kinds.is_test_case(path) and path not in with_tests]


def _with_additions(objections: Objections, trial: Trial, lost: Collection[str]) -> Objections:
    """The ledger as it fits the files that stay."""
    raised = [
        objection.model_copy(update={"tests": [test for test in objection.tests if test not in lost]})
        if objection.state == "open"
        else objection
        for objection in objections.raised
    ]
    withdrawn = {test for each in withdrawn_by(trial.reply, trial.subject.objections) for test in each.tests}
    earlier = [
        addition.model_copy(update={"tests": [test for test in addition.tests if test not in withdrawn]})
        for addition in objections.additions
        if addition not in missing_from(trial.written.git, trial.start, [addition])
    ]
    return objections.model_copy(update={"raised": raised, "additions": earlier + trial.additions})


def _rulings(trial: Trial, objections: Objections) -> list[Ruling]:
    unmet = {objection.criterion: objection.reason for objection in objections.open}
    return [
        Ruling(index=ruling.index, met=text not in unmet, reason=clip(unmet.get(text, ruling.reason), 1500))
        for text, ruling in zip(trial.subject.criteria, trial.reply.criteria, strict=True)
    ]


def _with_evidence(review: Review, trial: Trial, *, left_out: bool) -> Review:
    subject = trial.subject
    replaced: dict[str, list[str]] = {}
    for old, citations in trial.reply.replaced.items():
        passing = [test for test in trial.tests_of(citations) if trial.outcomes[test] == "passed"]
        replaced |= dict.fromkeys(meant_by(old.strip(), subject.removed_tests), passing)
    if not subject.verification.job.policy.needs_evidence:
        return review
    weighing = evidence_of(trial, left_out)
    return review.model_copy(
        update={"criteria": weighing.criteria, "noticed": weighing.noticed, "replaced": replaced}
    )


def _left_by_tests(trial: Trial) -> list[str]:
    """The screenshots and traces of the cited tests, as far as no check's verdict has them."""
    subject = trial.subject
    shown = {name for verdict in subject.found.verdicts for name in verdict.files}
    earlier = {
        test
        for result in subject.found.check_results.values()
        for test, names in result.attachments.items()
        if shown.intersection(names)
    }
    cited = set(trial.tests_of(trial.reply.cited_tests())) - earlier
    return attachments.of_tests(trial.runs.results.values(), cited.__contains__, subject.verification.logs)
