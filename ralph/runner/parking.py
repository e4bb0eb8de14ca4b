"""Unfinished work waits under refs/ralph/parked/, as one commit on top of its base."""

from collections.abc import Callable

from ralph.model.events import Emit, Notice, StoryParked
from ralph.model.text import listed, safe_name
from ralph.project.patches import shortened
from ralph.project.workspace.backups import Backups
from ralph.project.workspace.workspace import Workspace
from ralph.system.git import Git
from ralph.verify.job import Job, Outcome

_DIFF_BYTES = 16_000


def folder(feature: str) -> str:
    return f"refs/ralph/parked/{safe_name(feature)}/"


def ref(feature: str, story: str) -> str:
    return folder(feature) + safe_name(story)


def park(git: Git, feature: str, story: str, tree: str, base: str) -> tuple[str, str]:
    """The ref and its commit."""
    commit = git.draft(tree, base, f"Unfinished work on {story}\n")
    git.set_ref(name := ref(feature, story), commit)
    return name, commit


def park_claimed(
    workspace: Workspace, feature: str, base: str | None, is_work: Callable[[str], bool]
) -> StoryParked | None:
    """Park the work of the story that still has a claim on the workspace, if it has done any.

    While the files themselves are the work, it is how their last snapshot differs from `base`.
    """
    git, claim, found = workspace.git, workspace.claim.current, workspace.head.found_commit
    if claim is None:
        return None
    if claim.work or base is None:
        base = claim.base
    if not claim.work and found and not git.is_ancestor(base, found):  # HEAD is on another branch
        base = found
    work = claim.work or workspace.tree
    changes = git.changes(base, work)
    not_work = {path: old for path, old, _ in changes if not is_work(path)}
    if len(changes) == len(not_work):
        return None
    work = git.edited(work, not_work)
    name, commit = park(git, feature, claim.story, work, base)
    workspace.release(work)
    return StoryParked(story=claim.story, ref=name, commit=commit)


class ParkedWork:
    """One story's work between its attempts, where neither a crash nor the next story can lose it."""

    def __init__(self, git: Git, feature: str, story: str, backups: Backups, emit: Emit) -> None:
        self._git, self._feature, self._story, self._backups, self._emit = git, feature, story, backups, emit
        self._commit: str | None = None
        self.conflict = ""
        """If the work no longer fits on the branch: what the next agent is told of that."""
        self.conflicting_diff = ""

    def take_up(self, commit: str, *, is_this_storys: bool) -> None:
        """Go on from an earlier run's work, unless that was for another story with this id."""
        self._commit = commit
        if is_this_storys:
            self._emit(Notice(story=self._story, message="Taking up its parked work"))
        else:
            self._backups.save_commit(commit)
            self.drop()

    def begin_with(self, commit: str) -> None:
        """For a story that has no work yet."""
        self._git.set_ref(ref(self._feature, self._story), commit)
        self._commit = commit

    def keep(self, job: Job, outcome: Outcome) -> None:
        if outcome.parked:
            self._commit = outcome.parked
        elif outcome.tree == job.base_tree:
            self.drop()
        else:
            _, self._commit = park(self._git, self._feature, self._story, outcome.tree, job.base)

    def on_top_of(self, tip: str) -> str | None:
        """The tip's tree with the work on it. None if there is no work, or it no longer fits."""
        if self._commit is None:
            return None
        tree, conflicts = self._git.rebase_tree(f"{self._commit}^", self._commit, tip)
        if tree is None:
            self.set_aside(conflicts)
        return tree

    def set_aside(self, conflicts: list[str]) -> None:
        """The work no longer fits on the branch. The next agent gets it as a diff."""
        assert self._commit
        self.conflicting_diff = shortened(self._git.patch(f"{self._commit}^", self._commit), _DIFF_BYTES)
        self.conflict = (
            f"The earlier work on this story conflicts with what has landed since, in {listed(conflicts)}."
        )
        saved = self._backups.save_commit(self._commit)
        self.drop()
        self._emit(Notice(story=self._story, message=f"{self.conflict} It is kept under {saved}", ref=saved))

    def forget_conflict(self) -> None:
        self.conflict = self.conflicting_diff = ""

    def drop(self) -> None:
        if self._commit:
            self._git.delete_ref(ref(self._feature, self._story))
            self._commit = None

    def announce(self) -> None:
        if self._commit:
            self._emit(
                StoryParked(story=self._story, ref=ref(self._feature, self._story), commit=self._commit)
            )
