"""Sending commits to another machine as a file, and the bare repository that keeps them there."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from ralph.system.git.repository import Git

_KNOWN = "refs/known"
_MOST_PACKS = 50


def create(git: Git, path: Path, commit: str, *, refs: Iterable[str] = (), without: Iterable[str]) -> None:
    """Bundle the commit and the refs, less the history of the commits that the other side has."""
    ref = f"refs/ralph/bundle/{uuid.uuid4().hex}"  # git bundles only what has a name
    git.set_ref(ref, commit)
    try:
        git.run("bundle", "create", "-q", str(path), "--ignore-missing", ref, *refs, "--not", *without)
    finally:
        git.delete_ref(ref)


def unpack(git: Git, path: Path) -> None:
    git.run("bundle", "unbundle", str(path))


def kind_of(git: Git, name: str) -> str | None:
    """Such as "tree" or "commit". None if there is no such object."""
    return git.try_run("cat-file", "-t", name)


def require_complete(git: Git, name: str, base: str) -> None:
    """Raises GitError unless all that the object refers to has arrived."""
    git.run("rev-list", "--objects", "--quiet", name, "--not", base)


def init_for(git: Git, commit: str, *, bare: bool) -> None:
    """Make a repository whose hashes are of the same kind as the commit's."""
    options = [f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}"]
    if bare:
        options.append("--bare")
    git.run("init", "-q", *options)


def add_to_store(store: Git, path: Path, base: str) -> None:
    """Unpack a bundle into a bare repository, and remember that it has `base`."""
    store.run("--git-dir=.", "bundle", "unbundle", str(path))
    store.run("--git-dir=.", "update-ref", f"{_KNOWN}/{base}", base)
    if len(list(store.root.glob("objects/pack/*.pack"))) > _MOST_PACKS:
        store.run("--git-dir=.", "repack", "-adq", "--keep-unreachable")


def known_to_store(store: Git) -> list[str]:
    """The newest bases that `add_to_store` has seen."""
    if not (store.root / "HEAD").exists():
        return []
    newest = ("--sort=-committerdate", "--count=20", "--format=%(objectname)")
    return (store.try_run("--git-dir=.", "for-each-ref", *newest, _KNOWN) or "").split()
