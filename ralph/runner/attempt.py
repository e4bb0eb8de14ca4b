"""One attempt: a Job goes in, an Outcome comes out. Nothing here moves a branch or writes the PRD."""

from pathlib import Path
from typing import Any

from ralph.agents import Agents, Request, Response
from ralph.model.ending import Halt
from ralph.model.events import Judged, Notice
from ralph.model.findings import Findings
from ralph.model.text import clip, one_line
from ralph.model.verdict import Evidence, Kind, Verdict
from ralph.project.templates import Templates
from ralph.project.workspace.claim import Claim
from ralph.system import journal
from ralph.verify.environment import Environment
from ralph.verify.guards import agent_cleanup
from ralph.verify.job import Job, Lesson, Outcome, Reply
from ralph.verify.pipeline import judge
from ralph.verify.stages.review import consult, review
from ralph.verify.verification import Verification

_LABELS: list[Evidence] = ["checked", "proven", "tested", "reviewed"]
_MOST_DIFF_BYTES = 2_000_000


def attempt(job: Job, environment: Environment, logs: Path) -> Outcome:
    """A Halt does not escape: it is in the outcome, together with the work so far."""
    workspace, agents, lesson = environment.workspace, _agents(job, environment), None
    logs.mkdir(parents=True, exist_ok=True)
    workspace.claim.set(Claim(story=job.story.id, base=job.base))
    try:
        lesson = _analyse(job, environment, agents, logs)
        response, findings = _implement(job, environment, agents, logs, lesson)
        reply = _read_reply(response, findings, job)
        changed = workspace.tree != job.start or bool(findings.offences) or reply.browser != job.steps
        verification = judge(
            Verification(job, environment, agents, logs, reply.browser),
            findings.offences + _unfinished(response, reply),
        )
        if response.trouble == "crash" and not verification.has_passed:
            crash = Verdict(name="agent", kind="crash", stage="agent", ok=False, summary=response.message)
            workspace.emit(Judged(story=job.story.id, verdict=crash))
            verification.verdicts.append(crash)
        changed |= any(verdict.kind == "hidden-work" for verdict in verification.verdicts)
        outcome = _outcome(verification, reply, changed=changed, session=response.session)
    except Halt as halt:
        outcome = Outcome(tree=workspace.files.snapshot(), halt=halt.ending)
    return outcome.model_copy(update={"lesson": lesson, "unaccounted": agents.unaccounted})


def verify_again(job: Job, environment: Environment, logs: Path, outcome: Outcome) -> Outcome:
    """Judge work that passed elsewhere, or on another base, as it now stands in this site."""
    verification = Verification(
        job, environment, _agents(job, environment), logs, outcome.reply.browser, "landing", outcome.review
    )
    return _outcome(judge(verification), outcome.reply, lesson=outcome.lesson)


def confirm(job: Job, environment: Environment, logs: Path) -> Verdict:
    """The reviewer's word on the story's criteria, for all that differs from the job's base tree."""
    review_always = job.config.review.model_copy(update={"when": "always"})
    job = job.model_copy(update={"config": job.config.model_copy(update={"review": review_always})})
    return next(review(Verification(job, environment, _agents(job, environment), logs, [])))


def _agents(job: Job, environment: Environment) -> Agents:
    limits, emit = job.config.limits, environment.workspace.emit
    return Agents(
        environment.shell,
        limits,
        emit,
        budget=job.budget,
        outages=environment.outages,
    )


def _analyse(job: Job, environment: Environment, agents: Agents, logs: Path) -> Lesson | None:
    if job.analysis is None:
        return None
    response = consult(
        environment, agents, job, job.config.agent, "analyze", job.analysis, logs / "analysis.log"
    )
    reply = (response and response.reply) or {}
    cause, guardrail = _text(reply.get("cause"), 800), _text(reply.get("guardrail"), 400)
    if not cause or not guardrail:
        return None
    environment.workspace.emit(
        Notice(story=job.story.id, message=f"The analyst: {cause} Its guardrail: {guardrail}")
    )
    return Lesson(cause=cause, guardrail=guardrail)


