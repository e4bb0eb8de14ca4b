"""What a reviewer says. None of it counts as evidence before the runner has run it."""

from collections.abc import Iterator
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, ValidationError

from ralph.agents import Response
from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.text import listed


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


_OPTIONAL = ("tests", "checks", "browser", "problems", "notes", "replaced", "objection")
Form = TypeVar("Form", bound=Model)
Texts = Annotated[list[str], BeforeValidator(_as_list)]


class Citing(Model):
    reason: str = ""
    tests: Texts = []
    """As "FILE::NAME", or "FILE" for all that it holds."""
    browser: list[Step] = []


class OnCriterion(Citing):
    index: int
    met: bool
    checks: Texts = []


class Problem(Citing):
    objection: int | None = None
    """The number of the earlier objection that this raises again."""


def _as_problem(value: object) -> object:
    return {"reason": value} if isinstance(value, str) else value


class ReviewReply(Model):
    criteria: list[OnCriterion]
    test_changes_justified: bool = False
    problems: list[Annotated[Problem, BeforeValidator(_as_problem)]] = []
    notes: Texts = []
    mended: list[int] | None = None
    withdrawn: list[int] | None = None
    replaced: dict[str, Texts] = {}

    @property
    def approves(self) -> bool:
        return all(ruling.met for ruling in self.criteria) and not self.problems

    @property
    def entries(self) -> list[Citing]:
        return [*self.criteria, *self.problems]

    def cited_tests(self) -> Iterator[str]:
        for entry in self.entries:
            yield from entry.tests
        for replacements in self.replaced.values():
            yield from replacements


class UnusableReply(Exception):
    """Its text says what is wrong."""


def read_as(form: type[Form], response: Response) -> Form:
    if response.reply is None:
        raise UnusableReply(
            response.message or "the reply did not end with a fenced json block that can be read"
        )
    try:
        return form.model_validate(_without_nulls(response.reply), strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UnusableReply(f"in the reply, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def read_reply(response: Response, criteria: int, *, is_last_try: bool = False) -> ReviewReply:
    """The reply, with one ruling for each of so many criteria, in their order.

    On the last try, a no counts even if other rulings are missing.
    """
    reply = read_as(ReviewReply, response)
    # Of two rulings on one criterion, a no stands.
    rulings = {ruling.index: ruling for ruling in sorted(reply.criteria, key=lambda ruling: not ruling.met)}
    indexes = range(1, criteria + 1)
    if is_last_try and not all(ruling.met for ruling in reply.criteria):
        rulings = {
            index: OnCriterion(index=index, met=True, reason="No ruling") for index in indexes
        } | rulings
    if missing := [str(index) for index in indexes if index not in rulings]:
        raise UnusableReply(f"the reply has no ruling on criterion {listed(missing)}")
    problems = [problem for problem in reply.problems if _says_something(problem)]
    for index, ruling in rulings.items():
        if index not in indexes and not ruling.met:
            reason = ruling.reason or f"Criterion {index} is not met"
            problems.append(Problem(reason=reason, tests=ruling.tests, browser=ruling.browser))
    return reply.model_copy(update={"criteria": [rulings[index] for index in indexes], "problems": problems})


def _says_something(problem: Problem) -> bool:
    return bool(problem.reason.strip() or problem.tests or problem.browser or problem.objection)


def _is_blank(key: str, value: object) -> bool:
    """An optional key with nothing in it counts as left out, whichever kind of nothing that is."""
    return value is None or (key in _OPTIONAL and value in ([], {}, ""))


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if not _is_blank(key, item)}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
