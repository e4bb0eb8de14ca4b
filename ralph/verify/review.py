"""The reviewer: a fresh, read-only agent that rules on each criterion and settles disputes."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from ralph import paths
from ralph.agents import Agents, Request, Response
from ralph.config import AgentSettings
from ralph.detect import is_manifest
from ralph.job import Job, Review
from ralph.site import Site
from ralph.templates import Templates
from ralph.text import clip, count, listed, one_line, size
from ralph.verdict import Verdict
from ralph.verify import disputes, habits
from ralph.verify.diagnostics import steady
from ralph.verify.trial import Trial
from ralph.workspace.watch import unchanged

MOST_DIFF_BYTES = 60_000


def review(trial: Trial) -> Iterator[Verdict]:
    if _is_wanted(trial) and trial.phase == "attempt":
        trial.review, problem = _ask(trial)
        if problem:
            yield Verdict(
                name="no review",
                kind="no-review",
                stage="review",
                ok=False,
                summary=f"the review is void: {problem}",
            )
    elif _is_wanted(trial) and not trial.review and not trial.disputes:
        summary = "on the branch as it is now, its own checks no longer prove it, so it needs a review"
        yield Verdict(name="no review", kind="no-review", stage="review", ok=False, summary=summary)
    if trial.disputes:
        yield disputes.settle(trial)
    if trial.review:
        yield (verdict := _verdict(trial, trial.review))
        if verdict.ok:
            trial.evidence.add("reviewed")


def _is_wanted(trial: Trial) -> bool:
    when = trial.job.config.review.when
    beyond_doubt = trial.job.open_ended or ("proven" in trial.evidence and not trial.changed_tests)
    return when == "always" or (when == "auto" and (bool(trial.disputes) or not beyond_doubt))


def _criteria(trial: Trial) -> list[str]:
    story = trial.job.story
    return story.acceptance_criteria or [story.description or story.title]


def _ask(trial: Trial) -> tuple[Review | None, str]:
    """A reply that cannot be read is asked for once more, and is never approval."""
    job, problem = trial.job, ""
    for number in (1, 2):
        prompt = Templates(job.templates).render(
            "review",
            story=job.story,
            criteria=_criteria(trial),
            diff=bounded(trial.diff.patch),
            verdicts=trial.verdicts,
            screenshots=[
                trial.logs / name for v in trial.verdicts for name in v.files if name.endswith(".png")
            ],
            disputes=trial.disputes,
            changed_tests=listed(sorted(trial.changed_tests), 30),
            browser_unverified=trial.browser_unverified,
            problem=problem,
        )
        settings = job.config.review.agent or job.config.agent
        response = consult(
            trial.site, trial.agents, job, settings, "review", prompt, trial.log(f"review {number}")
        )
        if response is None:
            return None, "the reviewer changed files, which have been put back"
        review, problem = _read(response, len(_criteria(trial)))
        if review:
            return review, ""
    return None, problem


def consult(
    site: Site, agents: Agents, job: Job, settings: AgentSettings, role: str, prompt: str, log: Path
) -> Response | None:
    """Ask a read-only agent. If it changes anything, that is put back and there is no response."""
    prompt = site.shell.secrets.mask(prompt)
    log.with_name(f"{log.stem}-prompt.md").write_text(prompt, "utf-8", errors="replace")
    request = Request(role=role, prompt=prompt, log=log, story=job.story.id, attempt=job.attempt)
    with unchanged(site.workspace, f"{role} agent", habits.watched_names(site.workspace, job)) as tampering:
        response = agents.ask(settings, request)
    site.fence.repair(site.workspace.emit, job.story.id)
    return None if tampering.changed else response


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


def _verdict(trial: Trial, review: Review) -> Verdict:
    criteria = dict(enumerate(_criteria(trial), 1))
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
        failures=[steady(one_line(reason)) for reason in reasons[:20]],
        rulings=[
            ruling.model_copy(update={"reason": clip(ruling.reason, 1500)}) for ruling in review.criteria
        ],
    )


def bounded(patch: str, most: int = MOST_DIFF_BYTES) -> str:
    """The patch within `most` bytes. Large files give way to small ones, and lockfiles to everything."""
    if size(patch) <= most:
        return patch
    parts = re.split(r"(?m)^(?=diff --git )", patch)
    room, kept = most, {}
    for done, (index, part) in enumerate(sorted(enumerate(parts), key=lambda item: len(item[1]))):
        path = part.partition("\n")[0].rpartition(" b/")[2]
        minor = size(part) > 4000 and (is_manifest(path) or paths.is_snapshot(path))
        kept[index] = clip(part, 300 if minor else max(200, room // (len(parts) - done)))
        room -= size(kept[index])
    return clip("".join(kept[index] for index in sorted(kept)), most)
