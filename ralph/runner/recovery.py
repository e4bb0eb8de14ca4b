"""Picks up after a run that was killed: saves what it finds, and believes nothing that was not verified."""

import contextlib
import json
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice
from ralph.model.text import count, listed
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.prd.file import parse_prd
from ralph.project.workspace import worktrees
from ralph.project.workspace.git_config_guard import GitConfigGuard
from ralph.project.workspace.workspace import Workspace
from ralph.runner import checkpoint, parking
from ralph.runner.checkpoint import Checkpoint, Position
from ralph.system import files, reaper
from ralph.system.git import Change, Git, TreeEntry, history, settings

_FOUND = "what was found after a crash"


def recover(project: Project, emit: Emit) -> None:
    """Safe to repeat, should this be killed too."""
    if held := checkpoint.read(project.state_dir):
        emit(Notice(message="The last run did not end in good order. Picking up after it."))
        _Recovery(project, held, emit).run()
    worktrees.remove_all(project.git)
    checkpoint.release(project.state_dir)


class _Recovery:
    def __init__(self, project: Project, held: Checkpoint, emit: Emit) -> None:
        self.project, self.git, self.held, self.emit = project, project.git, held, emit
        self.died = checkpoint.time_of_death(project.state_dir, held)
        reaper.sweep(reaper.marks_of(held.runner), grace=0.5)
        self.ref = f"refs/heads/{held.branch}" if held.branch else "HEAD"
        self.tip = self.git.resolve(self.ref)
        self.at = held.next if held.next and self._was_reached(held.next) else held.at
        self.tree = self.at.tree
        """What the checkout should hold."""
        self.prompt_file = None if held.prd_path else held.feature.removeprefix("loop:")
        """A loop's, which is a person's to edit at any time."""

    def run(self) -> None:
        git = self.git
        parked = git.common_dir / parking.folder(self.held.feature)
        for lock in (git.git_dir / "HEAD.lock", git.common_dir / f"{self.ref}.lock", *parked.glob("*.lock")):
            files.remove(lock)
        GitConfigGuard(git, self.held.fence).repair(self.emit, before=self.died)
        if self.at is self.held.next and self.at.events:
            self._complete_journal(self.at.events)
        if self.tip and self.tip != self.at.commit:
            self._answer_commits(self.tip)
        for path in worktrees.folder_of(git).glob("*"):
            with contextlib.suppress(RalphError, OSError):  # it may be half made, or half removed
                if (worktree := Git.find(path)) and worktree.root == path:
                    self._rescue(Workspace(worktree, self.emit, crashed=True))
        has_moved_on = git.branch() != self.held.branch and self._by_a_person(git.git_dir / "HEAD")
        if self.held.in_checkout and not has_moved_on:
            self._restore_checkout()
        self._restore_untracked()

    def _was_reached(self, position: Position) -> bool:
        return bool(position.commit and self.tip and self.git.is_ancestor(position.commit, self.tip))

    def _by_a_person(self, path: Path) -> bool:
        return files.changed_since(path, self.died)

    def _warn(self, message: str) -> None:
        self.emit(Notice(level="warning", message=message))

    def _complete_journal(self, lines: list[str]) -> None:
        """The commit is what counts. The journal may have heard of it only in part, or not at all."""
        journal, records = self.project.journal, [json.loads(line) for line in lines]
        since, run = records[0]["time"], records[0]["run"]
        heard = {
            (e.type, e.story) for e in journal.events(self.held.feature) if e.run == run and e.time >= since
        }
        for line, record in zip(lines, records, strict=True):
            if (record["type"], record["story"]) not in heard:
                journal.append(line)

    def _answer_commits(self, tip: str) -> None:
        """Commits stay. But what the agent's did to its judges is undone in a new one, as are flags."""
        git, prd = self.git, self.held.own.prd
        self.tree = git.tree_of(tip)
        number = history.count(git, f"{self.at.commit}..{tip}" if self.at.commit else tip)
        self._warn(
            f"Found {count(number, 'commit')} that ralph did not make or verify. They stay as they are."
        )
        changes = [] if self._by_a_person(git.common_dir / self.ref) else git.changes(self.at.tree, self.tree)
        entries: dict[str, TreeEntry | None] = {
            change.path: change.old for change in changes if self._judges(change)
        }
        found = git.read(tip, prd) if prd and prd not in entries else None
        if prd and found and (doubted := self._without_new_flags(found)) != found:
            entries[prd] = git.store(doubted)
        if entries:
            self.tree = git.edited(self.tree, entries)
            message = "chore: undo unverified changes after a crash\n"
            self.tip = git.commit(self.tree, tip, message, sign=settings.signs_commits(git))
            git.set_ref(self.ref, self.tip, tip)
            self._warn(f"A new commit undoes their unverified changes to {listed(list(entries))}.")

    def _judges(self, change: Change) -> bool:
        path, own = change.path, self.held.own
        is_frozen = (path in own and path != own.progress) or file_kinds.matcher(self.held.protect)(path)
        return (
            is_frozen
            or file_kinds.is_check_config(path)
            or (change.old is not None and file_kinds.is_test(path))
        )

    def _without_new_flags(self, data: bytes) -> bytes:
        path = Path(self.held.prd_path or "")
        text = self.at.untracked.get(str(path))
        trusted = text.encode("latin-1") if text else self.git.read(self.at.tree, self.held.own.prd or "")
        try:
            prd, old = parse_prd(data, path), parse_prd(trusted or b"", path)
        except RalphError:
            return data
        still_open = {(story.id, story.title) for story in old.stories if not story.passes}
        for story in [s for s in prd.stories if s.passes and (s.id, s.title) in still_open]:
            prd = prd.with_flag(story.id, False)
            self._warn(f"{story.id} was marked as passing, but ralph never verified it. It is open again.")
        return prd.data

    def _rescue(self, workspace: Workspace) -> None:
        """Park the story's work, for this run to take up."""
        workspace.files.ignored.count_only_as_the_users(self.held.private)
        found = workspace.files.snapshot()
        if not (claim := workspace.claim.read_leftover()):
            return
        base = self.tip if self.tip and workspace.head.branch and not claim.work else claim.base
        changes = self.git.changes(base, work := claim.work or found)
        not_work = {
            change.path: change.old
            for change in changes
            if change.path in self.held.own
            or (not claim.work and self._by_a_person(workspace.root / change.path))
        }
        if len(changes) > len(not_work):
            ref, _ = parking.park(
                self.git, self.held.feature, claim.story, self.git.edited(work, not_work), base
            )
            story = f"step {claim.story}" if self.prompt_file else claim.story
            self.emit(Notice(message=f"The unfinished work on {story} is parked at {ref}", ref=ref))

    def _restore_checkout(self) -> None:
        root, own = self.project.root, self.held.own
        files.remove(self.git.git_dir / "index.lock")
        for folder in {(root / name).parent for name in (*own.all, *own.prefixes)}:
            files.remove_drafts(folder)
        workspace = Workspace(self.git, self.emit, crashed=True)
        if workspace.head.commit and workspace.head.commit != self.tip:
            workspace.backups.save_commit(workspace.head.commit)
        workspace.head.expect(self.tip, self.held.branch)
        if self.prompt_file and (root / self.prompt_file).exists():
            workspace.files.leave_to_user(self.prompt_file)
        self._rescue(workspace)
        workspace.claim.set(None)
        edited = [change.path for change in self.git.changes(self.tree, workspace.tree)]
        theirs = {
            name: files.read(root / name) for name in edited if name in own and self._by_a_person(root / name)
        }
        if others := [name for name in edited if name not in theirs]:
            workspace.backups.announce(_FOUND, others, workspace.backups.save(workspace.tree, _FOUND))
        workspace.head.put_back()
        workspace.files.switch(self.tree)
        workspace.check_out(self.tree, _FOUND, hidden=False)
        workspace.user_index.sync()
        for name, data in theirs.items():
            files.write(root / name, self._without_new_flags(data) if data and name == own.prd else data)

    def _restore_untracked(self) -> None:
        for place, text in self.at.untracked.items():
            path, wanted = Path(place), None if text is None else text.encode("latin-1")
            if (found := files.read(path)) == wanted:
                continue
            if self._by_a_person(path):
                wanted = self._without_new_flags(found) if found and place == self.held.prd_path else found
            if found is not None and found != wanted:
                workspace, name = Workspace(self.git, self.emit), self.project.name(path)
                workspace.backups.announce(
                    _FOUND, [name], workspace.backups.save(self.tree, _FOUND, {name: found})
                )
            files.write(path, wanted)
