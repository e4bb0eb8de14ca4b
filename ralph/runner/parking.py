"""Unfinished work waits under refs/ralph/parked/, as one commit on top of its base."""

from ralph.model.text import safe_name
from ralph.system.git import Git


def folder(feature: str) -> str:
    return f"refs/ralph/parked/{safe_name(feature)}/"


def ref(feature: str, story: str) -> str:
    return folder(feature) + safe_name(story)


def park(git: Git, feature: str, story: str, tree: str, base: str) -> tuple[str, str]:
    """The ref and its commit."""
    commit = git.draft(tree, base, f"Unfinished work on {story}\n")
    git.set_ref(name := ref(feature, story), commit)
    return name, commit
