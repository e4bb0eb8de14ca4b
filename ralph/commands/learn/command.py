"""The steps of `ralph init --learn`: ask, show, try, write."""

import contextlib
from collections.abc import Iterator

from ralph.agents import resolve
from ralph.commands import init
from ralph.commands.learn.approval import approved
from ralph.commands.learn.asking import ask_for_proposal
from ralph.commands.learn.proposal import Entry
from ralph.commands.learn.trials import Trial, logs_of, try_all
from ralph.commands.learn.writing import with_trials
from ralph.model.config import AgentSettings
from ralph.model.errors import RalphError
from ralph.model.text import count, decode, listed, one_line
from ralph.project.config_file import overridden
from ralph.project.detection import Detected, detect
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
        guessed = detect(project.root)  # before the set-up, which changes what is detected
        with _stoppable(project) as cancel:
            trials, old_trials = try_all(project, entries, cancel)
        say("")
        dropped = _wrong_guesses(guessed, trials, old_trials)
        _write(project, agent, trials, dropped)
    _sum_up(project.read_again(), trials, old_trials)
    return any(not trial.failure for trial in trials)


@contextlib.contextmanager
def _stoppable(project: Project) -> Iterator[Cancel]:
    """After a signal or `ralph stop`, the files are still put back."""
    with Signals().handled() as cancel, watchdog.stoppable(project, cancel):
        yield cancel


def _wrong_guesses(guessed: Detected, trials: list[Trial], old_trials: list[Trial]) -> list[Trial]:
    """Checks that plain `ralph init` wrote, that fail, and that the agent did not repeat.

    They go only if the set-up worked, and some check takes their place. A person's own check never goes.
    """
    is_set_up = not any(trial.failure for trial in trials if trial.entry.table == "workspace")
    has_checks = any(not trial.failure for trial in trials if trial.entry.table == "checks")
    if not (is_set_up and has_checks):
        return []
    guesses = [Entry("checks", name, {"run": check.run}) for name, check in guessed.checks.items()]
    return [trial for trial in old_trials if trial.failure and trial.entry in guesses]


def _write(project: Project, agent: AgentSettings, trials: list[Trial], dropped: list[Trial]) -> None:
    old = files.read(project.config_path)
    text = decode(old) if old else init.config_text(agent, Detected(checks={}))
    line_end = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    new = with_trials(text, trials, dropped).replace("\n", line_end).encode()
    if old and old != new:
        init.keep_copy(project, old)
    files.write(project.config_path.resolve(), new)


def _sum_up(project: Project, trials: list[Trial], old_trials: list[Trial]) -> None:
    in_force = [(name, check.run) for name, check in (project.config.checks or {}).items()]
    failed = [trial.entry for trial in trials + old_trials if trial.failure]
    staying = [entry for entry in failed if (entry.name, entry.values.get("run")) in in_force]
    if comments := [entry for entry in failed if entry not in staying]:
        warn(
            f"Written only as comments, which do nothing: {_names(comments)}. Mend them, and take out the #."
        )
    for entry in staying:
        warn(
            f"`{one_line(entry.values['run'])}` fails, but stays as {_names([entry])}, since it was there "
            "already. Mend or remove it, or use `ralph run --fix-base` or `--allow-known-failures`."
        )
    if failed:
        say(f"What each command printed is in {project.name(logs_of(project))}/")
    working = [trial for trial in trials if not trial.failure]
    summary = f"{len(working)} of {count(len(trials), 'proposal')} worked"
    say(f'Wrote ralph.toml: {summary}. Next: `ralph doctor`, then `ralph prd init "IDEA"`.')


def _names(entries: list[Entry]) -> str:
    return one_line(listed(list(dict.fromkeys(".".join(entry.path) for entry in entries))), 600)
