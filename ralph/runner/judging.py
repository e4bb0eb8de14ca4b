"""Takes work through verification, and makes an Outcome of the judgement."""

from pathlib import Path

from ralph.agents import Agents
from ralph.model.verdict import Verdict
from ralph.project.templates import Templates
from ralph.system import disk, journal
from ralph.verify.environment import Environment
from ralph.verify.job import Job, Outcome, Reply
from ralph.verify.pipeline import Judgement, judge, judge_failed
from ralph.verify.review.reviewer import Reviewer
from ralph.verify.review.subject import removed_tests
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def judged(
    job: Job, environment: Environment, agents: Agents, logs: Path, reply: Reply, failures: list[Verdict]
) -> Outcome:
    """`failures` are those that are known already."""
    verification = Verification.of(job, environment, logs, reply.browser, "attempt")
    if failures:
        judgement = judge_failed(verification, failures)
    else:
        judgement = judge(verification, Reviewer(agents, Templates(job.templates)))
    if not judgement.decision.passes:  # a full disk is not the story's failure
        disk.require_room(environment.workspace.root)
    return _outcome(judgement, reply)


def verify_again(job: Job, environment: Environment, logs: Path, outcome: Outcome) -> Outcome:
    """Judge work that passed elsewhere, or on another base, as it now stands in this environment."""
    job = job.model_copy(update={"objections": outcome.objections or job.objections})
    verification = Verification.of(job, environment, logs, outcome.reply.browser, "landing")
    judgement = judge(verification, Results(review=outcome.review, void_review=outcome.void_review))
    again = _outcome(judgement, outcome.reply)
    # The reviewer's tests are in the work by now, but `tested` is about those that were there before it.
    evidence = [label for label in again.evidence if label != "tested" or label in outcome.evidence]
    return again.model_copy(update={"lesson": outcome.lesson, "evidence": evidence})


def _outcome(judgement: Judgement, reply: Reply) -> Outcome:
    verification, results, decision = judgement.verification, judgement.results, judgement.decision
    verification.environment.write_log(verification.logs / journal.DIFF, verification.diff.patch)
    if decision.passes:  # only the steps that showed something are kept with the story
        reply = reply.model_copy(update={"browser": list(results.agents_steps)})
    review = results.review
    replacements = review.replaced if review else {}
    return Outcome(
        tree=verification.workspace.tree,
        passed=decision.passes,
        verdicts=list(results.verdicts),
        evidence=list(decision.evidence),
        findings=judgement.findings,
        review=review,
        void_review=results.void_review,
        objections=review.objections if review else verification.job.objections,
        replaced={test: replacements.get(test, []) for test in removed_tests(verification, results)},
        reply=reply,
        files=list(verification.diff.changes),
        toolchain=verification.toolchain,
    )
