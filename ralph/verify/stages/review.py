"""The reviewer: a fresh, read-only agent that rules on each criterion and settles disputes."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from ralph.agents import Agents, Request, Response
from ralph.agents.read_only import ask_read_only
from ralph.model.config import AgentSettings
from ralph.model.text import clip, count, listed, one_line
from ralph.model.verdict import Verdict
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.project.workspace.read_only import unchanged
from ralph.verify.checks.diagnostics import normalize
from ralph.verify.environment import Environment
from ralph.verify.guards import agent_cleanup
from ralph.verify.job import Job, Review
from ralph.verify.tampering import disputes
from ralph.verify.verification import Verification

MOST_DIFF_BYTES = 60_000


def review(verification: Verification) -> Iterator[Verdict]:
    if _is_wanted(verification) and verification.phase == "attempt":
        verification.review, problem = _ask(verification)
        if problem:
            yield Verdict(
                name="no review",
                kind="no-review",
                stage="review",
                ok=False,
                summary=f"the review is void: {problem}",
            )
    elif _is_wanted(verification) and not verification.review and not verification.disputes:
        summary = "on the branch as it is now, its own checks no longer prove it, so it needs a review"
        yield Verdict(name="no review", kind="no-review", stage="review", ok=False, summary=summary)
    if verification.disputes:
        yield disputes.settle(verification)
    if verification.review:
        yield (verdict := _verdict(verification, verification.review))
        if verdict.ok:
            verification.evidence.add("reviewed")


def _is_wanted(verification: Verification) -> bool:
    when = verification.job.config.review.when
    beyond_doubt = verification.job.open_ended or (
        "proven" in verification.evidence and not verification.changed_tests
    )
    return when == "always" or (when == "auto" and (bool(verification.disputes) or not beyond_doubt))


def _criteria(verification: Verification) -> list[str]:
    story = verification.job.story
    return story.acceptance_criteria or [story.description or story.title]


def _ask(verification: Verification) -> tuple[Review | None, str]:
    """A reply that cannot be read is asked for once more, and is never approval."""
    job, problem = verification.job, ""
    for number in (1, 2):
        prompt = Templates(job.templates).render(
            "review",
            story=job.story,
            criteria=_criteria(verification),
            diff=shortened(verification.diff.patch, MOST_DIFF_BYTES),
            verdicts=verification.verdicts,
            screenshots=[
                verification.logs / name
                for v in verification.verdicts
                for name in v.files
                if name.endswith(".png")
            ],
            disputes=verification.disputes,
            changed_tests=listed(sorted(verification.changed_tests), 30),
            browser_unverified=verification.browser_unverified,
            problem=problem,
        )
        settings = job.config.review.agent or job.config.agent
        response = consult(
            verification.environment,
            verification.agents,
            job,
            settings,
            "review",
            prompt,
            verification.log(f"review {number}"),
        )
        if response is None:
            return None, "the reviewer changed files, which have been put back"
        review, problem = _read(response, len(_criteria(verification)))
        if review:
            return review, ""
    return None, problem


def consult(
    environment: Environment,
    agents: Agents,
    job: Job,
    settings: AgentSettings,
    role: str,
    prompt: str,
    log: Path,
) -> Response | None:
    """Ask a read-only agent. If it changes anything, that is put back and there is no response."""
    request = Request(role=role, prompt=prompt, log=log, story=job.story.id, attempt=job.attempt)
    guard = unchanged(
        environment.workspace, f"{role} agent", agent_cleanup.watched_names(environment.workspace, job)
    )
    response = ask_read_only(agents, settings, request, guard)
    environment.git_config.repair(environment.workspace.emit, job.story.id)
    return None if response.changed_files else response


def _read(response: Response, criteria: int) -> tuple[Review | None, str]:
    if response.reply is None:
        return None, response.message or "the reply did not end with a fenced json block that can be read"
    try:
        review = Review.model_validate(_without_nulls(response.reply), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        return None, f"in the reply, {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    missing = set(range(1, criteria + 1)) - {ruling.index for ruling in review.criteria}
    if missing:
        return (
            None,
            f"the reply has no ruling on criterion {listed([str(index) for index in sorted(missing)])}",
        )
    return review, ""


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _verdict(verification: Verification, review: Review) -> Verdict:
    criteria = dict(enumerate(_criteria(verification), 1))
    unmet = [ruling for ruling in review.criteria if not ruling.met]
    reasons = [f"Criterion {r.index} ({criteria.get(r.index, '?')}) is not met: {r.reason}" for r in unmet]
    reasons += [f"Problem: {problem}" for problem in review.problems if problem.strip()]
    more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else ""
    return Verdict(
        name="review",
        stage="review",
        ok=not reasons,
        summary=one_line(reasons[0]) + more
        if reasons
        else f"{count(len(criteria), 'criterion', 'criteria')} met",
        detail=clip("\n".join(reasons), 5000),
        failures=[normalize(one_line(reason)) for reason in reasons[:20]],
        rulings=[
            ruling.model_copy(update={"reason": clip(ruling.reason, 1500)}) for ruling in review.criteria
        ],
    )
