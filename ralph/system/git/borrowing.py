"""A repository that reads another's objects, refs and settings, and writes nothing to it."""

import os
from collections.abc import Collection
from pathlib import Path

from ralph.system import files
from ralph.system.git import branches, relatives, settings
from ralph.system.git.command import join_fields
from ralph.system.git.repository import Git

_SHARED_FILES = ("info/exclude", "info/attributes", "shallow")
_OWN_SETTINGS = {"core.bare": "false", "core.sparseCheckout": "false", "core.splitIndex": "false"}


def borrow(source: Git, root: Path, commit: str | None) -> Git:
    """Make one at `root`, with the commit checked out under the name of the source's branch.

    With no commit, it gets an empty one.
    """
    root.mkdir(parents=True, exist_ok=True)
    git = Git(root, root / ".git", root / ".git")
    hashes = source.run("rev-parse", "--show-object-format")
    git.run("init", "-q", "--template=", f"--object-format={hashes}", env={"GIT_DEFAULT_REF_FORMAT": "files"})
    files.write(git.git_dir / "objects/info/alternates", bytes(source.common_dir / "objects") + b"\n")
    for name in _SHARED_FILES:
        files.write(git.git_dir / name, files.read(source.common_dir / name))
    refs = source.refs("refs/heads", "refs/tags", "refs/remotes")
    packed = "".join(f"{target} {ref}\n" for ref, target in refs.items())
    files.write(git.git_dir / "packed-refs", os.fsencode(packed))
    relatives.mark_as_copy(git, source)
    settings.put(git, "include.path", str(source.common_dir / "config"))
    with (git.git_dir / "config").open("a", encoding="utf-8") as config:  # after the include, so they win
        for key, value in _OWN_SETTINGS.items():
            section, name = key.split(".")
            config.write(f"[{section}]\n\t{name} = {value}\n")

    commit = commit or git.draft(git.tree_of(None), None, "Nothing yet")
    if branch := source.branch():
        branches.attach_head(git, branch)
        git.set_ref("HEAD", commit)
    else:
        branches.detach_head(git, commit)
    git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    return git


def overlook(git: Git, paths: Collection[str]) -> None:
    """Mark files of the index as skip-worktree."""
    if paths:
        git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=join_fields(paths))
