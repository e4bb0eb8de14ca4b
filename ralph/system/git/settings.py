"""git's own configuration."""

from pathlib import Path

from ralph.system.git.command import split_fields
from ralph.system.git.repository import Git


def get(git: Git, key: str) -> str | None:
    return git.try_run("config", key)


def put(git: Git, key: str, value: str) -> None:
    git.run("config", key, value)


def in_file(git: Git, file: Path) -> set[str]:
    """Each setting of the file, as its key, a newline and its value. Empty if the file cannot be read."""
    return set(split_fields(git.try_run("config", "--file", str(file), "-lz")))


def put_in_file(git: Git, file: Path, setting: str) -> None:
    """Takes a setting as `in_file` gives it."""
    git.try_run("config", "--file", str(file), *setting.split("\n", 1))


def author(git: Git) -> str | None:
    """Whom commits are by, as "NAME <EMAIL>". None if git does not know, and so cannot commit."""
    identity = git.try_run("var", "GIT_AUTHOR_IDENT")
    if identity is None or git.try_run("var", "GIT_COMMITTER_IDENT") is None:
        return None
    return identity.rsplit(" ", 2)[0]  # the time and the zone follow


def signs_commits(git: Git) -> bool:
    return git.try_run("config", "--type=bool", "commit.gpgsign") == "true"


def hooks_folder(git: Git) -> Path:
    return git.root / git.run("rev-parse", "--git-path", "hooks", as_user=True)


def version(git: Git) -> str:
    """Such as "version 2.39.5"."""
    return git.run("version").removeprefix("git ")
