"""git's commands for submodules. `git` is the repository that has them, and `submodule` one of them."""

from collections.abc import Collection
from pathlib import Path

from ralph.system.git.command import join_fields, split_fields
from ralph.system.git.repository import RALPH_AS_AUTHOR, Git


def declared(git: Git) -> list[str]:
    """The paths in .gitmodules."""
    if not (git.root / ".gitmodules").exists():
        return []
    settings = git.try_run("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return [setting.partition("\n")[2].removesuffix("/") for setting in split_fields(settings)]


def pinned(git: Git, path: str) -> str | None:
    """The commit that the index names."""
    return git.resolve(f":0:{path}")


def initialise(git: Git, path: str) -> str | None:
    """Fetch one and check it out, with those that it has itself. Returns git's complaint, if that fails."""
    code, _, err = git.call("submodule", "update", "-q", "--init", "--recursive", "--", f":(literal){path}")
    return err if code else None


def update_inner(submodule: Git) -> None:
    """Bring the submodules that it has itself to the commits that it names."""
    if declared(submodule):
        submodule.try_run("submodule", "update", "-q", "--init", "--recursive")


def is_published(repository: Git, commit: str) -> bool:
    """Whether a fresh clone could get the commit. A tag may be a local one, so the remote is asked."""
    remotes = repository.run("remote").split("\n")
    remote = "origin" if "origin" in remotes else remotes[0]
    if not remote:
        return False
    if not repository.run("rev-list", "-1", commit, "--not", f"--remotes={remote}"):
        return True
    lines = (repository.try_run("ls-remote", "--", remote) or "").split("\n")
    tips = "".join(f"^{line.split()[0]}\n" for line in lines if line)
    return not repository.run("rev-list", "-1", "--ignore-missing", "--stdin", commit, stdin=tips.encode())


def fetch(submodule: Git, commit: str) -> bool:
    """Whether it has the commit, after fetching if need be. Not every server gives one by its hash."""
    for wanted in ((), ("--tags",), ("origin", commit)):
        if wanted:
            submodule.try_run("fetch", "-q", "--no-recurse-submodules", *wanted)
        if submodule.resolve(f"{commit}^{{commit}}"):
            return True
    return False


def move(submodule: Git, commit: str) -> None:
    """Uncommitted changes come along. Raises GitError if they are in the way."""
    submodule.run("checkout", "-q", "--detach", commit)


def stash(submodule: Git, commit: str, tree: str) -> None:
    """Add a tree on top of a commit to the stash, as `git stash` would. The files stay as they are."""
    index = submodule.draft(submodule.tree_of(commit), commit, "index")
    entry = submodule.run("commit-tree", "-p", commit, "-p", index, "-m", "ralph", tree, env=RALPH_AS_AUTHOR)
    submodule.run("stash", "store", "--message", "ralph", entry, env=RALPH_AS_AUTHOR)


def bundle_stash(submodule: Git, file: Path) -> None:
    """Write the newest entry of the stash to a file, less what the remote has."""
    file.parent.mkdir(parents=True, exist_ok=True)
    submodule.run("bundle", "create", str(file), "refs/stash", "--not", "--remotes")


def unstage(submodule: Git, paths: Collection[str]) -> None:
    """Make these entries of its index those of its HEAD."""
    if paths:
        options = ("-q", "--pathspec-from-file=-", "--pathspec-file-nul")
        submodule.run("reset", *options, stdin=join_fields(paths), env={"GIT_LITERAL_PATHSPECS": "1"})
