"""Repositories that hold one commit's files and one story, and are gone afterwards."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil
import tomlkit

from ralph.commands.evolve.benchmark import Case
from ralph.model.config import Config
from ralph.project.locations import Project
from ralph.project.prd.aliases import in_written_order
from ralph.project.templates import OVERRIDES, SUFFIX
from ralph.project.workspace import worktrees
from ralph.system import files
from ralph.system.git import Git, checkouts, hook_config, relatives, settings
from ralph.verify.checks.runtime import drop_caches

_GIT_SETTINGS = {
    "user.name": "ralph",
    "user.email": "ralph@localhost",
    "commit.gpgsign": "false",
    "core.hooksPath": os.devnull,
    **dict.fromkeys(hook_config.SWITCHES, "false"),
}
_PREFIX = "ralph-evolve-"
# "ralph-evolve-4242-k2j4h1x_"
_FOLDER_NAME = re.compile(rf"{_PREFIX}(?P<pid>\d{{1,9}})-\w{{8}}")


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder. Its name holds our process id, for `sweep`."""
    prefix = f"{_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        try:
            yield folder
        finally:
            drop_caches(folder)


def sweep() -> None:
    """Remove the folders of an evolve that was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        name = _FOLDER_NAME.fullmatch(folder.name)
        is_real_folder = folder.is_dir() and not folder.is_symlink()
        if name and is_real_folder and not psutil.pid_exists(int(name["pid"])):
            files.remove(folder)


@contextlib.contextmanager
def repository(source: Git, case: Case, config: Config, overrides: Mapping[str, str]) -> Iterator[Project]:
    """A repository for one replay. It is made from files, not cloned, so it holds no later commit."""
    with scratch() as folder:
        git = Git.init(folder / source.root.name)
        relatives.mark_as_copy(git, source)
        _export(source, case.base, git.root)
        _replace_templates(git.root, overrides)
        files.write(git.root / "ralph.toml", _settings(case, config, source).encode())
        files.write(git.root / case.prd_name, _prd_of_one_story(case).encode())
        for key, value in _GIT_SETTINGS.items():
            settings.put(git, key, value)
        checkouts.commit_everything(git, "Start")
        copies = worktrees.copy_files(source, git.root, config.workspace.copies)
        files.write(git.git_dir / "info/exclude", "".join(f"/{name}\n" for name in copies).encode())
        yield Project(git.root, git)


def _export(source: Git, commit: str, target: Path) -> None:
    checkouts.export(source, commit, target)
    for link in (target / OVERRIDES.parent, target / OVERRIDES):
        if link.is_symlink():  # what we write there must not end up in the folder that it points to
            link.unlink()


def _replace_templates(root: Path, templates: Mapping[str, str]) -> None:
    files.remove(root / OVERRIDES)
    for name, text in templates.items():
        files.write(root / OVERRIDES / f"{name}{SUFFIX}", text.encode())


def _settings(case: Case, config: Config, source: Git) -> str:
    """Today's settings, less whatever would give a template a second chance or tell the world of a replay."""
    data = config.model_dump(exclude_unset=True, exclude_none=True, exclude={"notify", "commit", "cluster"})
    for agent in (data["agent"], data["review"].get("agent", {})):
        agent.pop("fallback", None)
        agent.pop("stronger_model", None)
    data["prd"] = case.prd_name
    data.setdefault("limits", {}).update(attempts=1, iterations=1)
    data.setdefault("guardrails", {}).update(enabled=False)
    if config.sandbox.enabled:
        data["sandbox"]["hidden"] = [*config.sandbox.hidden, str(source.common_dir)]
    return tomlkit.dumps(data)


def _prd_of_one_story(case: Case) -> str:
    story = case.story.model_dump(exclude={"priority", "skipped", "depends_on", "supersedes"})
    header = {"project": case.prd.project, "description": case.prd.description, "branchName": "ralph/story"}
    return (
        json.dumps(header | {"userStories": [in_written_order(story | {"passes": False})]}, indent=2) + "\n"
    )
