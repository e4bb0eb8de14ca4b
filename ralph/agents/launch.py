"""From an agent's settings to a program that can be started, and what can be known of it beforehand."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from ralph.agents.clis import PRESETS
from ralph.agents.preset import Preset
from ralph.agents.protocol import Request
from ralph.model.agent_names import NAMES
from ralph.model.config import AgentSettings, Limits
from ralph.model.errors import RalphError
from ralph.system.process import Shell

# In a custom command, a file of the project is written "/path/of/checkout/./relative/path". The whole is a
# true path, and the part after this marker can be tried in a worktree first.
_MARKER = "/./"
_XDG_VARIABLES = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}


def preset_of(settings: AgentSettings) -> Preset | None:
    """None for a custom command."""
    if settings.command:
        return None
    return PRESETS[settings.name or NAMES[0]]


def with_fallbacks(settings: AgentSettings) -> Iterator[AgentSettings]:
    yield settings
    if settings.fallback:
        yield from with_fallbacks(settings.fallback)


def resolve(
    settings: AgentSettings, root: Path, *, installed: bool = True, table: str = "agent"
) -> AgentSettings:
    """The settings with a definite program. With `installed`, it must be on this machine.

    `table` is where ralph.toml has them.
    """
    fallback = None
    if settings.fallback:
        fallback = resolve(settings.fallback, root, installed=installed, table=table)
    if settings.command:
        if installed:
            _require_command(settings.command[0], root, table)
        command = _with_project_paths(settings.command, root)
        return settings.model_copy(update={"command": command, "fallback": fallback})
    name = settings.name or _first_on_path()
    if installed:
        _require_cli(name, table)
    return settings.model_copy(update={"name": name or NAMES[0], "fallback": fallback})


def _first_on_path() -> str | None:
    """A CLI's `other_program` does not count here, as such a name may belong to anything."""
    for name, preset in PRESETS.items():
        if shutil.which(preset.program):
            return name
    return None


def _program(preset: Preset) -> str:
    """The name under which the CLI is installed, or else its usual one."""
    for program in (preset.program, preset.other_program):
        if program and shutil.which(program):
            return program
    return preset.program


def _require_cli(name: str | None, table: str) -> None:
    """`name` is None if the user chose no CLI and none was found."""
    preset = PRESETS[name or NAMES[0]]
    if name is None:
        missing = f"No coding agent is on PATH (ralph knows {', '.join(NAMES)}). Install one, say"
    elif not shutil.which(_program(preset)):
        missing = f"`{preset.program}` is not on PATH. Install it"
    else:
        return
    raise RalphError(
        f"{missing} with `{preset.install}`, or set `name` or `command` under [{table}] in ralph.toml."
    )


def _require_command(program: str, root: Path, table: str) -> None:
    path = root / Path(program).expanduser()
    if shutil.which(path if "/" in program else program):
        return
    problem, fix = "was not found", f"Mend `command` under [{table}] in ralph.toml"
    if path.is_file() and "/" in program:
        problem, fix = "is not executable", f"Run `chmod +x {shlex.quote(program)}`"
    elif path.is_file():
        fix = f'Write it as "./{program}" in ralph.toml'
    raise RalphError(f"The agent's command `{program}` {problem}. {fix}.")


def _with_project_paths(command: list[str], root: Path) -> list[str]:
    """Words that name a file of the project, such as an ignored script, get the checkout's path."""
    words = []
    for place, word in enumerate(command):
        is_on_path = place == 0 and "/" not in word
        is_relative = not is_on_path and not word.startswith("/")
        if word.startswith("~/"):
            words.append(str(Path(word).expanduser()))
        elif is_relative and os.path.isfile(root / word):  # noqa: PTH113 (Path.is_file fails on a long word)
            words.append(f"{root}{_MARKER}{word}")
        else:
            words.append(word)
    return words


def _in_workspace(word: str, workspace: Path | None) -> str:
    """Makes a path from `_with_project_paths` relative again, unless the workspace lacks that file."""
    relative = word.partition(_MARKER)[2]
    if not word.startswith("/") or not relative:
        return word
    if workspace is None or (workspace / relative).exists():
        return relative
    return word


def command_line(settings: AgentSettings, read_only: bool = False, may_add_tests: bool = False) -> list[str]:
    """What would be started, less the flags that differ from one attempt to the next."""
    role = "review" if read_only or may_add_tests else "implement"
    return arguments(settings, Request(role, "", may_add_tests=may_add_tests))


