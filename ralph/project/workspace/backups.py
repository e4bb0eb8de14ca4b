"""Whatever leaves a working tree is first kept under refs/ralph/saved/, and the person is told."""

import shlex
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ralph.model.events import Emit, Notice
from ralph.model.text import listed
from ralph.project.workspace.claim import ClaimFile
from ralph.project.workspace.head import HeadGuard
from ralph.system.git import Git

SAVED = "refs/ralph/saved"
_MOST_NAMED = 8


def save_commit(git: Git, commit: str) -> str:
    """Keep a commit, and return the new ref."""
    ref = f"{SAVED}/{time.strftime('%Y%m%d-%H%M%S')}-{commit[:7]}"
    git.set_ref(ref, commit)
    return ref


@dataclass(frozen=True)
class Backups:
    git: Git
    head: HeadGuard
    claim: ClaimFile
    emit: Emit

    def save(self, tree: str, why: str, extra: Mapping[str, bytes] = {}) -> str:
        """Keep a tree, with `extra` files laid over it, and return the new ref."""
        entries = {name.lstrip("/"): self.git.store(data) for name, data in extra.items()}
        return self.save_commit(self.git.draft(self.git.edited(tree, entries), self.head.commit, why))

    def save_commit(self, commit: str) -> str:
        return save_commit(self.git, commit)

    def announce(self, what: str, names: Iterable[str], ref: str) -> None:
        """Say that these files are put back, and how to get them again from `ref`."""
        names = sorted(names)
        wanted = ["."]
        if len(names) <= _MOST_NAMED and all(name.isprintable() for name in names):
            wanted = [name.lstrip("/") for name in names]
        undo = shlex.join(["git", "restore", "--source", ref, "--", *wanted])
        message = f"Put back {what}: {listed(names)}. To undo that: {undo}"
        self.emit(Notice(story=self.claim.story, level="warning", message=message, ref=ref, command=undo))
