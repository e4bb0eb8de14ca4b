"""Git LFS. A commit holds only a pointer to each of its files, and LFS's pre-push hook uploads the file."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph.system import files
from ralph.system.git import settings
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
    """Whether LFS has stored any file for this repository."""
    return any((git.common_dir / "lfs" / "objects").glob("*"))


def upload(git: Git, remote: str, branch: str) -> tuple[bool, str]:
    """Send the files that the remote lacks for this branch. Whether it worked, and what LFS said."""
    code, out, err = git.call("lfs", "push", remote, f"refs/heads/{branch}", as_user=True)
    return code == 0, f"{out.decode(errors='replace')}\n{err}".strip()
