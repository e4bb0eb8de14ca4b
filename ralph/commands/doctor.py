"""`ralph doctor`: tries each thing that a run needs, and gives the fix for what fails."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ralph.agents import check_budget, login_problem, resolve
from ralph.commands import learn_hint
from ralph.commands.app_trial import has_browser, output_of, try_app
from ralph.commands.plan.lint import lint
from ralph.commands.plan.saving import current_prd
from ralph.model.config import AgentSettings, Check, Config
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.text import count, duration, listed
from ralph.project.config_file import overridden
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.status import coming_prd
from ralph.project.toolchain import Toolchain
from ralph.project.workspace.read_only import read_only
from ralph.runner.settings import UNREVIEWED, can_do_without_reviewer, reviewer_of
from ralph.system import sandbox
from ralph.system.git import settings as git_settings
from ralph.system.process import Shell
from ralph.verify.browser.find import find_browser
from ralph.verify.checks.diagnostics import says_not_installed
from ralph.verify.checks.run import AddressTaken, run_check
from ralph.views.checklist import Level, show_result, trying, with_output
from ralph.views.console import mask_secrets_of, say

_CANNOT_START = (126, 127)
"""A shell's exit codes for a program that is not executable, and for one that is not found."""


class Diagnosis(NamedTuple):
    level: Level
    text: str
    command: str | None = None
    """A part of the text that is to be copied."""


Diagnoses = Iterator[Diagnosis]
"""Each topic is a generator, so it does its work while it is shown, and may raise RalphError then."""


def examine(project: Project, agent: str | None) -> bool:
    """Returns whether nothing failed. One failure does not hide the next."""
    mask_secrets_of(project)
    failures = _show("git", _git(project))
    if _show("settings", _settings(project)) > 0:
        say("Mend ralph.toml, then run `ralph doctor` again for the rest.")
        return False
    config = overridden(project.config, {"agent.name": agent})
    failures += _show("agent", _agent(project, config, config.agent))
    if config.review.agent and config.review.when != "never":
        failures += _show("reviewer", _reviewer(project, config))
    failures += _show("checks", _checks(project))
    failures += _show("checks", _left_out(project))
    failures += _show("browser", _browser(project))
    if config.sandbox.enabled:
        failures += _show("sandbox", _sandbox(config))
    failures += _show("PRD", _prd(project))
    if failures:
        say(f"\n{count(failures, 'problem')} to mend.", "bold")
    else:
        say("\nNo problems found.", "bold")
    return failures == 0


def _show(topic: str, diagnoses: Diagnoses) -> int:
    """Prints the diagnoses as they come. Returns the number of failures."""
    failures = 0
    for level, text, command in _with_error_as_failure(diagnoses):
        show_result(level, topic, text, command)
        if level == "FAIL":
            failures += 1
    return failures


def _with_error_as_failure(diagnoses: Diagnoses) -> Diagnoses:
    try:
        yield from diagnoses
    except (RalphError, Halt) as error:
        yield Diagnosis("FAIL", str(error))


def _git(project: Project) -> Diagnoses:
    author = git_settings.author(project.git)
    if author:
        yield Diagnosis("ok", f"{git_settings.version(project.git)}, committing as {author}")
    else:
        fix = 'git config --global user.name "NAME" && git config --global user.email "EMAIL"'
        yield Diagnosis("FAIL", f"git does not know who you are, so it cannot commit. Run: {fix}", fix)


def _settings(project: Project) -> Diagnoses:
    if project.config.model_fields_set:
        yield Diagnosis("ok", "ralph.toml is valid")
    else:
        yield Diagnosis("ok", "all detected; `ralph init` writes them down")


def _agent(project: Project, config: Config, settings: AgentSettings, table: str = "agent") -> Diagnoses:
    agent = resolve(settings, project.root, table=table)
    check_budget(agent, config.limits)
    if problem := login_problem(agent, Shell(project.root)):
        yield Diagnosis("FAIL", problem)
    else:
        yield Diagnosis("ok", f"{agent.label} is installed")


def _reviewer(project: Project, config: Config) -> Diagnoses:
    """What a run would only warn of is no failure here either."""
    reviewer = reviewer_of(config, config.agent) or config.agent
    prd = current_prd(project)
    stories = [story for story in prd.stories if not story.passes and not story.skipped] if prd else []
    for diagnosis in _with_error_as_failure(_agent(project, config, reviewer, "review.agent")):
        if diagnosis.level == "FAIL" and stories and can_do_without_reviewer(config, stories):
            yield Diagnosis("warn", f"{diagnosis.text} {UNREVIEWED}")
        else:
            yield diagnosis


def _checks(project: Project) -> Diagnoses:
    toolchain = Toolchain.of_project(project)
    if not toolchain.checks:
        yield Diagnosis("warn", 'none. Add one under [checks] in ralph.toml, such as test = "make test".')
        return
    tried = (_check(project, name, check, toolchain.setup) for name, check in toolchain.checks.items())
    yield from _in_the_checkout(project, tried)


