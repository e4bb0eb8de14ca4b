"""One review, from the first question to what it comes to.

A void reply is asked for once more. Demonstrations that cannot be used go back once, and then count for
nothing. Neither costs the implementer an attempt.
"""

import itertools
import json
from dataclasses import replace

from ralph.agents import Response
from ralph.model.text import clip, listed
from ralph.verify.diff import Diff
from ralph.verify.review.additions import was_changed, without_tests
from ralph.verify.review.changes import sort_changes
from ralph.verify.review.conclusion import concluded
from ralph.verify.review.file_runs import run_tests
from ralph.verify.review.objections import withdrawn_by
from ralph.verify.review.reply import ReviewReply, UnusableReply, read_reply
from ralph.verify.review.reviewer import Reviewer, SentBack
from ralph.verify.review.step_runs import StepRuns
from ralph.verify.review.subject import Subject
from ralph.verify.review.trial import Trial
from ralph.verify.stage_results import Results


def review(subject: Subject, reviewer: Reviewer) -> Results:
    """Afterwards the workspace holds the work, with those of the reviewer's tests that stay."""
    numbers = itertools.count(1)
    steps, trial, problem = StepRuns(subject.verification, "review-browser"), None, ""
    while trial is None:
        number = next(numbers)
        response = reviewer.ask(subject, number, problem=problem)
        try:
            reply = read_reply(response, len(subject.criteria), is_last_try=number == 2)
            trial = try_out(subject, response, reply, steps)
        except UnusableReply as void:
            problem = str(void)
            _put_back(subject, subject.verification.diff.new_tree)
            if number == 2 or response.trouble == "unavailable":
                return Results(void_review=problem)

    if sent_back := to_send_back(trial, trial.reply.model_dump(exclude_defaults=True)):
        # There is a ruling already, so a second that never comes must not end the run.
        response = reviewer.ask(replace(subject, is_optional=True), next(numbers), sent_back=sent_back)
        try:
            trial = try_out(subject, response, read_reply(response, len(subject.criteria)), steps)
        except UnusableReply:
            _put_back(subject, trial.runs.tree)
    return concluded(trial)


def to_send_back(trial: Trial, reply: object) -> SentBack | None:
    faults = [*(fault.text for fault in trial.faults), *trial.faults_of_citations(), *trial.faults_of_steps()]
    if not faults:
        return None
    return SentBack(clip(json.dumps(reply, ensure_ascii=False), 20_000), list(dict.fromkeys(faults))[:8])


def _put_back(subject: Subject, tree: str) -> None:
    subject.verification.workspace.restore(tree, "what a void review changed")


def try_out(subject: Subject, response: Response, reply: ReviewReply, steps: StepRuns) -> Trial:
    """Take up the files that the reviewer may add and needs, and run them. Raises UnusableReply."""
    verification = subject.verification
    workspace, git = verification.workspace, verification.workspace.git
    start, left = _without_withdrawn_tests(subject, reply)
    diff = Diff(git, start, left)
    written = sort_changes(verification, diff, reply)
    who = "reviewer" if subject.has_criteria else "auditor"
    if reply.approves and (written.forbidden or response.changed_files):
        names = f" ({listed(written.forbidden, 3)})" if written.forbidden else ""
        raise UnusableReply(f"the {who} changed files that it may not{names}, which have been put back")

    def with_only(paths: list[str]) -> str:
        return git.edited(start, {path: diff.changes[path].new for path in paths})

    tree, whole = with_only(written.needed), subject.is_last or not reply.approves
    harmless = set(git.changed_paths(tree, workspace.tree)).difference(written.forbidden)
    forbidden = f"what the {who} changed, though it may only add tests"
    workspace.restore(tree, forbidden, safe=[verification.diff.new_tree], expected=harmless)
    trial = Trial(
        subject, reply, start, run_tests(subject, tree, whole=whole), steps, whole, response.ignored_files
    )
    if written.spare and (trouble := _trouble(trial)):
        with_spare = trial.again(with_only(written.needed + written.spare))
        return with_spare if _trouble(with_spare) < trouble else with_spare.again(trial.runs.tree)
    return trial


def _trouble(trial: Trial) -> int:
    red = [test for test in trial.tests_of(trial.reply.cited_tests()) if trial.is_red(test)]
    return len(trial.faults) + len(red)


def _without_withdrawn_tests(subject: Subject, reply: ReviewReply) -> tuple[str, str]:
    """The work, and what the reviewer left. A withdrawn test that it has rewritten is its own."""
    workspace, earlier = subject.verification.workspace, subject.objections
    git, work, left = workspace.git, subject.verification.diff.new_tree, workspace.tree
    withdrawn = withdrawn_by(reply, earlier)
    kept = {test for each in earlier.standing if each not in withdrawn for test in each.tests}
    tests = [test for objection in withdrawn for test in objection.tests if test not in kept]
    if not tests:
        return work, left
    as_they_were = [test for test in tests if not was_changed(git, work, left, test)]
    additions = earlier.additions
    return without_tests(git, work, additions, tests), without_tests(git, left, additions, as_they_were)
