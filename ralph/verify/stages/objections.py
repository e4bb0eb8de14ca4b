"""Holds the work to the tests and browser steps with which a reviewer has demonstrated its objections."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from ralph.model.objections import Objection
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.verify.checks.rules import file_of, named
from ralph.verify.guards.rejection import rejection
from ralph.verify.review.additions import was_changed, without_additions, without_tests
from ralph.verify.review.citations import all_outcomes, has_passed, is_reportable
from ralph.verify.review.step_runs import StepRuns
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification

_WAY_OUT = "Make it pass as it is. If it is wrong, contest the objection in your reply."


def guard_objections(verification: Verification) -> Results:
    """The implementer may not change an objection's tests, nor the fixtures that came with them."""
    job, workspace = verification.job, verification.workspace
    if verification.phase != "attempt":
        return Results()
    tests = {test for objection in job.objections.standing for test in objection.tests}
    additions = job.objections.additions
    reviews = {addition.review for addition in additions if tests.intersection(addition.tests)}
    guarded = [test for addition in additions for test in addition.tests if test in tests]
    guarded += [each.path for each in additions if each.review in reviews and each.is_new and not each.tests]
    paths = sorted(
        {file_of(each) for each in guarded if was_changed(workspace.git, job.start, workspace.tree, each)}
    )
    if not paths:
        return Results()
    as_they_were = {
        path: old for path, old, _ in workspace.git.changes(job.start, workspace.tree) if path in paths
    }
    workspace.restore(workspace.git.edited(workspace.tree, as_they_were), "changes to the reviewer's tests")
    advice = f"The reviewer's test has been put back. {_WAY_OUT}"
    return verification.report(
        rejection("the reviewer's tests", f"changed the reviewer's test in {listed(paths)}", advice)
    )


@contextlib.contextmanager
def without_contested_tests(verification: Verification) -> Iterator[Verification]:
    """The checks run without them. Afterwards they are back, for the reviewer to rule on."""
    objections, workspace = verification.job.objections, verification.workspace
    git, whole = workspace.git, workspace.tree
    contested = [test for objection in objections.contested for test in objection.tests]
    rest = without_tests(git, whole, objections.additions, contested) if contested else whole
    if rest == whole:
        yield verification
        return
    workspace.files.switch(rest)
    yield verification.of_the_files_now()
    merged, _ = git.rebase_tree(rest, whole, workspace.tree)
    as_they_were = git.edited(workspace.tree, {path: new for path, _, new in git.changes(rest, whole)})
    workspace.restore(merged or as_they_were, "the contested tests", safe=[rest])


def objections_mended(verification: Verification, found: Results) -> Results:
    """A failing test has failed its check already. This finds one that did not run, and runs the steps."""
    outcomes, results = all_outcomes(found.check_results.values()), Results()
    steps = StepRuns(verification, "objection-browser")
    for objection in verification.job.objections.standing:
        if objection.contest:
            continue
        there = [test for test in objection.tests if not _was_left_out(verification, test)]
        reportable = [test for test in there if is_reportable(file_of(test), outcomes)]
        if missing := [test for test in reportable if not has_passed(test, outcomes)]:
            summary = f"the reviewer's test did not pass: {named(missing, 3)}"
            results += verification.report(
                _of(objection, Verdict(name="", stage="check", ok=False, summary=summary))
            )
        if objection.browser:
            results += verification.report(_of(objection, steps.on_the_work(objection.browser).verdict))
    return results


def _was_left_out(verification: Verification, test: str) -> bool:
    """Together with a contested test, as no parser could part them. The review runs it."""
    objections = verification.job.objections
    contested = {each for objection in objections.contested for each in objection.tests}
    return any(test in each.tests and contested.intersection(each.tests) for each in objections.additions)


def _of(objection: Objection, verdict: Verdict) -> Verdict:
    detail = "" if verdict.ok else f"{verdict.detail}\n{_WAY_OUT}".strip()
    return verdict.model_copy(update={"name": f"objection {objection.number}", "detail": detail})


def apart_from_reviewers_tests(verification: Verification, found: Results) -> Results:
    """A file of tests that only a reviewer has added to is not one that the work has changed."""
    job, git = verification.job, verification.workspace.git
    if not job.objections.additions:
        return found
    implementers = without_additions(git, verification.workspace.tree, job.objections.additions)
    theirs = {addition.path for addition in job.objections.additions}
    theirs -= set(git.changed_paths(job.base_tree, implementers))
    return replace(found, changed_tests=found.changed_tests - theirs)