def _in_the_checkout(project: Project, trials: Diagnoses) -> Diagnoses:
    with contextlib.ExitStack() as stack:
        if project.repository:
            if owner := CheckoutLock(project.state_dir).owner():
                yield Diagnosis("warn", f"not tried, as this checkout is in use by {owner}.")
                return
            # What they write, such as a lockfile, would make `ralph run` refuse the checkout.
            stack.enter_context(read_only(project.git, lambda _: None))
        yield from trials


def _check(project: Project, name: str, check: Check, setup: str | None) -> Diagnosis:
    what = f"{name}: `{check.run}`"
    try:
        with trying("checks", what):
            result = run_check(check, Shell(project.root), log=None)
    except AddressTaken as taken:
        return Diagnosis("FAIL", taken.ending.message)
    if result.timed_out:
        limit = duration(check.timeout)
        return Diagnosis("FAIL", f"{what} ran for {limit}. Make it end, or raise its `timeout`.")
    if result.code == 0:
        return Diagnosis("ok", f"{what} passes in {duration(result.seconds)}")
    lacks_a_tool = result.code in _CANNOT_START or says_not_installed(result.excerpt)
    if lacks_a_tool and setup:
        fix = f"Install what it needs with `{setup}`, or mend [checks] in ralph.toml."
    elif lacks_a_tool:
        fix = "Install what it needs, or mend [checks] in ralph.toml."
    elif result.unfinished:
        fix = f"Mend it, or use `ralph run --fix-base`. Its failure may hide others: {result.unfinished}."
    else:
        fix = "Mend it, or use `ralph run --fix-base` or `--allow-known-failures`."
    return Diagnosis("FAIL", with_output(f"{what} exits with {result.code}. {fix}", result.excerpt))


def _left_out(project: Project) -> Diagnoses:
    lines = learn_hint.left_out(project)
    if lines or not Toolchain.of_project(project).checks:
        yield Diagnosis("note", "\n".join([*lines, learn_hint.POINTER]))


def _browser(project: Project) -> Diagnoses:
    prd, toolchain = current_prd(project), Toolchain.of_project(project)
    stories = [story for story in prd.stories if not story.skipped] if prd else []
    is_needed = any(story.browser for story in stories)
    try:
        yield Diagnosis("ok", find_browser(project.config.browser))
    except RalphError as error:
        is_wanted = is_needed or bool(project.config.browser.executable)
        yield Diagnosis("FAIL" if is_wanted else "warn", str(error))
    if toolchain.has_server or toolchain.services:
        is_configured = bool(project.config.browser.model_fields_set or toolchain.services)
        is_used = is_needed or is_configured or any(story.wants_browser for story in stories)
        yield from _in_the_checkout(project, _app(project, toolchain, "FAIL" if is_used else "warn"))
    if is_needed and not toolchain.has_server:
        yield Diagnosis(
            "warn", "no dev server. Unless a story makes one, set `start` under [browser] in ralph.toml."
        )


def _app(project: Project, toolchain: Toolchain, if_down: Level) -> Diagnoses:
    settings, shell = toolchain.browser, Shell(project.root, secrets=project.secrets)
    servers = [f"the service {name}" for name in toolchain.services]
    what = listed(servers + ([f"`{toolchain.server}`"] if toolchain.server else []))
    with trying("browser", what), tempfile.TemporaryDirectory(prefix="ralph-") as logs:
        result = try_app(settings, toolchain.services, shell, Path(logs), with_app=toolchain.has_server)
    if result.failure:  # once the app is up, the story may be what adds the page
        problem = with_output(f"{result.failure} {result.advice}".strip(), output_of(result))
        yield Diagnosis("warn" if result.started else if_down, problem)
        return
    done = [f"started {what}" if settings.start or servers else f"reached {what}"]
    if toolchain.has_server and has_browser(settings):
        done += ["logged in", "loaded a page"] if settings.login else ["loaded a page"]
    yield Diagnosis("ok", f"{', '.join(done)}, in {duration(result.seconds)}")
    if result.advice:
        yield Diagnosis("warn", result.advice)
    if errors := result.page_errors + result.console_errors:
        yield Diagnosis("warn", with_output("The page has errors:", "\n".join(errors)))


def _sandbox(config: Config) -> Diagnoses:
    sandbox.require(config.sandbox)
    yield Diagnosis("ok", "works")


def _prd(project: Project) -> Diagnoses:
    is_named = bool(project.named_prd or project.config.prd)
    if not project.prd_path.exists() and not is_named:
        yield Diagnosis("warn", 'none yet. Plan one with `ralph prd init "IDEA"`, or use `ralph prd import`.')
        return
    prd = coming_prd(project)
    passed = [story for story in prd.stories if story.passes]
    stories = count(len(prd.stories), "story", "stories")
    yield Diagnosis("ok", f"{project.name(prd.path)}: {len(passed)} of {stories} passed")
    if warnings := lint(prd, Toolchain.of_project(project), project.config.review.when):
        yield Diagnosis("warn", f"{count(len(warnings), 'warning')}. See `ralph prd lint`.")
