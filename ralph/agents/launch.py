"""From an agent's settings to a program that can be started, and what can be known of it beforehand."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from ralph.agents.presets import PRESETS, Preset
from ralph.agents.protocol import Request
from ralph.model.config import AgentSettings, Limits
from ralph.model.errors import RalphError
from ralph.system import files
from ralph.system.process import Shell

# Joins the checkout to a relative path in a custom command. The whole is a true path, and the part after
# it can be tried in a worktree first.
_PIVOT = "/./"


def preset_of(settings: AgentSettings) -> Preset | None:
    return None if settings.command else PRESETS[settings.name or "claude"]


def with_fallbacks(settings: AgentSettings) -> Iterator[AgentSettings]:
    yield settings
    if settings.fallback:
        yield from with_fallbacks(settings.fallback)


def resolve(settings: AgentSettings, root: Path, *, installed: bool = True) -> AgentSettings:
    """The settings with a definite program. With `installed`, it must be on this machine."""
    fallback = settings.fallback and resolve(settings.fallback, root, installed=installed)
    if settings.command:
        command = _anchored(settings.command, root)
        if installed:
            _require_command(settings.command[0], root)
        return settings.model_copy(update={"command": command, "fallback": fallback})
    found = [
        name for name, preset in PRESETS.items() if shutil.which(_program(preset, name == settings.name))
    ]
    name: str = settings.name or (found[0] if found else "claude")
    if installed and name not in found:
        preset = PRESETS[name]
        missing = f"`{preset.program}` is not on PATH. Install it"
        if not settings.name:
            missing = f"No coding agent is on PATH (ralph knows {', '.join(PRESETS)}). Install one, say"
        raise RalphError(
            f"{missing} with `{preset.install}`, or set `name` or `command` under [agent] in ralph.toml."
        )
    return settings.model_copy(update={"name": name, "fallback": fallback})


def _program(preset: Preset, chosen: bool = True) -> str:
    """Cursor's program is also called `agent`, a name too common to trust unless the user chose Cursor."""
    renamed = chosen and preset is PRESETS["cursor"] and not shutil.which(preset.program)
    return "agent" if renamed and shutil.which("agent") else preset.program


def _require_command(program: str, root: Path) -> None:
    path = root / Path(program).expanduser()
    if shutil.which(path if "/" in program else program):
        return
    problem, fix = "was not found", "Mend `command` under [agent] in ralph.toml"
    if path.is_file() and "/" in program:
        problem, fix = "is not executable", f"Run `chmod +x {shlex.quote(program)}`"
    elif path.is_file():
        fix = f'Write it as "./{program}" in ralph.toml'
    raise RalphError(f"The agent's command `{program}` {problem}. {fix}.")


def _anchored(command: list[str], root: Path) -> list[str]:
    """Words that name a file of the project, such as an ignored script, get the checkout's path."""
    anchored = []
    for place, word in enumerate(command):
        on_path = place == 0 and "/" not in word
        if word.startswith("~/"):
            word = str(Path(word).expanduser())
        elif not (on_path or word.startswith("/")) and os.path.isfile(root / word):  # noqa: PTH113 (any word)
            word = f"{root}{_PIVOT}{word}"
        anchored.append(word)
    return anchored


def _located(word: str, workspace: Path | None) -> str:
    relative = word.partition(_PIVOT)[2] if word.startswith("/") else ""
    return relative if relative and (workspace is None or (workspace / relative).exists()) else word


def command_line(settings: AgentSettings, read_only: bool = False) -> list[str]:
    """What would be started, less the flags that differ from one attempt to the next."""
    return arguments(settings, Request("review" if read_only else "implement", ""))


def arguments(
    settings: AgentSettings,
    request: Request,
    *,
    workspace: Path | None = None,
    dollars: float | None = None,
    usage_file: Path | None = None,
    readable: Path | None = None,
) -> list[str]:
    preset = preset_of(settings)
    if not preset:
        return [*(_located(word, workspace) for word in settings.command or []), *settings.args]
    mode = preset.read_only if request.read_only else preset.bypass if settings.bypass else preset.working
    return [
        _program(preset),
        *shlex.split(f"{preset.base} {'' if request.keep_session else preset.no_session} {mode}")[1:],
        *_flag(preset.read_folder, readable),
        *_flag(preset.model, settings.model),
        *_flag(preset.budget, None if dollars is None else f"{max(dollars, 1e-6):f}".rstrip("0").rstrip(".")),
        *_flag(preset.usage_file, usage_file),
        *settings.args,
        *_flag(preset.resume, request.session and request.session.split()[0]),
        *preset.last.split(),
    ]


def _flag(template: str, value: str | Path | None) -> list[str]:
    return [word.format(value) for word in template.split()] if value else []


def variables(settings: AgentSettings, request: Request) -> dict[str, str]:
    env = {"RALPH_ROLE": request.role, "RALPH_STORY_ID": request.story or ""}
    env["RALPH_ATTEMPT"] = str(request.attempt)
    if preset := preset_of(settings):
        return env | (preset.read_only_env if request.read_only else {})
    return env | ({"RALPH_MODEL": settings.model} if settings.model else {})


def check_budget(settings: AgentSettings, limits: Limits) -> None:
    """Refuse a limit that could not be kept. Of a custom command, only its first reply will tell."""
    for agent in with_fallbacks(settings):
        preset = preset_of(agent)
        if preset and not preset.tokens and (limits.cost or limits.tokens):
            raise RalphError(
                f"{agent.label} reports neither tokens nor cost, so a limit on them cannot be kept. "
                "Use --max-time or --max-iterations instead."
            )
        if preset and limits.cost and not (preset.dollars or agent.prices):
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
    if not (preset and preset.login_status) or (preset is PRESETS["codex"] and _codex_has_a_key(shell)):
        return None
    done = shell.run([preset.program, *preset.login_status.split()], timeout=20)
    logged_out = done.code == 1 and re.search(r'not logged in|"loggedIn": false', done.output, re.I)
    return f"{settings.label} is not logged in. {preset.login}." if logged_out else None


def _codex_has_a_key(shell: Shell) -> bool:
    """`codex login status` overlooks a key in the environment, and other providers."""
    home = Path(shell.env.get("CODEX_HOME") or Path(shell.env.get("HOME", "/")) / ".codex")
    return "CODEX_API_KEY" in shell.env or b"model_provider" in (files.read(home / "config.toml") or b"")


def state_paths(settings: AgentSettings) -> list[Path]:
    """Where the agent and its fallbacks keep logins, sessions and caches. Some may not exist yet."""
    paths = []
    for preset in filter(None, map(preset_of, with_fallbacks(settings))):
        paths += [_in_home(name) for name in preset.state]
        if moved := os.environ.get(preset.state_variable):
            paths.append(Path(moved))
    return paths


def _in_home(name: str) -> Path:
    folder, _, leaf = name.rpartition("/")
    kinds = {".cache": "CACHE", ".config": "CONFIG", ".local/share": "DATA", ".local/state": "STATE"}
    return Path(os.environ.get(f"XDG_{kinds.get(folder)}_HOME") or Path.home() / folder) / leaf
