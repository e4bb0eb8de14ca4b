"""The feature's branch. Nothing else moves it, or writes the PRD and the runner's other files."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ralph.model.config import Config
from ralph.model.ending import RUN_AGAIN, Ending, Halt
from ralph.model.errors import RalphError
from ralph.model.events import Event, Notice
from ralph.project import file_kinds
from ralph.project.workspace.disturbance import return_head
from ralph.project.workspace.head import agent_name
from ralph.runner import checkpoint
from ralph.runner.checkpoint import Checkpoint, Position
from ralph.runner.commit_message import Messages
from ralph.runner.goal_spec import GoalSpec
from ralph.runner.trusted_files import TrustedFiles
from ralph.system import reaper
from ralph.system.git import history, reflog, settings
from ralph.system.journal import Recorder
from ralph.verify.environment import Environment

EventsOf = Callable[[str], Sequence[Event]]
"""What to record once a commit is on the branch, given its hash."""
_STRAY = "changes that were not part of any story"


class Branch:
    """`tree` is the tip's. Until the run's first commit, it holds the files as they were found."""

    def __init__(self, spec: GoalSpec, home: Environment, config: Config, emit: Recorder) -> None:
        self._spec, self._project, self._protect, self._emit = spec, spec.project, config.protect, emit
        self._home, self._workspace = home, home.workspace
        self._sign = settings.signs_commits(spec.project.git)
        self.name = home.other_branches.own = spec.branch
        self.files = TrustedFiles(spec.project, home.workspace)
        self.messages = Messages(config.commit, home)
        self.tree = home.workspace.files.snapshot()

    @property
    def tip(self) -> str:
        assert self._workspace.head.commit
        return self._workspace.head.commit

    def trust(self, own_files: Iterable[Path]) -> None:
        """Take these files, and the whole workspace, as they are now. Raises Disturbed if HEAD has moved."""
        found = self._workspace.files.snapshot()
        self._workspace.head.require_in_place()
        self.files.read_afresh(own_files)
        before, self.tree = self.tree, found
        self._home.carry_over(before, self.tree)
        self._workspace.files.ignored.count_the_rest_as_built()
        self._workspace.files.ignored.begin_next_story()

    # Commits

    def try_signing(self) -> None:
        try:
            if self._sign:
                self._workspace.git.commit(self.tree, None, "A test of signing", sign=True)
        except RalphError as error:
            raise RalphError(f"commit.gpgsign is on, but signing fails. Unlock the key.\n{error}") from None

    def chore(self, what: str, written: Mapping[Path, bytes], events: Sequence[Event] = ()) -> None:
        """Commit a change to the runner's files alone."""
        self.follow()
        self.check_out()
        if written or not self._is_committed():
            self.commit(written, self.messages.for_chore(what), lambda _: events, if_changed=True)
        else:
            self.checkpoint()
            self._sync_index()

    def commit(
        self, written: Mapping[Path, bytes], message: str, events_of: EventsOf, if_changed: bool = False
    ) -> None:
        """Commit the workspace's last snapshot with these files, and record the events: all, or nothing."""
        workspace, git = self._workspace, self._workspace.git
        work, parent = workspace.tree, workspace.head.commit
        before = self._position(parent, self.tree)
        old_contents = {path: self.files.read(path) for path in written}
        try:
            self._write(written)
            if names := [self._project.name(path) for path in written if self.files.is_in_git(path)]:
                workspace.files.take_in(names)
            if if_changed and parent and workspace.tree == git.tree_of(parent):
                commit = parent
            else:
                commit = git.commit(workspace.tree, parent, message, sign=self._sign)
            events = events_of(commit)
            self._write_checkpoint(before, self._position(commit, workspace.tree, events))
            workspace.head.advance(commit)
        except Exception:
            with contextlib.suppress(OSError, RalphError, Halt):
                self._write(old_contents)
                workspace.files.snapshot()
            raise
        self.tree = workspace.tree
        self._home.carry_over(work, self.tree)
        for event in events:
            self._emit(event)
        workspace.release(self.tree)
        workspace.user_index.sync()

    def _write(self, contents: Mapping[Path, bytes | None]) -> None:
        for path, data in contents.items():
            self.files.write(path, data, self.tree)

    # The home workspace

    def check_out(self, tree: str | None = None) -> None:
        """Have the tip's files in the workspace, or those of a story's work on it."""
        self._workspace.check_out(tree or self.tree, _STRAY)

    def follow(self) -> None:
        """While no attempt runs here: put HEAD back on the branch, and build on a person's commits to it.

        Raises Halt if they change the PRD: going on by the old one would undo that.
        """
        if self._spec.own.prd in self._follow():
            why = f"A new commit on {self.name} changes {self._spec.own.prd}, which a run reads only once."
            raise Halt(Ending("stopped", why, RUN_AGAIN))

    def _follow(self) -> list[str]:
        """Returns the paths that a person's commits have changed."""
        workspace, head, git = self._workspace, self._workspace.head, self._workspace.git
        head.look()
        if not head.has_moved:
            return []
        found, tip, before = head.found_commit, head.branch_tip(), self.tree
        if tip and tip != head.commit and self._may_build_on(tip):
            old = git.tree_of(head.commit)
            theirs = set(git.changed_paths(old, tip))
            uncommitted = {path: new for path, _, new in git.changes(old, self.tree) if path not in theirs}
            self.tree = git.edited(git.tree_of(tip), uncommitted)
            head.expect(tip, head.branch)
            self._emit(
                Notice(message=f"{head.branch or 'HEAD'} has moved to {tip[:7]}. Going on from there.")
            )
        if head.has_moved:
            return_head(workspace, folded=False)
        workspace.check_out(self.tree, _STRAY, safe=found)
        changed = git.changed_paths(before, self.tree)
        self.files.accept_as_found(self._project.root / name for name in changed)
        if self._is_committed():
            workspace.user_index.sync()
        elif head.commit:  # before the run's first commit, ralph's index has the runner's files too
            with git.scratch_index(head.commit) as at_head:
                workspace.user_index.sync(at_head.index)
        self.checkpoint()
        return changed

    def _may_build_on(self, tip: str) -> bool:
        """A person may add commits or rewrite them. But an agent may not, and no story may drop out."""
        git, head = self._workspace.git, self._workspace.head
        ref = f"refs/heads/{head.branch}" if head.branch else "HEAD"
        if any(move.by == agent_name() for move in reflog.moves_since(git, ref, head.commit)):
            return False
        if head.commit is None:
            return True
        dropped = {landed.story for landed in history.story_commits(git, f"{tip}..{head.commit}")}
        rewritten = {landed.story for landed in history.story_commits(git, f"{head.commit}..{tip}")}
        return dropped <= rewritten and not git.is_ancestor(tip, head.commit)

    def _sync_index(self) -> None:
        """Not before the run's first commit, as that would stage the runner's files."""
        if self._is_committed():
            self._workspace.user_index.sync()

    def _is_committed(self) -> bool:
        return self._workspace.head.commit is not None and self.tree == self._workspace.git.tree_of(self.tip)

    def leave(self) -> None:
        """Leave the workspace clean, and the PRD as the runner wrote it even if git ignores it.

        Raises Disturbed if HEAD has moved meanwhile, as the files may now lie on another branch.
        """
        prd = self._spec.prd_path
        self._follow()
        self.check_out()
        if self._workspace.head.branch == self.name:
            self._sync_index()
        if prd and prd in self.files:
            self._write({prd: self.files.read(prd)})
        self._workspace.head.look()
        self._workspace.head.require_in_place()

    # For recovery after a crash

    def checkpoint(self) -> None:
        self._write_checkpoint(self._position(self._workspace.head.commit, self.tree), None)

    def _position(self, commit: str | None, tree: str, events: Sequence[Event] = ()) -> Position:
        untracked = {str(path): checkpoint.as_text(data) for path, data in self.files.outside_git().items()}
        lines = [self._emit.line(event) for event in events]
        return Position(commit=commit, tree=tree, untracked=untracked, events=lines)

    def _write_checkpoint(self, at: Position, next: Position | None) -> None:
        workspace, spec = self._workspace, self._spec
        ignored = workspace.files.ignored.before
        state = Checkpoint(
            runner=reaper.RUNNER,
            feature=spec.feature,
            branch=workspace.head.branch,
            in_checkout=workspace.root == spec.project.root,
            own=spec.own,
            prd_path=str(spec.prd_path) if spec.prd_path else None,
            protect=self._protect,
            git_files=self._home.git_config.frozen,
            ignored_before=[name for name in ignored if not file_kinds.is_never_committed(name)],
            other_branches=self._home.other_branches.known,
            at=at,
            next=next,
        )
        checkpoint.write(spec.project.state_dir, state)