def arguments(
    settings: AgentSettings,
    request: Request,
    *,
    workspace: Path | None = None,
    dollars: float | None = None,
    usage_file: Path | None = None,
    readable: Path | None = None,
) -> list[str]:
    """The whole command line. `readable` is a folder that the agent must be let into."""
    preset = preset_of(settings)
    if not preset:
        command = [_in_workspace(word, workspace) for word in settings.command or []]
        return command + settings.args

    argv = [_program(preset), *shlex.split(preset.flags)]
    if not request.keep_session:
        argv += shlex.split(preset.no_session)
    argv += shlex.split(_permissions(preset, settings, request))
    argv += _flag(preset.read_folder, readable)
    argv += _flag(preset.model, settings.model)
    if dollars is not None:
        argv += _flag(preset.budget, _as_decimal(dollars))
    argv += _flag(preset.usage_file, usage_file)
    argv += _without_bypass(settings.args, preset) if request.may_add_tests else settings.args
    if request.session:
        session_id = request.session.split()[0]
        argv += _flag(preset.resume, session_id)
    return argv + shlex.split(preset.last_flags)


def _permissions(preset: Preset, settings: AgentSettings, request: Request) -> str:
    if request.read_only:
        return preset.read_only
    if settings.bypass and request.implements:
        return preset.bypass
    return preset.working


def _without_bypass(args: list[str], preset: Preset) -> list[str]:
    """The user's arguments, less those that turn the CLI's permission checks off."""
    bypasses = [flag.split() for flag in (preset.bypass, *preset.other_bypasses)]
    kept: list[str] = []
    for word in args:
        if [*kept[-1:], word] in bypasses and kept:  # a flag and its value
            kept.pop()
        elif not any(word in _as_one_word(*bypass) for bypass in bypasses):
            kept.append(word)
    return kept


def _as_one_word(flag: str, value: str = "") -> tuple[str, ...]:
    """The ways to spell a flag, with its value if it takes one, in a single argument."""
    return f"{flag}{value}", f"{flag}={value or 'true'}"


def _flag(template: str, value: str | Path | None) -> list[str]:
    if not value:
        return []
    return [word.format(value) for word in template.split()]


def _as_decimal(dollars: float) -> str:
    """Above zero, with no exponent and no zeros at the end."""
    return f"{max(dollars, 1e-6):f}".rstrip("0").rstrip(".")


def environment(
    settings: AgentSettings, request: Request, inherited: Mapping[str, str], readable: Path | None
) -> dict[str, str]:
    """All of the agent's environment variables."""
    env = {
        **inherited,
        "RALPH_ROLE": request.role,
        "RALPH_STORY_ID": request.story or "",
        "RALPH_ATTEMPT": str(request.attempt),
    }
    preset = preset_of(settings)
    if not preset:
        if settings.model:
            env["RALPH_MODEL"] = settings.model
    elif request.read_only:
        env |= preset.read_only_env
    else:
        if request.may_add_tests:
            env = {name: value for name, value in env.items() if name not in preset.bypass_variables}
        if readable and preset.read_folder_env:
            env |= preset.read_folder_env(readable, env)
    return env


def check_budget(settings: AgentSettings, limits: Limits) -> None:
    """Refuse a limit that could not be kept. Of a custom command, only its first reply will tell."""
    for agent in with_fallbacks(settings):
        preset = preset_of(agent)
        if not preset:
            continue
        if limits.cost and not preset.reports_dollars and not agent.prices:
            raise RalphError(
                f"{agent.label} reports no dollars, so the cost limit cannot be kept. Give it "
                "`prices = { input = ..., output = ... }` in ralph.toml (dollars for a million tokens), "
                "or use --max-tokens instead."
            )


def can_resume(settings: AgentSettings) -> bool:
    preset = preset_of(settings)
    return bool(preset and preset.resume)


def login_problem(settings: AgentSettings, shell: Shell) -> str | None:
    """None if the agent is logged in, or if only a call to its model could tell."""
    preset = preset_of(settings)
    if not preset or not preset.login_status:
        return None
    if preset.needs_no_login and preset.needs_no_login(shell.env):
        return None
    done = shell.run([preset.program, *preset.login_status.split()], timeout=20)
    says_so = any(words.lower() in done.output.lower() for words in preset.logged_out)
    if done.code == 1 and says_so:
        return f"{settings.label} is not logged in. {preset.login}."
    return None


def state_paths(settings: AgentSettings) -> list[Path]:
    """Where the agent and its fallbacks keep logins, sessions and caches. Some may not exist yet."""
    paths = []
    for agent in with_fallbacks(settings):
        preset = preset_of(agent)
        if not preset:
            continue
        paths += [_in_home(name) for name in preset.state]
        if moved := os.environ.get(preset.state_variable):
            paths.append(Path(moved))
    return paths


def _in_home(name: str) -> Path:
    """The path under the home folder, or wherever an XDG variable has moved it."""
    folder, _, leaf = name.rpartition("/")
    variable = _XDG_VARIABLES.get(folder)
    if variable and os.environ.get(variable):
        return Path(os.environ[variable]) / leaf
    return Path.home() / name
