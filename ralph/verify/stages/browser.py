"""The browser stage: the story's own steps, or those that its agent wrote."""

from collections.abc import Iterator

from ralph.model.browser_steps import Step, has_assertion, validate_steps
from ralph.model.verdict import Verdict
from ralph.verify.checks.rules import browser_verdict
from ralph.verify.verification import Verification

NO_SERVER = "No dev server is configured or detected. Set `start` under [browser] in ralph.toml."


def browser(verification: Verification) -> Iterator[Verdict]:
    story = verification.job.story
    offered, verification.steps = verification.steps, []
    if not verification.toolchain.has_server:
        verification.browser_unverified = story.wants_browser
        if story.browser:
            yield _refusal("there is no dev server to run the story's steps against", NO_SERVER)
    elif story.browser:
        yield _fixed_steps(verification)
    elif story.wants_browser or offered:
        yield from _agents_steps(verification, offered)


def _fixed_steps(verification: Verification) -> Verdict:
    verification.begin("browser")
    base = verification.job.baseline.browser
    result = verification.environment.browse(
        verification.job.story.browser, verification.toolchain.browser, verification.logs, "browser"
    )
    verdict = browser_verdict("browser", result, base.page_errors if base else [])
    if verdict.ok and (base is None or base.failure):
        verification.evidence.add("proven")
    verification.page_errors = result.page_errors
    return verdict


def _agents_steps(verification: Verification, steps: list[Step]) -> Iterator[Verdict]:
    """They count only if they fail on the old code. Steps that nobody asked for may prove nothing."""
    required, environment, settings = (
        verification.job.story.wants_browser,
        verification.environment,
        verification.toolchain.browser,
    )
    if problem := _unusable(steps):
        if required:
            yield _refusal(
                problem, "A criterion asks for a look in the browser, so the reply must give steps."
            )
        return
    verification.begin("browser")
    result = environment.browse(steps, settings, verification.logs, "browser", own_origin=True)
    if result.failure:
        yield browser_verdict("browser", result, [])
        return
    verification.begin("cross-run", "browser, old code")
    verification.workspace.restore_after_checks(verification.diff.new_tree)
    with verification.workspace.swapped(verification.job.base_tree):
        old = environment.browse(steps, settings, verification.logs, "browser-before", own_origin=True)
    verdict = browser_verdict("browser", result, old.page_errors)
    if not verdict.ok:
        yield verdict
    elif old.failure and has_assertion(steps[old.failed_step or 0 :]):
        verification.evidence.add("tested")
        verification.steps, verification.page_errors = steps, result.page_errors
        yield verdict
    elif (
        required and not verification.diff.changes
    ):  # there is no old code: the reviewer has to confirm the story
        yield verdict
    elif required:
        yield _refusal(
            "the browser steps' assertions pass on the old code too", "Assert something that this story adds."
        )


def _unusable(steps: list[Step]) -> str | None:
    if not steps:
        return "the reply has no browser steps"
    try:
        validate_steps(steps)
    except ValueError as error:
        return f"the reply's browser steps are not valid: {error}"
    return None if has_assertion(steps) else "the browser steps have no assertion, such as `expect`"


def _refusal(summary: str, advice: str) -> Verdict:
    return Verdict(name="browser steps", stage="browser", ok=False, summary=summary, detail=advice)
