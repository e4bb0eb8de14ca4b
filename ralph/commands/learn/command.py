"""The steps of `ralph init --learn`: ask, show, try, write."""

import contextlib
from collections.abc import Iterator

from ralph.agents import resolve
from ralph.commands import init
from ralph.commands.learn.approval import approved
from ralph.commands.learn.asking import ask_for_proposal
from ralph.commands.learn.trials import Trial, logs_of, try_all
from ralph.commands.learn.writing import with_trials
from ralph.model.config import AgentSettings
from ralph.model.errors import RalphError
from ralph.model.text import count, decode, listed, one_line
from ralph.project.config_file import overridden
from ralph.project.detection import Detected
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.runner import watchdog
from ralph.system import files
from ralph.system.process import Cancel
from ralph.system.signals import Signals
from ralph.views import ask
from ralph.views.console import mask_secrets_of, say, warn


def learn_settings(project: Project, name: str | None, model: str | None, *, yes: bool) -> bool:
    """`name` and `model` are the flags for the agent. Returns whether anything that it proposed works."""
    if not yes and not ask.is_interactive():
        raise RalphError(
            "--learn asks before it runs the agent's commands, and there is no terminal. "
            "Add --yes to run them unasked."
        )
    mask_secrets_of(project)
    config = overridden(project.config, {"agent.name": name, "agent.model": model})
    agent = resolve(config.agent, project.root)
    with CheckoutLock(project.state_dir).held("init --learn"):
        with _stoppable(project) as cancel:
            proposal = ask_for_proposal(project, agent, cancel)
        entries = approved(proposal, config, may_ask=not yes)
        say("")
        project = project.read_again()  # the person may have edited ralph.toml before they answered
        with _stoppable(project) as cancel:
            trials = try_all(project, entries, cancel)
        say("")
        _write(project, agent, trials)
    _sum_up(project.read_again(), trials)
    return any(not trial.failure for trial in trials)


@contextlib.contextmanager
def _stoppable(project: Project) -> Iterator[Cancel]:
    """After a signal or `ralph stop`, the files are still put back."""
    with Signals().handled() as cancel, watchdog.stoppable(project, cancel):
        yield cancel


def _write(project: Project, agent: AgentSettings, trials: list[Trial]) -> None:
    old = files.read(project.config_path)
    text = decode(old) if old else init.config_text(agent, Detected(checks={}))
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    new = with_trials(text, trials).replace("\n", line_end).encode()
    if old and old != new:
        init.keep_copy(project, old)
    files.write(project.config_path.resolve(), new)


def _sum_up(project: Project, trials: list[Trial]) -> None:
    checks = project.config.checks or {}
    tried = {trial.entry.name: trial for trial in trials if trial.entry.table == "checks"}
    if untried := [name for name in checks if name not in tried]:
        say(f"Checks that were there already, and were not tried: {one_line(listed(untried))}.")
    if unchanged := [name for name in checks if name in tried and tried[name].failure]:
        warn(f"These checks stay as they were, though their trial failed: {one_line(listed(unchanged))}.")
    failed = [trial for trial in trials if trial.failure]
    if failed:
        names = one_line(listed([".".join(trial.entry.path) for trial in failed]))
        warn(
            f"Written only as comments, which do nothing: {names}. Mend them, and take out the #. "
            f"Their output is in {project.name(logs_of(project))}/"
        )
    summary = f"{len(trials) - len(failed)} of {count(len(trials), 'proposal')} worked"
    say(f'Wrote ralph.toml: {summary}. Next: `ralph doctor`, then `ralph prd init "IDEA"`.')
