"""The browser stage: the story's own steps, or those that its agent wrote."""

import posixpath

from ralph.model.browser_steps import Step, has_assertion, uploaded_files, validate_steps
from ralph.model.verdict import Verdict
from ralph.verify.browser.comparison import beside
from ralph.verify.browser.run import BrowserResult
from ralph.verify.browser.uploads import first_problem
from ralph.verify.checks.rules import browser_verdict
from ralph.verify.stage_results import Results
from ralph.verify.verification import Verification

NO_SERVER = "No dev server is configured or detected. Set `start` under [browser] in ralph.toml."


def browser_steps(verification: Verification) -> Results:
    task = verification.job.task
    if not verification.toolchain.has_server:
        results = Results(browser_unverified=task.wants_browser)
        if task.browser:
            results += _refuse(
                verification, "there is no dev server to run the story's steps against", NO_SERVER
            )
        return results
    if task.browser:
        return _storys_own_steps(verification)
    steps = verification.offered_steps
    if steps is not None and (task.wants_browser or steps):
        return _agents_steps(verification, list(steps))
    return Results()


def _storys_own_steps(verification: Verification) -> Results:
    verification.begin("browser")
    steps, before, diff = verification.job.task.browser, verification.job.baseline.browser, verification.diff
    now = verification.runner.browse(steps, "browser")
    written = {posixpath.normpath(name) for name in uploaded_files(steps)} & diff.changes.keys()
    if written and before and before.started and not now.failure:  # it may have failed for want of the file
        before = _on_the_old_code(verification, steps, of_an_agent=False)
    verdict = beside(
        browser_verdict("browser", now, before.page_errors if before else []), before, verification.logs
    )
    failed_before = bool(before.failure) if before and before.started else verification.job.starts_without_app
    shows = verdict.ok and failed_before
    was_fixed_in_advance = written.issubset(diff.added)  # an edited file may ask for less than the story did
    found = Results(
        own_checks_failed_before=shows and was_fixed_in_advance,
        new_tests_failed_before=shows and not was_fixed_in_advance,
        page_errors=tuple(now.page_errors),
    )
    return found + verification.report(verdict)


def _agents_steps(verification: Verification, steps: list[Step]) -> Results:
    """They count only if they fail on the old code. Steps that nobody asked for need not count."""
    is_required, runner = verification.job.task.wants_browser, verification.runner
    if problem := _why_unusable(verification, steps):
        if not is_required:
            return Results()
        advice = "A criterion asks for a look in the browser, so the reply must give steps."
        return _refuse(verification, problem, advice)

    verification.begin("browser")
    now = runner.browse(steps, "browser", own_origin=True)
    if now.failure:
        return verification.report(browser_verdict("browser", now, []))

    before = _on_the_old_code(verification, steps, of_an_agent=True)
    verdict = beside(browser_verdict("browser", now, before.page_errors), before, verification.logs)
    if not verdict.ok:
        return verification.report(verdict)
    if before.failure and has_assertion(steps[before.failed_step or 0 :]):
        is_proof = before.started or verification.job.starts_without_app
        found = Results(
            new_tests_failed_before=is_proof, agents_steps=tuple(steps), page_errors=tuple(now.page_errors)
        )
        return found + verification.report(verdict)
    if not is_required:
        return Results()
    if not verification.diff.changes:  # there is no old code, so the reviewer has to confirm the story
        return verification.report(verdict)
    problem = "the browser steps' assertions pass on the old code too"
    return _refuse(verification, problem, "Assert something that this story adds.")


def _on_the_old_code(verification: Verification, steps: list[Step], *, of_an_agent: bool) -> BrowserResult:
    runner = verification.runner
    verification.begin("cross-run", "browser, old code")
    verification.workspace.restore_after_checks(verification.diff.new_tree)
    uploads = runner.uploads(steps, of_an_agent=of_an_agent)
    with verification.workspace.swapped(verification.job.base_tree):
        return runner.browse(
            steps, "browser-before", own_origin=of_an_agent, on_old_code=True, uploads=uploads
        )


def _why_unusable(verification: Verification, steps: list[Step]) -> str | None:
    if not steps:
        return "the reply has no browser steps"
    try:
        validate_steps(steps)
    except ValueError as error:
        return f"the reply's browser steps are not valid: {error}"
    if not has_assertion(steps):
        return "the browser steps have no assertion, such as `expect`"
    return first_problem(verification.runner.uploads(steps, of_an_agent=True))


def _refuse(verification: Verification, summary: str, advice: str) -> Results:
    return verification.report(
        Verdict(name="browser steps", stage="browser", ok=False, summary=summary, detail=advice)
    )
