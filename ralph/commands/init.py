"""`ralph init`: a short ralph.toml from what is detected."""

import contextlib

import tomlkit
from rich.text import Text

from ralph.agents import resolve
from ralph.commands import learn_hint
from ralph.commands.plan import saving
from ralph.model import agent_names
from ralph.model.config import AgentSettings, Check, Config
from ralph.model.errors import RalphError
from ralph.project.config_file import overridden
from ralph.project.detection import Detected, detect
from ralph.project.locations import Project
from ralph.system import files
from ralph.views.console import cleaned, say, show_unwrapped

_TEXT = """\
# Settings for ralph. Flags beat this file, and this file beats detection.

# protect = ["migrations/**"]  # paths that no attempt may change

[agent]
{name}  # {known_names}
{model}

{checks}

[browser]  # for stories with browser steps; ralph picks a free {{port}}
{start}
# env = {{ API_URL = "http://127.0.0.1:{{ports.api}}" }}
# setup = "./seed.sh"  # before each story's steps, and then:
# login = [{{ goto = "/login" }}, {{ fill = {{ label = "Name" }}, value = "ada" }}, {{ press = "Enter" }}]

# [services.api]  # each further server that the app needs, on a free {{port}} of its own
# start = "./api.sh"
# env = {{ DB = "{{tmp}}/db.sqlite" }}  # {{tmp}} is a new, empty folder

[workspace]  # run in a new worktree, and when dependencies change
{setup}

[review]  # a second agent ties each criterion to a test, and writes those that are missing
# when = "auto"  # every story; or "always", "unproven" or "never"

[limits]
# attempts = 5  # for each story
# time = "12h"
# cost = 20     # dollars for a run
"""
CHECKS_HEADING = "[checks]  # run in this order; each must exit 0 for a story to pass"
NO_CHECKS = """\
# No checks were found. Until this table exists, ralph looks again after each attempt.
# [checks]
# test = "make test\""""


def write_config(project: Project, name: str | None, model: str | None, *, force: bool) -> None:
    path = project.config_path
    if path.exists() and not force:
        raise RalphError(
            f"{path.name} exists already. Check it with `ralph doctor`, add the project's real checks to it "
            "with --learn, or replace it with --force."
        )
    agent = overridden(Config(), {"agent.name": name, "agent.model": model}).agent
    with contextlib.suppress(RalphError):  # no agent is installed yet, which `ralph doctor` will say
        agent = resolve(agent, project.root)
    text = config_text(agent, detect(project.root))
    with saving.locked(project, "init"):
        old = files.read(path)
        if old and old != text.encode():
            keep_copy(project, old)
        files.write(path, text.encode())
    show_unwrapped(Text(cleaned(text), "dim"))
    say("\n".join([*learn_hint.left_out(project.read_again()), learn_hint.POINTER]))
    say(f'Wrote {path.name}. Next: `ralph doctor`, then `ralph prd init "IDEA"`.')


def keep_copy(project: Project, old: bytes) -> None:
    """The copy goes outside the working tree, where a stray file would keep a run from starting."""
    folder = project.state_dir if project.repository else project.root
    copy = saving.unused_path(folder / "ralph.old.toml")
    files.write(copy, old)
    say(f"Kept the previous {project.config_path.name} as {project.name(copy)}")


def config_text(agent: AgentSettings, found: Detected) -> str:
    return _TEXT.format(
        name=_setting("name", agent.name, example="claude"),
        known_names=agent_names.ANY_OF_THEM,
        model=_setting("model", agent.model, example="..."),
        checks=_checks_table(found),
        start=_setting("start", found.dev_server, example="npm run dev -- --port {port}"),
        setup=_setting("setup", found.setup, example="npm install"),
    )


def _checks_table(found: Detected) -> str:
    if not found.checks:
        return NO_CHECKS
    lines = [_check_line(name, check) for name, check in found.checks.items()]
    return "\n".join([CHECKS_HEADING, *lines])


def _check_line(name: str, check: Check) -> str:
    if not check.parallel:
        return _toml_line(name, check.run)
    return f"{tomlkit.key(name).as_string()} = {{ {_toml_line('run', check.run)}, parallel = true }}"


def _setting(key: str, value: str | None, example: str) -> str:
    """A line of TOML, or without a value the example in a comment."""
    if value:
        return _toml_line(key, value)
    return f"# {_toml_line(key, example)}"


def _toml_line(key: str, value: str) -> str:
    return tomlkit.dumps({key: value}).strip()
