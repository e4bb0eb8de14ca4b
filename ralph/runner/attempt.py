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
from ralph.system import journal
from ralph.verify import running_attempt
from ralph.verify.environment import Environment
from ralph.verify.guards.agent_cleanup import Cleanup, clean_up, watch_documents
from ralph.verify.job import Job, Lesson, Outcome, Reply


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
    environment.write_log(logs / journal.PROMPT, prompt)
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
    from ralph.runner.judging import judged  # see commands/warm_up.py

    return judged(job, environment, agents, logs, reply, failures)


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
