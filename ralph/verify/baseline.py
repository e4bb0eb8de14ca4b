"""How a commit stands: before a story is begun, and after stories have landed."""

from collections.abc import Iterator
from pathlib import Path

from ralph.model.config import Check, Config
from ralph.model.ending import Ending, Halt
from ralph.model.events import Judged, StageStarted
from ralph.model.story import Story
from ralph.model.text import safe_name
from ralph.model.verdict import Verdict
from ralph.project.languages import is_manifest
from ralph.project.toolchain import Toolchain, story_checks
from ralph.verify.checks import rules
from ralph.verify.checks.diagnostics import excerpt
from ralph.verify.environment import Environment
from ralph.verify.job import Baseline, PassedStory


def log_path(logs: Path, name: str) -> Path:
    return logs / f"{safe_name(name.replace(' ', '-'))}.log"


def install(environment: Environment, toolchain: Toolchain, config: Config, logs: Path) -> None:
    """Set up for a commit that is not on trial, so that a failure is a person's to mend."""
    tree, is_fresh = environment.workspace.tree, environment.installed is None
    if environment.needs_set_up(toolchain.setup):
        environment.workspace.emit(StageStarted(stage="setup"))
    if done := environment.set_up(toolchain.setup, log_path(logs, "setup before"), config.limits.check_time):
        if is_fresh:
            made = environment.workspace.git.changes(tree, environment.workspace.tree)
            environment.workspace.files.leave_out(
                [change.path for change in made if not change.old and not is_manifest(change.path)]
            )
        environment.workspace.restore_after_checks(tree)
        if not done.ok:
            problem = f"The set-up command `{toolchain.setup}` failed."
            fix = "Mend it, or set `setup` under [workspace] in ralph.toml."
            raise Halt(Ending("checks", f"{problem} {fix}\n{excerpt(done.output, [], 1500)}"))
        environment.installed = tree


def baseline(
    environment: Environment,
    story: Story,
    config: Config,
    toolchain: Toolchain,
    logs: Path,
    *,
    blank: bool,
    quietly: bool = False,
) -> Baseline:
    """Run the project's checks and the story's own on the workspace as it is, unless that is remembered."""
    workspace, own = environment.workspace, story_checks(story, config)
    tree, results, page = workspace.tree, {}, None
    checks = toolchain.checks | own
    if runs := story.browser or not all(environment.recall(tree, check) for check in checks.values()):
        install(environment, toolchain, config, logs)
    for name, check in checks.items():
        if not environment.recall(tree, check):
            workspace.emit(StageStarted(story=story.id, stage="base", name=name))
        result = results[name] = environment.check(check, log_path(logs, f"{name} before"))
        verdict = rules.check_verdict(name, check, result, rules.fault(result, own=name in own))
        if not quietly:
            workspace.emit(Judged(story=story.id, phase="base", verdict=verdict))
    if story.browser and toolchain.has_server:
        workspace.emit(StageStarted(story=story.id, stage="base", name="browser"))
        page = environment.browse(story.browser, toolchain.browser, logs, "browser-before")
        workspace.emit(
            Judged(story=story.id, phase="base", verdict=rules.browser_verdict("browser", page, None))
        )
    if runs:
        workspace.restore_after_checks(tree)
    return Baseline(results=results, browser=page, blank=blank)


def verify_check(
    environment: Environment, name: str, check: Check, logs: Path, known: list[str] | None
) -> Verdict:
    """A project check on landed work, run anew. It may keep the `known` failures; None allows any."""
    earlier = environment.recall(environment.workspace.tree, check)
    result = environment.check(check, log_path(logs, name), again=True)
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


def verify_story(
    environment: Environment, landed: PassedStory, config: Config, toolchain: Toolchain, logs: Path
) -> Iterator[Verdict]:
    """A passed story's own checks and browser steps. Their verdicts' names begin with its id."""
    story = landed.story
    for name, check in story_checks(story, config, story.id).items():
        result = environment.check(check, log_path(logs, name))
        verdict = rules.check_verdict(name, check, result, rules.fault(result, own=True))
        yield verdict.model_copy(update={"earlier_story": story.id})
    if (steps := story.browser or landed.steps) and toolchain.has_server:
        file = f"browser-{safe_name(story.id)}"
        page = environment.browse(steps, toolchain.browser, logs, file, own_origin=not story.browser)
        verdict = rules.browser_verdict(f"{story.id} browser", page, landed.page_errors)
        yield verdict.model_copy(update={"earlier_story": story.id})
