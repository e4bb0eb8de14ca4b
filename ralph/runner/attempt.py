"""One attempt: a Job goes in, an Outcome comes out. Nothing here moves a branch or writes the PRD."""

from dataclasses import replace
from pathlib import Path

from ralph.agents import Agents, Request, Response
from ralph.model.ending import Halt
from ralph.model.events import Judged, Notice
from ralph.model.verdict import Kind, Verdict
from ralph.project.templates import Templates
from ralph.project.workspace import disturbance
from ralph.project.workspace.claim import Claim
from ralph.project.workspace.head import Disturbed
from ralph.project.workspace.watched import WatchedFiles
from ralph.runner.reply import read_lesson, read_reply
from ralph.system import disk, journal
from ralph.verify import running_attempt
from ralph.verify.environment import Environment
from ralph.verify.guards.agent_cleanup import Cleanup, clean_up, watch_documents
from ralph.verify.job import Job, Lesson, Outcome, Reply
from ralph.verify.pipeline import Judgement, judge, judge_failed
from ralph.verify.review.reviewer import Reviewer
from ralph.verify.review.subject import removed_tests
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification


def attempt(job: Job, environment: Environment, logs: Path) -> Outcome:
    """A Halt is in the outcome, together with the work so far.

    If that is not known, or after any other exception, the workspace's claim tells the clean-up what to park.
    """
    agents, lesson = environment.agents(job.config.limits, job.budget), None
    logs.mkdir(parents=True, exist_ok=True)
    claim = environment.workspace.claim
    claim.set(Claim(story=job.task.id, base=job.base, work=job.start))
    try:
        if job.finished:
            outcome = _judged(job, environment, agents, logs, job.finished, [])
        else:
            lesson = _analyse(job, environment, agents, logs)
            response, cleanup = _implement(job, environment, agents, logs, lesson)
            outcome = _verify(job, environment, agents, logs, response, cleanup)
    except Halt as halt:
        if claim.work is None:
            raise
        outcome = Outcome(tree=claim.work, halt=halt.ending)
    return outcome.model_copy(update={"lesson": lesson, "unaccounted": agents.unaccounted})


def verify_again(job: Job, environment: Environment, logs: Path, outcome: Outcome) -> Outcome:
    """Judge work that passed elsewhere, or on another base, as it now stands in this environment."""
    job = job.model_copy(update={"objections": outcome.objections or job.objections})
    verification = Verification.of(job, environment, logs, outcome.reply.browser, "landing")
    judgement = judge(verification, Results(review=outcome.review, void_review=outcome.void_review))
    again = _outcome(judgement, outcome.reply)
    # The reviewer's tests are in the work by now, but `tested` is about those that were there before it.
    evidence = [label for label in again.evidence if label != "tested" or label in outcome.evidence]
    return again.model_copy(update={"lesson": outcome.lesson, "evidence": evidence})


def _analyse(job: Job, environment: Environment, agents: Agents, logs: Path) -> Lesson | None:
    if job.analysis is None:
        return None
    request = Request("analyze", job.analysis, logs / "analysis.log", job.task.id, job.attempt)
    try:
        lesson = read_lesson(environment.consult(agents, job.config.agent, request))
    except Disturbed:  # the attempt can do without the analyst
        disturbance.resume(environment.workspace, job.start)
        return None
    if lesson:
        message = f"The analyst: {lesson.cause} Its guardrail: {lesson.guardrail}"
        environment.workspace.emit(Notice(story=job.task.id, message=message))
    return lesson


def _implement(
    job: Job, environment: Environment, agents: Agents, logs: Path, lesson: Lesson | None
) -> tuple[Response, Cleanup]:
    prompt = job.prompt
    if lesson:
        prompt += "\n" + Templates(job.templates).render("lesson", lesson=lesson)
    _write_log(environment, logs / journal.PROMPT, prompt)
    request = Request(
        role="implement",
        prompt=prompt,
        log=logs / journal.OUTPUT,
        story=job.task.id,
        attempt=job.attempt,
        keep_session=job.keep_session,
        session=job.session,
    )
    environment.workspace.claim.set(Claim(story=job.task.id, base=job.base))
    environment.workspace.files.before_agent()
    watched = WatchedFiles(environment.workspace.root, [*environment.watched_names, *job.own.ticked])
    documents = watch_documents(environment.workspace, job)
    try:
        with running_attempt.announced(job, environment) as output:
            screenshots = output if job.toolchain.has_server else None
            response = agents.ask(job.config.agent, replace(request, readable=screenshots))
    finally:
        cleanup = clean_up(environment, job, watched, documents)
        environment.workspace.claim.set(
            Claim(story=job.task.id, base=job.base, work=environment.workspace.tree)
        )
    return response, cleanup


def _verify(
    job: Job, environment: Environment, agents: Agents, logs: Path, response: Response, cleanup: Cleanup
) -> Outcome:
    reply = read_reply(response, cleanup, job.steps)
    changed = environment.workspace.tree != job.start or bool(cleanup.offences) or reply.browser != job.steps
    objections = job.objections.with_contests(reply.contests)
    changed = changed or len(objections.contested) > len(job.objections.contested)
    job = job.model_copy(update={"objections": objections})
    outcome = _judged(job, environment, agents, logs, reply, cleanup.offences + _unfinished(response, reply))
    verdicts = list(outcome.verdicts)
    if response.trouble == "crash" and not outcome.passed:
        crash = Verdict(name="agent", kind="crash", stage="agent", ok=False, summary=response.message)
        environment.workspace.emit(Judged(story=job.task.id, verdict=crash))
        verdicts.append(crash)
    changed = changed or any(verdict.kind == "hidden-work" for verdict in verdicts)
    return outcome.model_copy(update={"verdicts": verdicts, "changed": changed, "session": response.session})


def _judged(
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


def _unfinished(response: Response, reply: Reply) -> list[Verdict]:
    """Work that the agent did not finish is not judged. An exit code alone is no such sign."""
    if reply.blocked:
        summary = f"the agent is blocked: {reply.blocked}"
        return [Verdict(name="blocked", kind="blocked", stage="agent", ok=False, summary=summary)]
    if response.trouble == "overflow":
        return [_cut_off("context", "overflow", response.message)]
    if response.trouble in ("timeout", "idle"):
        return [_cut_off("time-out", "timeout", response.message)]
    return []


def _cut_off(name: str, kind: Kind, summary: str) -> Verdict:
    advice = (
        "Its work so far is still there. Go on from it in small steps, and run nothing that waits for ever."
    )
    return Verdict(
        name=name, kind=kind, stage="agent", ok=False, summary=summary, detail=advice, failures=[name]
    )


def _outcome(judgement: Judgement, reply: Reply) -> Outcome:
    verification, results, decision = judgement.verification, judgement.results, judgement.decision
    _write_log(verification.environment, verification.logs / journal.DIFF, verification.diff.patch)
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


def _write_log(environment: Environment, path: Path, text: str) -> None:
    path.write_text(environment.shell.secrets.mask(text), "utf-8", errors="replace")
