"""Putting what was tried into the text of ralph.toml: as a setting if it works, and else as a comment."""

import contextlib
import tomllib
from collections.abc import Sequence
from typing import Any

from tomlkit.exceptions import TOMLKitError

from ralph.commands.init import CHECKS_HEADING, NO_CHECKS
from ralph.commands.learn import toml_text
from ralph.commands.learn.proposal import Entry, laid_over
from ralph.commands.learn.trials import Trial
from ralph.model.errors import RalphError
from ralph.model.text import one_line

_REASON = "  # left out: "


def with_trials(text: str, trials: list[Trial], dropped: Sequence[Trial] = ()) -> str:
    """A setting that is there already stays if its replacement failed, but for the `dropped` checks."""
    working = [trial.entry for trial in trials if not trial.failure]
    expected = laid_over(tomllib.loads(text), working)
    for trial in dropped:
        del expected["checks"][trial.entry.name]
    with contextlib.suppress(TOMLKitError, ValueError):
        edited = _edited(text, trials, expected)
        for trial in dropped:
            edited, comment = toml_text.without_setting(edited, "checks", trial.entry.path[-1])
            edited = _with_failure(edited, trial, comment)
        if tomllib.loads(edited) == expected:
            return edited
    raise RalphError(
        "ralph.toml is laid out in a way that ralph cannot edit safely, so it is as it was. "
        f"These settings work. Add them yourself:\n\n{toml_text.as_toml(laid_over({}, working))}"
    )


def _edited(text: str, trials: list[Trial], expected: dict[str, Any]) -> str:
    if "checks" in expected and "checks" not in tomllib.loads(text):
        text = text.replace(NO_CHECKS, CHECKS_HEADING)
    for trial in trials:
        text = _without_old_comments(text, trial.entry)
    for index, trial in enumerate(trials):
        if not trial.failure:
            table = trial.entry.table
            later = [other.entry.name for other in trials[index + 1 :] if other.entry.table == table]
            for key in _settings(trial.entry):
                text = toml_text.with_setting(
                    text, table, key, expected[table][key], list(filter(None, later))
                )
    for trial in trials:
        if trial.failure:
            text = _with_failure(text, trial)
    return text


def _with_failure(text: str, trial: Trial, comment: str = "") -> str:
    for key, value in _settings(trial.entry).items():
        line = f"{toml_text.setting(key, value)}{_REASON}{one_line(trial.failure, 240)}  {comment}"
        text = toml_text.with_comment(text, trial.entry.table, line.rstrip())
    return text


def _settings(entry: Entry) -> dict[str, Any]:
    """Its lines in its table."""
    return entry.values if entry.name is None else {entry.name: entry.short_form}


def _without_old_comments(text: str, entry: Entry) -> str:
    """An earlier trial of the very same setting is out of date."""
    old = [toml_text.setting(key, value) + _REASON for key, value in _settings(entry).items()]
    starts = tuple(f"# {dotted}{line}" for line in old for dotted in ("", f"{entry.table}."))
    return "\n".join(line for line in text.split("\n") if not line.startswith(starts))
