"""Git LFS. A commit holds only a pointer to each of its files, and LFS's pre-push hook uploads the file."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph.system import files
from ralph.system.git import hook_config, settings
from ralph.system.git.repository import Git

HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")


class Installation(NamedTuple):
    hooks: dict[str, bytes]
    filter: set[str]
    """Settings, as `settings.in_file` gives them."""


def installation(present: Mapping[str, bytes]) -> Installation:
    """What `git lfs install` makes of a repository with these hooks. It is tried in a scratch one."""
    if not shutil.which("git-lfs"):
        return Installation({}, set())
    with tempfile.TemporaryDirectory(prefix="ralph-") as folder:
        scratch = Git.init(Path(folder))
        hooks = scratch.git_dir / "hooks"
        files.remove(hooks)  # git's template may have some
        for name, data in present.items():
            files.write(hooks / name, data)
        scratch.try_run("lfs", "install", "--local", config=[f"core.hooksPath={hooks}"])
        written = {path.name: path.read_bytes() for path in hooks.glob("*")}
        found = settings.in_file(scratch, scratch.git_dir / "config")
    return Installation(written, {setting for setting in found if setting.startswith("filter.lfs.")})


def holds_files(git: Git) -> bool:
    """Whether LFS is installed, and has stored any file for this repository."""
    return any((git.common_dir / "lfs" / "objects").glob("*")) and shutil.which("git-lfs") is not None


def is_hooked_up(git: Git) -> bool:
    """Whether a pre-push hook calls LFS, as far as its text tells."""
    folder = settings.hooks_folder(git)
    scripts = [folder / "pre-push"]
    if folder.name == "_":  # husky's stubs call the scripts above them
        scripts.append(folder.parent / "pre-push")
    texts = [os.fsdecode(files.read(script) or b"") for script in scripts]
    texts += [hook.command or "" for hook in hook_config.enabled(git.git_dir) if "pre-push" in hook.events]
    return any("lfs" in text for text in texts)
