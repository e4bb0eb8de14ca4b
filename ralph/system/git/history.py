"""Questions about commits."""

from typing import NamedTuple

from ralph.system.git.command import split_fields
from ralph.system.git.repository import Git


class StoryCommit(NamedTuple):
    """A commit that landed a story, as its trailers tell."""

    commit: str
    story: str
    subject: str
    evidence: list[str]


class DatedRef(NamedTuple):
    ref: str
    commit: str
    time: float


def story_commits(git: Git, revision: str = "HEAD") -> list[StoryCommit]:
    """Newest first."""
    lines = ["%H", _trailer("Ralph-Story"), "%s", _trailer("Ralph-Evidence")]
    options = ("-z", "--no-show-signature", "--grep=^Ralph-Story: ", f"--format={'%n'.join(lines)}")
    commits = []
    for record in split_fields(git.try_run("log", *options, revision, "--")):
        commit, story, subject, labels = record.split("\n")
        evidence = [label for label in labels.replace(",", " ").split() if label != "none"]
        commits.append(StoryCommit(commit, story, subject, evidence))
    return commits


def count(git: Git, revisions: str) -> int:
    """How many commits a range such as "main..HEAD" has. 0 if an end of it does not exist."""
    return int(git.try_run("rev-list", "--count", revisions, "--") or 0)


def commits_touching(git: Git, revisions: str, path: str, most: int = -1) -> list[str]:
    """The commits that changed the file, newest first."""
    found = git.try_run("rev-list", f"--max-count={most}", revisions, "--", f":(literal){path}")
    return (found or "").split()


def has_had(git: Git, revisions: str, path: str) -> bool:
    """Whether one of these commits brought in or replaced the contents that the file has now."""
    blob = git.run("hash-object", "--", path)
    options = ("-1", "--format=%H", f"--find-object={blob}")
    return bool(git.try_run("log", *options, revisions, "--", f":(literal){path}"))


def merge_base(git: Git, one: str, other: str) -> str | None:
    return git.try_run("merge-base", one, other)


def is_amended(git: Git, commit: str, original: str) -> bool:
    """An amended commit has the same parents, and was authored at the same time."""
    lines = git.run("show", "-s", "--no-show-signature", "--format=%P %at", commit, original).split("\n")
    return len(set(lines)) == 1


def dated_refs(git: Git, *prefixes: str) -> list[DatedRef]:
    refs = []
    fields = "--format=%(refname) %(objectname) %(committerdate:unix)"
    for line in filter(None, git.run("for-each-ref", fields, *prefixes).split("\n")):
        ref, commit, time = line.split(" ")
        refs.append(DatedRef(ref, commit, float(time or 0)))
    return refs


def fingerprint(git: Git) -> bytes:
    """Changes whenever a ref moves or a commit is made, even one that was taken back."""
    return git.raw("for-each-ref") + git.call("rev-list", "--all", "--reflog")[1]


def _trailer(key: str) -> str:
    return f"%(trailers:key={key},valueonly,separator=%x2C)"