def _implement(
    job: Job, environment: Environment, agents: Agents, logs: Path, lesson: Lesson | None
) -> tuple[Response, agent_cleanup.Findings]:
    prompt = job.prompt + ("\n" + Templates(job.templates).render("lesson", lesson=lesson) if lesson else "")
    prompt = environment.shell.secrets.mask(prompt)
    (logs / journal.PROMPT).write_text(prompt, "utf-8", errors="replace")
    request = Request(
        role="implement",
        prompt=prompt,
        log=logs / journal.OUTPUT,
        story=job.story.id,
        attempt=job.attempt,
        keep_session=job.keep_session,
        session=job.session,
    )
    watched = agent_cleanup.watch(environment.workspace, job)
    try:
        response = agents.ask(job.config.agent, request)
    finally:
        findings = agent_cleanup.collect(environment, job, watched)
    return response, findings


def _read_reply(response: Response, findings: agent_cleanup.Findings, job: Job) -> Reply:
    """Take what is usable of the reply. A malformed key costs only itself."""
    given = response.reply or {}
    lines = [line for line in response.text.splitlines() if line.strip()]
    steps, blocked = given.get("browser"), given.get("blocked")
    usable = isinstance(steps, list) and steps and all(isinstance(step, dict) for step in steps)
    return Reply(
        summary=_text(given.get("summary"), 600)
        or ("" if response.reply else _text(" ".join(lines[-3:]), 300)),
        learnings=_texts(given.get("learnings")),
        patterns=_texts(given.get("patterns")) + findings.patterns,
        blocked="it gave no reason" if blocked is True else _text(blocked, 1500),
        browser=steps if usable else job.steps,
        notes=findings.notes,
        last_line=lines[-1].strip()[:1000] if lines else "",
    )


def _text(value: object, width: int) -> str:
    text = one_line(value, width) if isinstance(value, str) else ""
    return "" if text.lower().rstrip(".") in ("no", "false", "none", "null", "n/a") else text


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for item in items[:30] if (text := _text(item, 600))]


def _unfinished(response: Response, reply: Reply) -> list[Verdict]:
    """Work that the agent did not finish is not judged. An exit code alone is no such sign."""
    if reply.blocked:
        return [
            Verdict(
                name="blocked",
                kind="blocked",
                stage="agent",
                ok=False,
                summary=f"the agent is blocked: {reply.blocked}",
            )
        ]
    if response.trouble in (None, "crash"):
        return []
    kind: Kind = "overflow" if response.trouble == "overflow" else "timeout"
    name = "context" if kind == "overflow" else "time-out"
    advice = (
        "Its work so far is still there. Go on from it in small steps, and run nothing that waits for ever."
    )
    return [
        Verdict(
            name=name,
            kind=kind,
            stage="agent",
            ok=False,
            summary=response.message,
            detail=advice,
            failures=[name],
        )
    ]


def _outcome(verification: Verification, reply: Reply, **more: Any) -> Outcome:
    patch = verification.environment.shell.secrets.mask(clip(verification.diff.patch, _MOST_DIFF_BYTES))
    (verification.logs / journal.DIFF).write_text(patch, "utf-8", errors="replace")
    return Outcome(
        tree=verification.workspace.tree,
        verdicts=verification.verdicts,
        evidence=[label for label in _LABELS if verification.has_passed and label in verification.evidence],
        reply=reply.model_copy(update={"browser": verification.steps}) if verification.has_passed else reply,
        files=list(verification.diff.changes),
        toolchain=verification.toolchain,
        review=verification.review,
        findings=Findings(
            flags=verification.flags,
            changed_tests=sorted(verification.changed_tests),
            browser_unverified=verification.browser_unverified,
            known_failures=verification.known_failures,
            page_errors=verification.page_errors,
        ),
        **more,
    )
