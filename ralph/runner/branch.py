"""The only hand that moves the branch, or writes the PRD and the other files of the runner's."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.events import Event, Notice
from ralph.model.story import Story
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.runner_files import RunnerFiles
from ralph.runner import checkpoint
from ralph.runner.checkpoint import Checkpoint, Position
from ralph.runner.commit_message import Messages
from ralph.system import files, reaper
from ralph.system.git import settings
from ralph.system.journal import Recorder
from ralph.verify.environment import Environment

EventsOf = Callable[[str], Sequence[Event]]
"""What to record once a commit is on the branch, given its hash."""


class Branch:
    """Files are named by their path in the user's checkout, even where the run works in a worktree."""

    def __init__(
        self,
        project: Project,
        environment: Environment,
        config: Config,
        own: RunnerFiles,
        feature: str,
        name: str,
        emit: Recorder,
    ) -> None:
        self._project, self._environment, self._workspace = project, environment, environment.workspace
        self._protect, self._own, self._feature, self._emit = config.protect, own, feature, emit
        self._sign = settings.signs_commits(project.git)
        self._trusted: dict[Path, bytes | None] = {}
        self._tracked: dict[Path, bool] = {}
        self.name = name
        self.messages = Messages(config.commit.message, environment)
        self.tree = self._workspace.files.snapshot()

    @property
    def tip(self) -> str:
        assert self._workspace.head.commit
        return self._workspace.head.commit

    # The runner's files

    def read(self, path: Path) -> bytes | None:
        """As the runner last wrote or first saw it, whatever has been done to it since."""
        if path not in self._trusted:
            self._trusted[path] = files.read(self.place(path))
        return self._trusted[path]

    def accept(self, path: Path, data: bytes) -> None:
        """This edit of the file was a person's to make."""
        self._trusted[path] = data

    def trust(self, own_files: Iterable[Path]) -> None:
        """Take these files, and the whole workspace, as they are now."""
        self._trusted = {path: files.read(self.place(path)) for path in own_files}
        before, self.tree = self.tree, self._workspace.files.snapshot()
        self._environment.same_code(self.tree, before)
        self._workspace.files.ignored.count_the_rest_as_built()
        self._workspace.files.ignored.begin_next_story()

    def place(self, path: Path) -> Path:
        """Where the file lies: what git holds is in the home workspace, and the rest stays put."""
        return self._workspace.root / self._project.name(path) if self._is_tracked(path) else path

    def ignore_like(self, known: Path, new: Path) -> None:
        """If git ignores `known`, have it ignore the new file too."""
        if not self._is_tracked(known) and self._is_tracked(new):
            self._tracked[new] = False
            rules = new.with_name(".gitignore")
            files.write(rules, (files.read(rules) or b"/.gitignore\n") + f"/{new.name}\n".encode())
            self._workspace.files.ignored.count_as_the_users(map(self._project.name, (new, rules)))

    def _is_tracked(self, path: Path) -> bool:
        if path not in self._tracked:
            inside = path.is_relative_to(self._project.root)
            self._tracked[path] = inside and not self._workspace.git.ignored([self._project.name(path)])
        return self._tracked[path]

    def _write(self, path: Path, data: bytes | None) -> None:
        place, name = self.place(path), self._project.name(path)
        found = files.read(place)
        if found is not None and found not in (self.read(path), data):
            ref = self._workspace.backups.save(self.tree, f"An edit of {name}", {name: found})
            self._workspace.backups.announce("an edit made during the run", [name], ref)
        if found != data:
            files.write(place, data)
        if not self._is_tracked(path):
            self._workspace.files.ignored.count_as_the_users([name])
        self._trusted[path] = data

    # Commits

    def try_committing(self, story: Story | None) -> None:
        """Find out now whether a commit would be refused."""
        git = self._workspace.git
        if settings.author(git) is None:
            raise RalphError(
                'git does not know who you are. Run `git config --global user.name "Your Name"` and '
                "`git config --global user.email you@example.com`."
            )
        if story:
            self.messages.for_story(story, ["checked"])
        try:
            if self._sign:
                git.commit(self.tree, None, "A test of signing", sign=True)
        except RalphError as error:
            raise RalphError(f"commit.gpgsign is on, but signing fails. Unlock the key.\n{error}") from None

    def chore(self, what: str, written: Mapping[Path, bytes], events: Sequence[Event] = ()) -> None:
        """Commit a change to the runner's files alone."""
        self.check_out()
        self.commit(written, self.messages.for_chore(what), lambda _: events, if_changed=True)

    def commit(
        self, written: Mapping[Path, bytes], message: str, events_of: EventsOf, if_changed: bool = False
    ) -> None:
        """Commit the workspace's last snapshot with these files, and record the events: all, or nothing."""
        workspace, git = self._workspace, self._workspace.git
        work, before = workspace.tree, self._position(workspace.head.commit, self.tree)
        old = {path: self.read(path) for path in written}
        try:
            for path, data in written.items():
                self._write(path, data)
            if names := [self._project.name(path) for path in written if self._is_tracked(path)]:
                workspace.files.take_in(names)
            if if_changed and workspace.head.commit and workspace.tree == git.tree_of(self.tip):
                commit = self.tip
            else:
                commit = git.commit(workspace.tree, workspace.head.commit, message, sign=self._sign)
            events = events_of(commit)
            self._hold(before, self._position(commit, workspace.tree, events))
            workspace.move_head(commit)
        except (OSError, RalphError):
            if workspace.head.commit == before.commit:
                self._roll_back(old)
            raise
        self.tree = workspace.tree
        self._environment.same_code(self.tree, work)
        for event in events:
            self._emit(event)

    def _roll_back(self, old: Mapping[Path, bytes | None]) -> None:
        with contextlib.suppress(OSError, RalphError):
            for path, data in old.items():
                self._write(path, data)
            self._workspace.files.snapshot()

    # The home workspace

    def check_out(self, tree: str | None = None) -> None:
        """Have the tip's files in the workspace, or those of a story's work on it."""
        self._workspace.claim.set(None)
        self._workspace.check_out(tree or self.tree, "changes that were not part of any story")

    def follow(self) -> None:
        """Build on commits that a person has made while no attempt ran here."""
        workspace, ref = self._workspace, f"refs/heads/{self.name}"
        if (tip := workspace.git.resolve(ref)) and tip != self.tip:
            workspace.head.expect(tip, workspace.head.branch)
            self.tree = workspace.git.tree_of(tip)
            self.check_out()
            workspace.user_index.sync()
            self.hold()
            self._emit(Notice(message=f"{self.name} has moved to {tip[:7]}. Going on from there."))

    def leave(self) -> None:
        """Leave the workspace clean, and the PRD as the runner wrote it even if git ignores it."""
        workspace = self._workspace
        if has_entered := workspace.head.commit is not None and workspace.head.branch == self.name:
            self.follow()
        self.check_out()
        if has_entered and self.tree == workspace.git.tree_of(self.tip):
            workspace.user_index.sync()
        if not self._feature.startswith("loop:") and self._project.prd_path in self._trusted:
            self._write(self._project.prd_path, self.read(self._project.prd_path))

    # For recovery

    def hold(self) -> None:
        self._hold(self._position(self._workspace.head.commit, self.tree), None)

    def _position(self, commit: str | None, tree: str, events: Sequence[Event] = ()) -> Position:
        untracked = {
            str(path): None if data is None else data.decode("latin-1")
            for path, data in self._trusted.items()
            if not self._is_tracked(path)
        }
        return Position(
            commit=commit, tree=tree, untracked=untracked, events=list(map(self._emit.line, events))
        )

    def _hold(self, at: Position, next: Position | None) -> None:
        workspace, project = self._workspace, self._project
        held = Checkpoint(
            runner=reaper.RUNNER,
            feature=self._feature,
            branch=workspace.head.branch,
            in_checkout=workspace.root == project.root,
            own=self._own,
            prd_path=None if self._feature.startswith("loop:") else str(project.prd_path),
            protect=self._protect,
            fence=self._environment.git_config.frozen,
            private=[
                name for name in workspace.files.ignored.before if not file_kinds.is_never_committed(name)
            ],
            at=at,
            next=next,
        )
        checkpoint.write(project.state_dir, held)
