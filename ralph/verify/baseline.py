"""How the checks do on the base: the commit that a story starts from."""

from ralph.model.ending import Ending, Halt
from ralph.model.events import Judged, Notice, StageStarted
from ralph.model.story import Task
from ralph.model.text import clip
from ralph.project.file_kinds import is_manifest
from ralph.project.toolchain import story_checks
from ralph.verify.browser.run import BrowserResult
from ralph.verify.check_runner import CheckRunner
from ralph.verify.checks import rules
from ralph.verify.checks.diagnostics import excerpt
from ralph.verify.checks.results import CheckResult
from ralph.verify.flaky import Reruns
from ralph.verify.job import Baseline


def install(runner: CheckRunner) -> None:
    """Run set-up for a commit that no agent has touched. A failure ends the run."""
    workspace, installed = runner.workspace, runner.environment.installed
    tree, is_fresh = workspace.tree, installed.tree is None
    if runner.needs_set_up():
        workspace.emit(StageStarted(stage="setup"))
    done = runner.set_up("setup before")
    if done is None:
        return
    if is_fresh:
        new = [change.path for change in workspace.git.changes(tree, workspace.tree) if change.old is None]
        workspace.files.leave_out([path for path in new if not is_manifest(path)])
    workspace.restore_after_checks(tree)
    if not done.ok:
        problem = f"The set-up command `{runner.toolchain.setup}` failed."
        fix = "Mend it, or set `setup` under [workspace] in ralph.toml."
        raise Halt(Ending("checks", f"{problem} {fix}\n{excerpt(done.output, [], 1500)}"))
    installed.tree = tree


def baseline(runner: CheckRunner, task: Task, *, blank: bool = False, quietly: bool = False) -> Baseline:
    """Run the project's checks and the story's own on the workspace as it is, unless that is remembered."""
    workspace, tree = runner.workspace, runner.workspace.tree
    own_checks = story_checks(task, runner.config)
    checks = runner.toolchain.checks | own_checks
    needs_the_app = runner.toolchain.has_server and bool(task.browser or (task.wants_browser and not blank))
    has_to_run = needs_the_app or not all(runner.recall(check) for check in checks.values())
    if has_to_run:
        install(runner)

    def begin(names: str) -> None:
        workspace.emit(StageStarted(story=task.id, stage="base", name=names))

    results: dict[str, CheckResult] = {}
    for name in runner.in_turn(checks, begin, "before"):
        check = checks[name]
        confirmed = [test for earlier in results.values() for test in rules.failing(earlier)]
        proves_nothing = quietly and name in own_checks
        reruns = Reruns(runner, expected=confirmed, without_tests=True, ahead_of_code=name in own_checks)
        checking = runner if proves_nothing else reruns
        result = results[name] = checking.run(check, f"{name} before")
        if not quietly:
            verdict = rules.check_verdict(name, check, result, rules.fault(result, own=name in own_checks))
            workspace.emit(Judged(story=task.id, phase="base", verdict=verdict))

    page = _visit(runner, task) if needs_the_app else None
    if page and not page.started and not blank:
        _tell_that_the_app_is_down(runner, task, page)
    if has_to_run:
        workspace.restore_after_checks(tree)
    return Baseline(results=results, browser=page, blank=blank)


def _visit(runner: CheckRunner, task: Task) -> BrowserResult | None:
    """If the agent is yet to write the steps, there is only a result if the app does not come up."""
    runner.workspace.emit(StageStarted(story=task.id, stage="base", name="browser"))
    page = runner.browse(task.browser, "browser-before" if task.browser else "app-before", on_old_code=True)
    if page.started and not task.browser:
        return None
    verdict = rules.browser_verdict("browser", page, None)
    runner.workspace.emit(Judged(story=task.id, phase="base", verdict=verdict))
    return page


def _tell_that_the_app_is_down(runner: CheckRunner, task: Task, page: BrowserResult) -> None:
    output = clip(page.detail.removeprefix(page.failure).strip(), 1000)
    problem = f"{page.failure} {page.advice}".strip()
    if page.listens_elsewhere:
        raise Halt(Ending("error", f"{problem}\n{output}".strip()))
    message = (
        f"The app does not come up before {task.id}, so browser steps cannot prove it. {problem}\n{output}"
    )
    runner.workspace.emit(Notice(story=task.id, level="warning", message=message.strip()))
