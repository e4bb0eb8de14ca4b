"""The browser stage: the story's own steps, or those that its agent wrote."""

from collections.abc import Iterator

from ralph.prd.steps import Step, has_assertion, validate_steps
from ralph.verdict import Verdict
from ralph.verify.rules import browser_verdict
from ralph.verify.trial import Trial

NO_SERVER = "No dev server is configured or detected. Set `start` under [browser] in ralph.toml."


def browser(trial: Trial) -> Iterator[Verdict]:
    story = trial.job.story
    offered, trial.steps = trial.steps, []
    if not trial.tools.has_server:
        trial.browser_unverified = story.wants_browser
        if story.browser:
            yield _refusal("there is no dev server to run the story's steps against", NO_SERVER)
    elif story.browser:
        yield _fixed_steps(trial)
    elif story.wants_browser or offered:
        yield from _agents_steps(trial, offered)


def _fixed_steps(trial: Trial) -> Verdict:
    trial.begin("browser")
    base = trial.job.baseline.browser
    result = trial.site.browse(trial.job.story.browser, trial.tools.browser, trial.logs, "browser")
    verdict = browser_verdict("browser", result, base.page_errors if base else [])
    if verdict.ok and (base is None or base.failure):
        trial.evidence.add("proven")
    trial.page_errors = result.page_errors
    return verdict


def _agents_steps(trial: Trial, steps: list[Step]) -> Iterator[Verdict]:
    """They count only if they fail on the old code. Steps that nobody asked for may prove nothing."""
    required, site, settings = trial.job.story.wants_browser, trial.site, trial.tools.browser
    if problem := _unusable(steps):
        if required:
            yield _refusal(
                problem, "A criterion asks for a look in the browser, so the reply must give steps."
            )
        return
    trial.begin("browser")
    result = site.browse(steps, settings, trial.logs, "browser", own_origin=True)
    if result.failure:
        yield browser_verdict("browser", result, [])
        return
    trial.begin("cross-run", "browser, old code")
    trial.workspace.tidy(trial.diff.new_tree)
    with trial.workspace.swapped(trial.job.base_tree):
        old = site.browse(steps, settings, trial.logs, "browser-before", own_origin=True)
    verdict = browser_verdict("browser", result, old.page_errors)
    if not verdict.ok:
        yield verdict
    elif old.failure and has_assertion(steps[old.failed_step or 0 :]):
        trial.evidence.add("tested")
        trial.steps, trial.page_errors = steps, result.page_errors
        yield verdict
    elif required and not trial.diff.changes:  # there is no old code: the reviewer has to confirm the story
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
