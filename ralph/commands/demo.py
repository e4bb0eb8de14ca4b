"""`ralph demo`: makes a git repository from examples/, and runs the loop in it.

The checks of that project run on the same interpreter as ralph.
"""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import tomlkit
from filelock import FileLock, Timeout
from rich.text import Text

from ralph.commands.run import run_in_terminal
from ralph.model.config import BrowserSettings, Config
from ralph.model.errors import RalphError
from ralph.project.config_file import overridden
from ralph.project.file_kinds import is_never_committed
from ralph.project.locations import Project
from ralph.runner.options import Options
from ralph.system import files
from ralph.system.git import Git, checkouts, history
from ralph.system.git import settings as git_settings
from ralph.verify.browser.find import find_browser
from ralph.views.console import show_unwrapped

_DEMO_FILES = Path(".git/ralph-demo")
"""Marks a folder as a demo, and holds what is no part of its project."""
_LOCK = _DEMO_FILES / "lock"
_AS_LEFT = _DEMO_FILES / "as-left"
"""The project's fingerprint at the end of the demo. If it still matches, a new demo may replace this one."""
_PYTHON = shlex.quote(sys.executable)


@dataclass(frozen=True)
class Demo:
    project: Project
    folder: Path
    agent: str | None
    earlier: Path | None
    """Where an earlier demo went, if it held anything that could not be made again."""

    def introduction(self) -> str:
        lines = []
        if self.earlier:
            lines.append(f"The earlier demo had changes, and is now in {self.earlier}.")
        lines.append(f"Made a small web app and a PRD in {self.folder}.")
        if not self.agent:
            lines += [
                "The agent is scripted: it replays prepared edits, four of which are wrong.",
                "So are its reviews, and the closing audit, which finds one fault more.",
                "The loop, the typecheck, the tests and the browser are real.",
            ]
        return "\n".join(lines) + "\n"

    def next_steps(self) -> str:
        commands = {
            "ralph report": "every attempt, with its verdicts and screenshots",
            "ralph log US-002": "the attempts at one story",
            "git log --stat": "one commit for each story, with its evidence",
            "python3 -m today": "the app, at http://127.0.0.1:8000",
        }
        lines = ["", "Look around:", f"  cd {shlex.quote(str(self.folder))}"]
        lines += [f"  {command:<18}# {shows}" for command, shows in commands.items()]
        if not self.agent:
            lines.append("For the same stories with a real agent: ralph demo --agent claude")
        return "\n".join(lines)


def run_demo(folder: Path, agent: str | None, model: str | None) -> int:
    """Returns the run's exit code. Without `agent`, the scripted one does the work."""
    with prepared(folder, agent, model) as demo:
        show_unwrapped(Text(demo.introduction()))
        exit_code = run_in_terminal(demo.project, Options(agent=agent, model=model), json=False)
    show_unwrapped(Text(demo.next_steps()))
    return exit_code


@contextlib.contextmanager
def prepared(folder: Path, agent: str | None, model: str | None) -> Iterator[Demo]:
    """A fresh demo project, which no other demo can replace while the block lasts."""
    _check_needs(agent, model)
    root = folder.resolve()
    earlier = _make_room(root)
    git = Git.init(root)
    (root / _DEMO_FILES).mkdir()
    with FileLock(root / _LOCK):
        _fill(git, agent, model)
        yield Demo(Project(root, git), folder, agent, earlier)
        if not agent:  # a real agent's work was paid for, so it is always kept
            files.write(root / _AS_LEFT, _fingerprint(git))


def _check_needs(agent: str | None, model: str | None) -> None:
    if model and not agent:
        raise RalphError("--model needs --agent, as the demo's own agent is scripted. Try --agent claude.")
    overridden(Config(), {"agent.name": agent, "agent.model": model})  # raises if either is not valid
    missing = [tool for tool in ("mypy", "pytest") if not find_spec(tool)]
    if missing:
        raise RalphError(
            f"The demo's checks need {' and '.join(missing)}. Install ralph with the extra `demo` "
            f'(in its checkout: pip install ".[demo]"), or run: {_PYTHON} -m pip install {" ".join(missing)}'
        )
    if not shutil.which("git"):
        raise RalphError("The demo needs git. Install it from your system's packages.")
    find_browser(BrowserSettings())  # raises if there is none


