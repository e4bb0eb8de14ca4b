"""The demo's project: a git repository made from examples/, whose checks run on this interpreter."""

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

from ralph.model.config import BrowserSettings, Config
from ralph.model.errors import RalphError
from ralph.project.config_file import overridden
from ralph.project.file_kinds import is_never_committed
from ralph.project.locations import Project
from ralph.system import files
from ralph.system.git import Git, checkouts, history
from ralph.system.git import settings as git_settings
from ralph.verify.browser import find_browser

_OWN = Path(".git/ralph-demo")
"""Marks a folder as a demo, and holds what is no part of its project."""
_PYTHON = shlex.quote(sys.executable)


@dataclass(frozen=True)
class Demo:
    project: Project
    folder: Path
    agent: str | None
    earlier: Path | None
    """Where an earlier demo went, if it held anything that could not be made again."""

    def introduction(self) -> str:
        lines = [f"The earlier demo had changes, and is now in {self.earlier}."] if self.earlier else []
        lines.append(f"Made a small web app and a PRD in {self.folder}.")
        if not self.agent:
            lines += [
                "The agent is scripted: it replays prepared edits, three of which are wrong.",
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


@contextlib.contextmanager
def prepared(folder: Path, agent: str | None, model: str | None) -> Iterator[Demo]:
    """A fresh demo project, which no other demo can replace while the block lasts."""
    _check_needs(agent, model)
    root = folder.resolve()
    earlier = _make_room(root)
    git = Git.init(root)
    (root / _OWN).mkdir()
    with FileLock(root / _OWN / "lock"):
        _fill(git, agent, model)
        yield Demo(Project(root, git), folder, agent, earlier)
        if not agent:  # a real agent's work was paid for, so it is always kept
            files.write(root / _OWN / "as-left", _state(git))


def _check_needs(agent: str | None, model: str | None) -> None:
    if model and not agent:
        raise RalphError("--model needs --agent, as the demo's own agent is scripted. Try --agent claude.")
    overridden(Config(), {"agent.name": agent, "agent.model": model})
    if missing := [tool for tool in ("mypy", "pytest") if not find_spec(tool)]:
        raise RalphError(
            f"The demo's checks need {' and '.join(missing)}. Install ralph with the extra `demo` "
            f'(in its checkout: pip install ".[demo]"), or run: {_PYTHON} -m pip install {" ".join(missing)}'
        )
    if not shutil.which("git"):
        raise RalphError("The demo needs git. Install it from your system's packages.")
    find_browser(BrowserSettings())


def _make_room(root: Path) -> Path | None:
    """Empty the folder of an earlier demo. Returns where that went, unless it was just as we left it."""
    if not root.exists() or (root.is_dir() and not any(root.iterdir())):
        return None
    if not (root / _OWN).is_dir():
        raise RalphError(f"{root} is in use, and is no earlier demo. Name a new folder: ralph demo DIR")
    try:
        FileLock(root / _OWN / "lock").acquire(timeout=0).lock.release()
    except Timeout:
        raise RalphError(f"A demo is running in {root}. Wait for it, or name another folder.") from None
    if files.read(root / _OWN / "as-left") == _state(Git(root, root / ".git", root / ".git")):
        for path in list(root.iterdir()):
            files.remove(path)
        return None
    names = (root.with_name(f"{root.name}.{number}") for number in itertools.count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    aside.mkdir()
    for path in list(root.iterdir()):  # not the folder itself, where a shell may stand
        shutil.move(path, aside)
    return aside


def _state(git: Git) -> bytes:
    """Changes when anybody commits, stashes, or touches a file other than a cache."""
    status = git.status()
    paths = [*status.staged, *status.changed, *status.untracked, *status.ignored]
    if any(not is_never_committed(path) for path in paths):
        return os.urandom(16)  # never equal, even if the files were changed while the demo ran
    return history.fingerprint(git)


def _fill(git: Git, agent: str | None, model: str | None) -> None:
    examples = files.bundled("examples")
    caches = shutil.ignore_patterns("__pycache__", ".*_cache")
    shutil.copytree(examples / "app", git.root, ignore=caches, dirs_exist_ok=True)
    python = json.dumps(_PYTHON)[1:-1]
    prd = (examples / "prd.json").read_text("utf-8").replace('"python ', f'"{python} ')
    files.write(git.root / "prd.json", prd.encode())
    program = {"name": agent, "model": model} if agent else {"command": [_scripted_agent(git.root, examples)]}
    settings = {
        "agent": {key: value for key, value in program.items() if value},
        "checks": {"typecheck": f"{_PYTHON} -m mypy", "test": f"{_PYTHON} -m pytest -q"},
        "browser": {"start": f"{_PYTHON} -m today {{port}}", "timeout": "3s"},
    }
    files.write(git.root / "ralph.toml", tomlkit.dumps(settings).encode())
    for key, value in {"user.name": "ralph demo", "user.email": "demo@localhost"}.items():
        if not git_settings.get(git, key):
            git_settings.put(git, key, value)
    git_settings.put(git, "commit.gpgsign", "false")  # a demo must not ask for a passphrase
    checkouts.commit_everything(git, "Start Today, a small task list")


def _scripted_agent(root: Path, examples: Path) -> str:
    """A launcher, so that the run calls the agent by a telling name rather than "python"."""
    launcher = root / _OWN / "scripted-agent"
    command = shlex.join([sys.executable, "-u", str(examples / "scripted/agent.py")])
    files.write(launcher, os.fsencode(f"#!/bin/sh\nexec {command}\n"))
    launcher.chmod(0o755)
    return str(launcher)
