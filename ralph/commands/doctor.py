"""`ralph doctor`: tries each thing that a run needs, and gives the fix for what fails."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ralph.agents import check_budget, login_problem, resolve
from ralph.commands.plan import saving
from ralph.commands.plan.lint import lint
from ralph.model.config import AgentSettings, Check, Config
from ralph.model.errors import RalphError
from ralph.model.text import count, duration
from ralph.project.config_file import overridden
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.status import coming_prd
from ralph.project.workspace.read_only import read_only
from ralph.system import sandbox
from ralph.system.git import settings as git_settings
from ralph.system.process import Shell
from ralph.verify.browser import find_browser
from ralph.verify.checks.run import run_check
from ralph.views.console import say, show
from ralph.views.rows import beside
from ralph.views.wrapping import margin

_STYLES = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    text: str


Findings = Iterator[Finding]


def examine(project: Project, agent: str | None) -> bool:
    """Whether nothing failed. One failure does not hide the next."""
    failures = _show("git", lambda: _git(project))
    if _show("settings", lambda: _settings(project)):
        say("Mend ralph.toml, then run `ralph doctor` again for the rest.")
        return False
    config = overridden(project.config, {"agent.name": agent})
    failures += _show("agent", lambda: _agent(project, config, config.agent))
    if (reviewer := config.review.agent) and config.review.when != "never":
        failures += _show("reviewer", lambda: _agent(project, config, reviewer))
    failures += _show("checks", lambda: _checks(project))
    failures += _show("browser", lambda: _browser(project))
    if config.sandbox.enabled:
        failures += _show("sandbox", lambda: _sandbox(config))
    failures += _show("PRD", lambda: _prd(project))
    say(f"\n{count(failures, 'problem')} to mend." if failures else "\nNo problems found.", "bold")
    return not failures


def _show(topic: str, probe: Callable[[], Findings]) -> int:
    """Prints findings as they come, and counts the failures."""
    failures = 0
    for level, text in _caught(probe):
        show(beside(margin((f"{level:<5}", _STYLES[level]), f"{topic:<9} "), text))
        failures += level == "FAIL"
    return failures


def _caught(probe: Callable[[], Findings]) -> Findings:
    try:
        yield from probe()
    except RalphError as error:
        yield Finding("FAIL", str(error))


def _git(project: Project) -> Findings:
    git = project.git
    author = git_settings.author(git)
    if not author:
        fix = 'git config --global user.name "NAME" && git config --global user.email "EMAIL"'
        raise RalphError(f"git does not know who you are, so it cannot commit. Run: {fix}")
    yield Finding("ok", f"{git_settings.version(git)}, committing as {author}")


def _settings(project: Project) -> Findings:
    given = project.config.model_fields_set
    yield Finding("ok", "ralph.toml is valid" if given else "all detected; `ralph init` writes them down")


def _agent(project: Project, config: Config, settings: AgentSettings) -> Findings:
    agent = resolve(settings, project.root)
    check_budget(agent, config.limits)
    problem = login_problem(agent, Shell(project.root))
    yield Finding("FAIL", problem) if problem else Finding("ok", f"{agent.label} is installed")


def _checks(project: Project) -> Findings:
    toolchain = project.toolchain
    if not toolchain.checks:
        yield Finding("warn", 'none. Add one under [checks] in ralph.toml, such as test = "make test".')
    elif project.repository and (run := CheckoutLock(project.state_dir).owner()):
        yield Finding("warn", f"not tried, as this checkout is in use by {run}.")
    else:
        # What the checks write, such as a lockfile, would make `ralph run` refuse the checkout.
        with read_only(project.git, lambda _: None) if project.repository else contextlib.nullcontext():
            for name, check in toolchain.checks.items():
                yield _check(project, name, check, toolchain.setup)


def _check(project: Project, name: str, check: Check, setup: str | None) -> Finding:
    result, what = run_check(check, Shell(project.root), log=None), f"{name}: `{check.run}`"
    if result.timed_out:
        return Finding(
            "FAIL", f"{what} ran for {duration(check.timeout)}. Make it end, or raise its `timeout`."
        )
    if result.code == 0:
        return Finding("ok", f"{what} passes in {duration(result.seconds)}")
    fix = "Mend it, or use `ralph run --fix-base` or `--allow-known-failures`."
    if result.code in (126, 127) or "No module named" in result.excerpt:
        fix = f"Install what it needs{f' with `{setup}`' if setup else ''}, or mend [checks] in ralph.toml."
    lines = [f"{what} exits with {result.code}. {fix}", *result.excerpt.strip().splitlines()[-6:]]
    return Finding("FAIL", "\n| ".join(lines))


def _browser(project: Project) -> Findings:
    prd, server = saving.current(project), project.toolchain.server
    needed = prd is not None and any(story.browser and not story.skipped for story in prd.stories)
    try:
        yield Finding("ok", find_browser(project.config.browser))
    except RalphError as error:
        yield Finding("FAIL" if needed or project.config.browser.executable else "warn", str(error))
    if server:
        yield Finding("ok", f"the app is served by `{server}` (not started)")
    elif needed:
        yield Finding(
            "warn", "no dev server. Unless a story makes one, set `start` under [browser] in ralph.toml."
        )


def _sandbox(config: Config) -> Findings:
    sandbox.require(config.sandbox)
    yield Finding("ok", "works")


def _prd(project: Project) -> Findings:
    if not project.prd_path.exists() and not (project.named_prd or project.config.prd):
        yield Finding("warn", 'none yet. Plan one with `ralph prd init "IDEA"`, or use `ralph prd import`.')
        return
    prd = coming_prd(project)
    passed = sum(story.passes for story in prd.stories)
    yield Finding(
        "ok", f"{project.name(prd.path)}: {passed} of {count(len(prd.stories), 'story', 'stories')} passed"
    )
    if warnings := lint(prd, project.toolchain):
        yield Finding("warn", f"{count(len(warnings), 'warning')}. See `ralph prd lint`.")
