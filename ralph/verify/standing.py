"""How a commit stands: before a story is begun, and after stories have landed."""

from collections.abc import Iterator
from pathlib import Path

from ralph.config import Check, Config
from ralph.detect import is_manifest
from ralph.ending import Ending, Halt
from ralph.events import Judged, StageStarted
from ralph.job import Baseline, Landed, Tools, checks_of
from ralph.prd.story import Story
from ralph.site import Site
from ralph.text import safe_name
from ralph.verdict import Verdict
from ralph.verify import rules
from ralph.verify.diagnostics import excerpt


def log_path(logs: Path, name: str) -> Path:
    return logs / f"{safe_name(name.replace(' ', '-'))}.log"


def install(site: Site, tools: Tools, config: Config, logs: Path) -> None:
    """Set up for a commit that is not on trial, so that a failure is a person's to mend."""
    tree, is_fresh = site.workspace.tree, site.installed is None
    if site.needs_set_up(tools.setup):
        site.workspace.emit(StageStarted(stage="setup"))
    if done := site.set_up(tools.setup, log_path(logs, "setup before"), config.limits.check_time):
        if is_fresh:
            made = site.workspace.git.changes(tree, site.workspace.tree)
            site.workspace.leave_out(
                [change.path for change in made if not change.old and not is_manifest(change.path)]
            )
        site.workspace.tidy(tree)
        if not done.ok:
            problem = f"The set-up command `{tools.setup}` failed."
            fix = "Mend it, or set `setup` under [workspace] in ralph.toml."
            raise Halt(Ending("checks", f"{problem} {fix}\n{excerpt(done.output, [], 1500)}"))
        site.installed = tree


def baseline(
    site: Site, story: Story, config: Config, tools: Tools, logs: Path, *, blank: bool, quietly: bool = False
) -> Baseline:
    """Run the project's checks and the story's own on the workspace as it is, unless that is remembered."""
    workspace, own = site.workspace, checks_of(story, config)
    tree, results, page = workspace.tree, {}, None
    checks = tools.checks | own
    if runs := story.browser or not all(site.recall(tree, check) for check in checks.values()):
        install(site, tools, config, logs)
    for name, check in checks.items():
        if not site.recall(tree, check):
            workspace.emit(StageStarted(story=story.id, stage="base", name=name))
        result = results[name] = site.check(check, log_path(logs, f"{name} before"))
        verdict = rules.check_verdict(name, check, result, rules.fault(result, own=name in own))
        if not quietly:
            workspace.emit(Judged(story=story.id, phase="base", verdict=verdict))
    if story.browser and tools.has_server:
        workspace.emit(StageStarted(story=story.id, stage="base", name="browser"))
        page = site.browse(story.browser, tools.browser, logs, "browser-before")
        workspace.emit(
            Judged(story=story.id, phase="base", verdict=rules.browser_verdict("browser", page, None))
        )
    if runs:
        workspace.tidy(tree)
    return Baseline(results=results, browser=page, blank=blank)


def verify_check(site: Site, name: str, check: Check, logs: Path, known: list[str] | None) -> Verdict:
    """A project check on landed work, run anew. It may keep the `known` failures; None allows any."""
    earlier = site.recall(site.workspace.tree, check)
    result = site.check(check, log_path(logs, name), again=True)
    verdict = rules.check_verdict(name, check, result, rules.fault(result, earlier))
    if (
        not verdict.ok
        and not result.timed_out
        and (known is None or rules.within(rules.failures(result), known))
    ):
        return verdict.model_copy(
            update={"ok": True, "summary": f"no new failures; still, {verdict.summary}"}
        )
    if not verdict.ok and earlier and not rules.fault(earlier):
        return verdict.model_copy(
            update={"summary": f"flaky: it passed on the same code, and now: {verdict.summary}"}
        )
    return verdict


def verify_story(site: Site, landed: Landed, config: Config, tools: Tools, logs: Path) -> Iterator[Verdict]:
    """A passed story's own checks and browser steps. Their verdicts' names begin with its id."""
    story = landed.story
    for name, check in checks_of(story, config, story.id).items():
        result = site.check(check, log_path(logs, name))
        verdict = rules.check_verdict(name, check, result, rules.fault(result, own=True))
        yield verdict.model_copy(update={"earlier_story": story.id})
    if (steps := story.browser or landed.steps) and tools.has_server:
        file = f"browser-{safe_name(story.id)}"
        page = site.browse(steps, tools.browser, logs, file, own_origin=not story.browser)
        verdict = rules.browser_verdict(f"{story.id} browser", page, landed.page_errors)
        yield verdict.model_copy(update={"earlier_story": story.id})
