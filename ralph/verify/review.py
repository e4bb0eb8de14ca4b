"""The reviewer: a fresh, read-only agent that rules on each criterion and on disputes."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ralph.agents import Agents, Request, Response
from ralph.model.config import Config
from ralph.model.story import Task
from ralph.model.text import clip, count, listed, one_line
from ralph.model.verdict import Verdict
from ralph.project.patches import shortened
from ralph.project.templates import Templates
from ralph.verify.check_runner import log_path
from ralph.verify.checks.diagnostics import normalize
from ralph.verify.environment import Environment
from ralph.verify.stage_results import Results, Review

_MOST_DIFF_BYTES = 60_000


@dataclass(frozen=True)
class Reviewer:
    environment: Environment
    agents: Agents
    config: Config
    templates: Templates
    logs: Path
    attempt: int

    def ask(self, task: Task, patch: str, found: Results) -> Results:
        """Does the patch meet the story's criteria? The reviewer is also shown what the stages `found`.

        A reply that cannot be read is asked for once more, and is never an approval.
        """
        problem = ""
        for number in (1, 2):
            request = Request(
                role="review",
                prompt=self._prompt(task, patch, found, problem),
                log=log_path(self.logs, f"review {number}"),
                story=task.id,
                attempt=self.attempt,
            )
            settings = self.config.review.agent or self.config.agent
            response = self.environment.consult(self.agents, settings, request)
            if response.changed_files:
                return Results(void_review="the reviewer changed files, which have been put back")
            review, problem = _read(response, len(_criteria(task)))
            if review:
                return Results(review=review)
        return Results(void_review=problem)

    def _prompt(self, task: Task, patch: str, found: Results, problem: str) -> str:
        files = [name for verdict in found.verdicts for name in verdict.files]
        return self.templates.render(
            "review",
            story=task.as_story(),
            criteria=_criteria(task),
            diff=shortened(patch, _MOST_DIFF_BYTES),
            verdicts=list(found.verdicts),
            screenshots=[self.logs / name for name in files if name.endswith(".png")],
            disputes=list(found.disputes),
            changed_tests=listed(sorted(found.changed_tests), 30),
            browser_unverified=found.browser_unverified,
            problem=problem,
        )


def review_verdict(task: Task, review: Review) -> Verdict:
    criteria = dict(enumerate(_criteria(task), 1))
    reasons = [
        f"Criterion {ruling.index} ({criteria.get(ruling.index, '?')}) is not met: {ruling.reason}"
        for ruling in review.criteria
        if not ruling.met
    ]
    reasons += [f"Problem: {problem}" for problem in review.problems if problem.strip()]
    if not reasons:
        summary = f"{count(len(criteria), 'criterion', 'criteria')} met"
    elif len(reasons) == 1:
        summary = one_line(reasons[0])
    else:
        summary = f"{one_line(reasons[0])} (and {len(reasons) - 1} more)"
    return Verdict(
        name="review",
        stage="review",
        ok=review.approves,
        summary=summary,
        detail=clip("\n".join(reasons), 5000),
        failures=[normalize(one_line(reason)) for reason in reasons[:20]],
        rulings=[
            ruling.model_copy(update={"reason": clip(ruling.reason, 1500)}) for ruling in review.criteria
        ],
    )


def no_review(summary: str) -> Verdict:
    return Verdict(name="no review", kind="no-review", stage="review", ok=False, summary=summary)


def _criteria(task: Task) -> list[str]:
    return task.acceptance_criteria or [task.description or task.title]


def _read(response: Response, criteria: int) -> tuple[Review | None, str]:
    """The review, or else what is wrong with the reply."""
    if response.reply is None:
        return None, response.message or "the reply did not end with a fenced json block that can be read"
    try:
        review = Review.model_validate(_without_nulls(response.reply), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        return None, f"in the reply, {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    ruled_on = {ruling.index for ruling in review.criteria}
    if missing := [str(index) for index in range(1, criteria + 1) if index not in ruled_on]:
        return None, f"the reply has no ruling on criterion {listed(missing)}"
    return review, ""


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
