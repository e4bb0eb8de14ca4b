"""Where HEAD belongs, and putting it back when something else has moved it."""

from ralph.model.errors import RalphError
from ralph.project.workspace.working_tree import WorkingTree
from ralph.system import files, reaper
from ralph.system.git import GitError, branches, reflog

_UNFINISHED = (*branches.UNFINISHED, "REVERT_HEAD", "sequencer")


def agent_name(runner: int = reaper.RUNNER) -> str:
    """A run's agents get this as GIT_COMMITTER_NAME, so the reflogs tell their moves from a person's."""
    return f"ralph agent {runner}"


class Disturbed(RalphError):
    """What has just run shows nothing, as the files may not have been the right ones all the while."""

    def __init__(self) -> None:
        super().__init__(
            "A git command moved HEAD or put files back while ralph was running checks. If a check or a hook "
            "does that, change it. Otherwise leave the checkout alone until ralph has finished."
        )


class HeadGuard:
    """`commit` is None before the first commit, and `branch` where HEAD is detached."""

    def __init__(self, working_tree: WorkingTree) -> None:
        self._working_tree, self._git = working_tree, working_tree.git
        self.commit, self.branch = working_tree.status.head, working_tree.status.branch
        self._suspects: set[str] = set()

    @property
    def found_commit(self) -> str | None:
        """Like all that is found, as of the last snapshot or `look`."""
        return self._working_tree.status.head

    @property
    def found_branch(self) -> str | None:
        return self._working_tree.status.branch

    @property
    def has_moved(self) -> bool:
        return (self.found_commit, self.found_branch) != (self.commit, self.branch)

    def look(self) -> None:
        """Find HEAD without taking a snapshot."""
        self._note(*reflog.head(self._git))

    def branch_tip(self) -> str | None:
        """Where the branch is that HEAD belongs on. If it belongs on none, where HEAD is."""
        if self.branch is None or self.branch == self.found_branch:
            return self.found_commit
        return self._git.resolve(f"refs/heads/{self.branch}")

    def was_moved_by_agent(self) -> bool:
        """Whether the latest move of HEAD, or of the branch that it is on, is known to be an agent's."""
        latest = reflog.moves(self._git, "HEAD")[:1]
        if self.found_branch and latest and latest[0].commit != self.found_commit:  # from another worktree
            latest = reflog.moves(self._git, f"refs/heads/{self.found_branch}")[:1]
        return any(move.by == agent_name() for move in latest)

    def require_in_place(self) -> None:
        if self.has_moved:
            raise Disturbed

    def suspect(self, sign: str) -> None:
        """Raises Disturbed the first time. What happens again in the next round is the checks' own doing."""
        if sign not in self._suspects:
            self._suspects.add(sign)
            raise Disturbed

    def expect(self, commit: str | None, branch: str | None) -> None:
        """From now on HEAD belongs there. Nothing is moved."""
        self.commit, self.branch = commit, branch

    def advance(self, commit: str) -> None:
        """Move HEAD on to the commit. Raises Disturbed if someone else has moved it meanwhile."""
        ref = f"refs/heads/{self.branch}" if self.branch else "HEAD"
        try:
            self._git.set_ref(ref, commit, self.commit or "")
        except GitError:
            self.look()
            self.require_in_place()
            raise
        self.commit = commit
        self._note(commit, self.branch)

    def put_back(self) -> None:
        """Put HEAD and its branch where they belong. The files stay as they are."""
        git = self._git
        for name in _UNFINISHED:
            files.remove(git.git_dir / name)
        if self.branch:
            branches.attach_head(git, self.branch)
            if self.commit:
                git.set_ref(f"refs/heads/{self.branch}", self.commit)
            else:
                git.delete_ref(f"refs/heads/{self.branch}")
        elif self.commit:
            branches.detach_head(git, self.commit)
        self._note(self.commit, self.branch)

    def _note(self, commit: str | None, branch: str | None) -> None:
        status = self._working_tree.status
        status.head, status.branch = commit, branch