def _make_room(root: Path) -> Path | None:
    """Empty the folder of an earlier demo. If that has changed since it ended, returns where it was moved."""
    if not root.exists() or _is_empty_folder(root):
        return None
    if not (root / _DEMO_FILES).is_dir():
        raise RalphError(f"{root} is in use, and is no earlier demo. Name a new folder: ralph demo DIR")
    if _is_running(root):
        raise RalphError(f"A demo is running in {root}. Wait for it, or name another folder.")
    git = Git(root, root / ".git", root / ".git")
    if files.read(root / _AS_LEFT) != _fingerprint(git):
        return _move_aside(root)
    for path in list(root.iterdir()):
        files.remove(path)
    return None


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _is_running(root: Path) -> bool:
    try:
        with FileLock(root / _LOCK, timeout=0):
            return False
    except Timeout:
        return True


def _move_aside(root: Path) -> Path:
    """Move the folder's contents to NAME.1, or the next name that is free, and return that."""
    for number in itertools.count(1):
        aside = root.with_name(f"{root.name}.{number}")
        if not os.path.lexists(aside):
            break
    aside.mkdir()
    for path in list(root.iterdir()):  # not the folder itself, where a shell may stand
        shutil.move(path, aside)
    return aside


def _fingerprint(git: Git) -> bytes:
    """A value that changes when anybody commits, stashes, or touches a file other than a cache."""
    status = git.status()
    paths = [*status.staged, *status.changed, *status.untracked, *status.ignored]
    if any(not is_never_committed(path) for path in paths):
        return os.urandom(16)  # never equal, even if the files were changed while the demo ran
    return history.fingerprint(git)


def _fill(git: Git, agent: str | None, model: str | None) -> None:
    """Put the app, the PRD and the settings into the new repository, and commit them."""
    examples = files.bundled("examples")
    caches = shutil.ignore_patterns("__pycache__", ".*_cache")
    shutil.copytree(examples / "app", git.root, ignore=caches, dirs_exist_ok=True)
    _write_prd(git.root, examples)
    _write_settings(git.root, examples, agent, model)
    for key, value in {"user.name": "ralph demo", "user.email": "demo@localhost"}.items():
        if not git_settings.get(git, key):
            git_settings.put(git, key, value)
    git_settings.put(git, "commit.gpgsign", "false")  # a demo must not ask for a passphrase
    checkouts.commit_everything(git, "Start Today, a small task list")


def _write_prd(root: Path, examples: Path) -> None:
    """The example's PRD, with this interpreter in place of "python" in its checks."""
    python_in_json = json.dumps(_PYTHON)[1:-1]
    prd = (examples / "prd.json").read_text("utf-8").replace('"python ', f'"{python_in_json} ')
    files.write(root / "prd.json", prd.encode())


def _write_settings(root: Path, examples: Path, agent: str | None, model: str | None) -> None:
    agent_settings: dict[str, object] = {}
    if agent:
        agent_settings["name"] = agent
    else:
        agent_settings["command"] = [_scripted_agent(root, examples)]
    if model:
        agent_settings["model"] = model
    settings = {
        "agent": agent_settings,
        "checks": {"typecheck": f"{_PYTHON} -m mypy", "test": f"{_PYTHON} -m pytest -q"},
        "browser": {"start": f"{_PYTHON} -m today {{port}}", "timeout": "3s"},
    }
    files.write(root / "ralph.toml", tomlkit.dumps(settings).encode())


def _scripted_agent(root: Path, examples: Path) -> str:
    """Write a launcher and return its path, so that the run shows a telling name rather than "python"."""
    launcher = root / _DEMO_FILES / "scripted-agent"
    command = shlex.join([sys.executable, "-u", str(examples / "scripted/agent.py")])
    files.write(launcher, os.fsencode(f"#!/bin/sh\nexec {command}\n"))
    launcher.chmod(0o755)
    return str(launcher)
