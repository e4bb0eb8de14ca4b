"""Runs the browser steps that a reviewer cites: on the work, and where it matters on the old code."""

from dataclasses import dataclass, replace
from typing import Literal

from ralph.model.browser_steps import Step, has_assertion, validate_steps
from ralph.model.verdict import Verdict
from ralph.verify.browser.comparison import beside
from ralph.verify.browser.run import BrowserResult
from ralph.verify.browser.uploads import Uploads, first_problem
from ralph.verify.checks.rules import browser_verdict
from ralph.verify.verification import Verification


@dataclass(frozen=True)
class Visit:
    """`strayed`: a step before the assertions failed. `unusable`: the steps say nothing of the work."""

    outcome: Literal["passed", "failed", "strayed", "unusable"]
    verdict: Verdict
    page_errors: tuple[str, ...] = ()


class StepRuns:
    """The same steps run once on the work, whatever tests are added to it meanwhile."""

    def __init__(self, verification: Verification, name: str) -> None:
        self._verification, self._name = verification, name
        self._seen: list[tuple[list[Step], Uploads, Visit]] = []
        self._before: dict[str, BrowserResult] = {}

    @property
    def visits(self) -> list[Visit]:
        """Each with the page before the work, if its steps have run there by now."""
        return [
            replace(
                visit,
                verdict=beside(visit.verdict, self._before.get(visit.verdict.name), self._verification.logs),
            )
            for _, _, visit in self._seen
        ]

    def on_the_work(self, steps: list[Step]) -> Visit:
        uploads = {} if self._why_unusable(steps) else self._uploads(steps)
        for *same, visit in self._seen:
            if same == [steps, uploads]:
                return visit
        visit = self._visit(steps, f"{self._name}-{len(self._seen) + 1}")
        self._seen.append((steps, uploads, visit))
        return visit

    def on_the_old_code(self, steps: list[Step]) -> BrowserResult:
        return self._visit_old_code(steps, self.on_the_work(steps).verdict.name)

    def _visit(self, steps: list[Step], name: str) -> Visit:
        verification = self._verification
        if problem := self._why_unusable(steps) or first_problem(self._uploads(steps)):
            return Visit("unusable", Verdict(name=name, stage="browser", ok=False, summary=problem))
        verification.begin("browser", name)
        tree = verification.workspace.tree
        now = verification.runner.browse(steps, name, own_origin=True)
        verification.workspace.restore_after_checks(tree)
        known = []
        if now.page_errors and not now.failure:
            known = self._visit_old_code(steps, name).page_errors
        verdict = browser_verdict(name, now, known)
        if verdict.ok:
            return Visit("passed", verdict, tuple(now.page_errors))
        if not now.started:
            return Visit("unusable", verdict)
        if now.failed_step is not None and not has_assertion([steps[now.failed_step]]):
            return Visit("strayed", verdict)
        return Visit("failed", verdict)

    def _visit_old_code(self, steps: list[Step], name: str) -> BrowserResult:
        verification = self._verification
        if name not in self._before:
            verification.begin("cross-run", "browser, old code")
            uploads = self._uploads(steps)
            with verification.workspace.swapped(verification.job.base_tree):
                self._before[name] = verification.runner.browse(
                    steps, f"{name}-before", own_origin=True, on_old_code=True, uploads=uploads
                )
        return self._before[name]

    def _uploads(self, steps: list[Step]) -> Uploads:
        return self._verification.runner.uploads(steps, of_an_agent=True)

    def _why_unusable(self, steps: list[Step]) -> str | None:
        if not self._verification.toolchain.has_server:
            return "there is no dev server to run browser steps against"
        try:
            validate_steps(steps)
        except ValueError as error:
            return f"the browser steps are not valid: {error}"
        if not has_assertion(steps):
            return "the browser steps have no assertion, such as `expect`"
        return None
