"""Checks on work that has landed: the project's, and those of the stories that have passed."""

from collections.abc import Iterator

from ralph.model.config import Check
from ralph.model.text import safe_name
from ralph.model.verdict import Verdict
from ralph.project.toolchain import story_checks
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks import rules
from ralph.verify.flaky import Reruns
from ralph.verify.job import PassedStory


def recheck_project(runner: CheckRunner, name: str, check: Check, known: list[str] | None) -> Verdict:
    """Run a project check anew. It may keep the `known` failures; None allows any."""
    earlier = runner.recall(check)
    if known is None:
        result = runner.run(check, name, again=True)
    else:
        result = Reruns(runner, expected=known, without_tests=True).run(check, name, again=True)
    verdict = rules.check_verdict(name, check, result, rules.fault(result, earlier))
    if verdict.ok:
        return verdict
    is_known = known is None or rules.within(rules.failures(result), known)
    if is_known and result.unfinished:
        return rules.why_not_tolerated(verdict, result)
    if is_known and not result.timed_out:
        return verdict.model_copy(
            update={"ok": True, "kind": "tolerated", "summary": f"no new failures; still, {verdict.summary}"}
        )
    if earlier and not rules.fault(earlier):
        summary = f"flaky: it passed on the same code, and now: {verdict.summary}"
        return verdict.model_copy(update={"summary": summary})
    return verdict


def recheck_story(reruns: Reruns, passed: PassedStory) -> Iterator[Verdict]:
    """A passed story's own checks and browser steps, and the steps that its reviewer wrote."""
    runner, story = reruns.runner, passed.story
    for name, check in story_checks(story, runner.config, story.id).items():
        result = reruns.run(check, name)
        verdict = rules.check_verdict(name, check, result, rules.fault(result, own=True))
        yield verdict.model_copy(update={"earlier_story": story.id})
    if not runner.toolchain.has_server:
        return
    visits = [("", story.browser or passed.steps, not story.browser)]
    visits += [(f" criterion {criterion.index}", criterion.browser, True) for criterion in passed.criteria]
    visits += [(f" review {number}", steps, True) for number, steps in enumerate(passed.more_steps, 1)]
    for about, steps, own_origin in visits:
        if steps:
            log = f"browser-{safe_name(story.id)}{about.replace(' ', '-')}"
            page = runner.browse(steps, log, own_origin=own_origin)
            verdict = rules.browser_verdict(f"{story.id}{about} browser", page, passed.page_errors)
            yield verdict.model_copy(update={"earlier_story": story.id})
