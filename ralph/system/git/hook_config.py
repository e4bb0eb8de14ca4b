"""Hooks that are set in git's config, as `hook.NAME.event` and `hook.NAME.command`.

git runs them from 2.54 on, wherever `core.hooksPath` points.
"""

import functools
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from ralph.model.errors import RalphError
from ralph.system.git import variables, waiting

_EVENTS = (
    "reference-transaction",
    "post-index-change",
    "post-checkout",
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-push",
)
"""Those that ralph's own git commands can set off."""
SWITCHES = tuple(f"hook.{event}.enabled" for event in _EVENTS)
"""Set to false, these turn off the configured hooks of each event. git 2.54 does not know them yet."""


class ConfiguredHook(NamedTuple):
    name: str
    command: str | None
    events: list[str]


def enabled(git_dir: Path) -> list[ConfiguredHook]:
    """In the order in which git runs them, each with those of its events that are not turned off."""
    try:
        is_on = {name: value == "true" for name, value in _read(git_dir, "enabled", "--type=bool")}
        commands, settings = dict(_read(git_dir, "command")), _read(git_dir, "event")
    except waiting.Stuck as stuck:
        raise RalphError(f"{stuck}. See that `git config --list` ends by itself.") from None
    events: dict[str, list[str]] = {}
    for name, event in settings:
        earlier = events.pop(name, [])
        if event:  # an empty one clears the list
            events[name] = [*earlier, event]
    return [
        ConfiguredHook(name, commands.get(name), [event for event in its if is_on.get(event, True)])
        for name, its in events.items()
        if is_on.get(name, True)
    ]


@functools.cache
def switched_off(git_dir: Path) -> tuple[str, ...]:
    """Settings for `git -c`, under which no configured hook runs."""
    by_name = [f"hook.{name}.enabled" for name, _ in _read(git_dir, "event")]
    return tuple(f"{key}=false" for key in (*SWITCHES, *by_name))


def _read(git_dir: Path, field: str, *options: str) -> list[tuple[str, str]]:
    """The name and the value of each `hook.NAME.FIELD`. `GitCommand` would add switches of its own."""
    argv = ["git", f"--git-dir={git_dir}", "config", "-z", *options, "--get-regexp", rf"^hook\..*\.{field}$"]
    process = subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=variables.own_environment(),
        start_new_session=True,
    )
    out, _ = waiting.see_through(process, "config")
    found = []
    for setting in os.fsdecode(out).split("\0")[:-1]:
        key, _, value = setting.partition("\n")
        found.append((key.removeprefix("hook.").removesuffix(f".{field}"), value))
    return found
