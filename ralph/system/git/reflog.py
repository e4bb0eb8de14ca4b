"""Where refs are, and who moved them there. Only git is asked, so any ref format will do."""

from typing import NamedTuple

from ralph.system.git.command import split_fields
from ralph.system.git.repository import Git

_MOST_MOVES = 200


class Move(NamedTuple):
    """An entry of a reflog."""

    commit: str
    by: str
    """The committer's name of whoever ran the git command."""
    time: int
    what: str


def moves(git: Git, ref: str, most: int = _MOST_MOVES) -> list[Move]:
    """The latest, newest first. Empty if the ref does not exist or has no reflog."""
    options = ("-z", f"-{most}", "--no-show-signature", "--date=unix", "--format=%H%n%gn%n%gd%n%gs")
    found = []
    for record in split_fields(git.try_run("log", "--walk-reflogs", *options, ref, "--")):
        commit, by, selector, what = record.split("\n", 3)
        time = selector.rpartition("@{")[2].removesuffix("}")
        found.append(Move(commit, by, int(time), what))
    return found


def moves_since(git: Git, ref: str, commit: str | None) -> list[Move]:
    """Those since the ref was last at the commit, newest first."""
    found = moves(git, ref)
    commits = [move.commit for move in found]
    return found[: commits.index(commit)] if commit in commits else found


def head(git: Git) -> tuple[str | None, str | None]:
    """HEAD's commit and its branch."""
    output = git.try_run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    if output is None:
        return None, git.branch()
    commit, ref, *_ = output.split("\n")
    return commit, None if ref == "HEAD" else ref.removeprefix("refs/heads/")
