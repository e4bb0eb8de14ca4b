"""The other folders that hold the same project as a checkout."""

from pathlib import Path

from ralph.system.git import settings
from ralph.system.git.repository import Git

_COPY_OF = "ralph.copyOf"


def mark_as_copy(copy: Git, source: Git) -> None:
    """For a repository that was made from another's files, and so is none of its worktrees."""
    settings.put(copy, _COPY_OF, str(source.root))


def original(git: Git) -> Path | None:
    source = settings.get(git, _COPY_OF)
    return Path(source) if source else None


def other_worktrees(git: Git) -> list[Path]:
    lines = git.run("worktree", "list", "--porcelain").split("\n")
    paths = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
    return [path for path in paths if path not in (git.root, git.common_dir)]
