"""Where HEAD belongs, and putting it back when something else has moved it."""

from ralph.project.workspace.working_tree import WorkingTree
from ralph.system import files
from ralph.system.git import branches

_UNFINISHED = (*branches.UNFINISHED, "REVERT_HEAD", "sequencer")


class HeadGuard:
    """`commit` is None before the first commit, and `branch` where HEAD is detached."""

    def __init__(self, working_tree: WorkingTree) -> None:
        self._working_tree, self._git = working_tree, working_tree.git
        self.commit, self.branch = working_tree.status.head, working_tree.status.branch

    @property
    def has_moved(self) -> bool:
        """As of the last snapshot."""
        status = self._working_tree.status
        return (status.head, status.branch) != (self.commit, self.branch)

    def expect(self, commit: str | None, branch: str | None) -> None:
        """From now on HEAD belongs there. Nothing is moved."""
        self.commit, self.branch = commit, branch

    def advance(self, commit: str) -> None:
        """Move HEAD on to the commit. Raises GitError if someone else has moved it meanwhile."""
        ref = f"refs/heads/{self.branch}" if self.branch else "HEAD"
        self._git.set_ref(ref, commit, self.commit or "")
        self.commit = commit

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
        status = self._working_tree.status
        status.head, status.branch = self.commit, self.branch
