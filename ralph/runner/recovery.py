"""Picks up after a run that was killed: saves what it finds, and believes nothing that was not verified."""

import contextlib
import json
import os
from pathlib import Path

from ralph import paths
from ralph.errors import RalphError
from ralph.events import Emit, Notice
from ralph.prd.file import parse_prd
from ralph.project import Project
from ralph.runner import hold as holds
from ralph.runner import parking
from ralph.runner.hold import Hold, Position
from ralph.system import files, reaper
from ralph.system.git import Entry, Git
from ralph.text import count, listed
from ralph.workspace import Workspace, worktrees
from ralph.workspace.fence import Fence

_FOUND = "what was found after a crash"


def recover(project: Project, emit: Emit) -> None:
    """Safe to repeat, should this be killed too."""
    git, hold = project.git, holds.read(project.state_dir)
    if hold:
        died = holds.time_of_death(project.state_dir, hold)
        reaper.sweep(reaper.marks_of(hold.runner), grace=0.5)
        emit(Notice(message="The last run did not end in good order. Picking up after it."))
        for lock in (git.git_dir / "HEAD.lock", git.common_dir / f"refs/heads/{hold.branch}.lock"):
            files.remove(lock)
        for lock in (git.common_dir / parking.folder(hold.feature)).glob("*.lock"):
            files.remove(lock)
        Fence(git, hold.fence).repair(emit, before=died)
        _Recovery(project, hold, died, emit).run()
    for path in worktrees.folder_of(git).glob("*"):
        worktrees.remove(git, path)
    holds.release(project.state_dir)


class _Recovery:
    def __init__(self, project: Project, hold: Hold, died: float, emit: Emit) -> None:
        self.project, self.git, self.hold, self.died, self.emit = project, project.git, hold, died, emit
        self.ref = f"refs/heads/{hold.branch}" if hold.branch else "HEAD"
        self.tip = self.git.resolve(self.ref)
        moved = (
            hold.next and hold.next.commit and self.tip and self.git.is_ancestor(hold.next.commit, self.tip)
        )
        self.at: Position = hold.next if hold.next and moved else hold.at
        self.tree = self.at.tree

    def run(self) -> None:
        self._complete_journal()
        if self.tip and self.tip != self.at.commit:
            self._answer_commits(self.tip)
        for path in worktrees.folder_of(self.git).glob("*"):
            with contextlib.suppress(RalphError, OSError):  # it may be half made, or half removed
                if (
                    (git := Git.find(path))
                    and git.root == path
                    and (git.git_dir / "ralph/claim.json").exists()
                ):
                    self._rescue(Workspace(git, self.emit, crashed=True))
        a_person_moved_on = self.git.branch() != self.hold.branch and self._by_a_person(
            self.git.git_dir / "HEAD"
        )
        if self.hold.in_checkout and not a_person_moved_on:
            self._restore_checkout()
        self._restore_untracked()

    def _by_a_person(self, path: Path) -> bool:
        return files.changed_since(path, self.died)

    def _complete_journal(self) -> None:
        """The commit is what counts. The journal may not have heard of it."""
        journal = self.project.journal
        if lines := self.at.events:
            run, story = (json.loads(lines[0])[key] for key in ("run", "story"))
            tail = [
                event.type
                for event in journal.events(self.hold.feature)
                if (event.run, event.story) == (run, story)
            ]
            types = [json.loads(line)["type"] for line in lines]
            if types[-1] not in tail[-len(types) :] and self.at is self.hold.next:
                for line in lines[1:] if tail[-1:] == types[:1] else lines:
                    journal.append(line)

    def _answer_commits(self, tip: str) -> None:
        """Commits stay. But if the agent made them, what they did to its judges is undone in a new one."""
        git, own = self.git, self.hold.own
        self.tree = git.tree_of(tip)
        number = int(git.run("rev-list", "--count", f"{self.at.commit}..{tip}" if self.at.commit else tip))
        message = f"Found {count(number, 'commit')} that ralph did not make or verify. They stay as they are."
        self.emit(Notice(level="warning", message=message))
        protected = paths.matcher(self.hold.protect)
        entries: dict[str, Entry | None] = {
            change.path: change.old
            for change in git.changes(self.at.tree, self.tree)
            if not self._by_a_person(git.common_dir / self.ref)
            and change.path != own.progress
            and (
                change.path in own
                or protected(change.path)
                or paths.is_check_config(change.path)
                or (change.old and paths.is_test(change.path))
            )
        }
        if own.prd and own.prd not in entries and (found := git.read(tip, own.prd)):
            if (doubted := self._without_new_flags(found)) != found:
                entries[own.prd] = git.store(doubted)
        if entries:
            self.tree = git.edited(self.tree, entries)
            sign = git.ask("config", "--type=bool", "commit.gpgsign") == "true"
            self.tip = git.commit(self.tree, tip, "chore: undo unverified changes after a crash\n", sign=sign)
            git.set_ref(self.ref, self.tip, tip)
            message = f"A new commit undoes their unverified changes to {listed(list(entries))}."
            self.emit(Notice(level="warning", message=message))

    def _without_new_flags(self, data: bytes) -> bytes:
        name, path = self.hold.own.prd, Path(self.hold.prd_path or "")
        text = self.at.untracked.get(str(path))
        trusted = text.encode("latin-1") if text else self.git.read(self.at.tree, name or "")
        with contextlib.suppress(RalphError):
            prd = parse_prd(data, path)
            still_open = {(s.id, s.title) for s in parse_prd(trusted or b"", path).stories if not s.passes}
            for story in [s for s in prd.stories if s.passes and (s.id, s.title) in still_open]:
                prd = prd.with_flag(story.id, False)
                message = f"{story.id} was marked as passing, but ralph never verified it. It is open again."
                self.emit(Notice(level="warning", message=message))
            return prd.data
        return data

    def _rescue(self, workspace: Workspace) -> None:
        """Park the story's work, for this run to take up."""
        workspace.private = set(self.hold.private)
        claim, found = workspace.left_claim(), workspace.snapshot()
        if claim:
            base = (self.tip if workspace.branch else None) or claim.base
            work = claim.work or found
            changes = self.git.changes(base, work)
            own = {change.path: change.old for change in changes if change.path in self.hold.own}
            if len(changes) > len(own):
                ref, _ = parking.park(
                    self.git, self.hold.feature, claim.story, self.git.edited(work, own), base
                )
                self.emit(
                    Notice(message=f"The unfinished work on {claim.story} is saved under {ref}", ref=ref)
                )

    def _restore_checkout(self) -> None:
        root = self.project.root
        files.remove(self.git.git_dir / "index.lock")
        for draft in {
            path for name in self.hold.own.all for path in (root / name).parent.glob(".ralph-*.tmp")
        }:
            files.remove(draft)
        workspace = Workspace(self.git, self.emit, crashed=True)
        if workspace.head and workspace.head != self.tip:
            workspace.save_commit(workspace.head)
        workspace.head, workspace.branch = self.tip, self.hold.branch
        self._rescue(workspace)
        edited = [change.path for change in self.git.changes(self.tree, workspace.tree)]
        theirs = {
            name: files.read(root / name)
            for name in edited
            if name in self.hold.own and self._by_a_person(root / name)
        }
        if lost := [name for name in edited if name not in theirs]:
            workspace.announce(f"Put back {_FOUND}", lost, workspace.save(workspace.tree, _FOUND))
        if self.tip or self.hold.branch:
            workspace.reclaim_head()
        workspace.switch(self.tree)
        workspace.clear(self.tree, _FOUND, hidden=False)
        workspace.publish()
        workspace.set_claim(None)
        for name, data in theirs.items():
            files.write(
                root / name, self._without_new_flags(data) if data and name == self.hold.own.prd else data
            )

    def _restore_untracked(self) -> None:
        for name, text in self.at.untracked.items():
            path, trusted = Path(name), None if text is None else text.encode("latin-1")
            if (found := files.read(path)) == trusted:
                continue
            if self._by_a_person(path):
                trusted = self._without_new_flags(found) if found and name == self.hold.prd_path else found
            if found is not None and found != trusted:
                workspace = Workspace(self.git, self.emit)
                shown = os.fspath(self.project.name(path))
                workspace.announce(
                    f"Put back {_FOUND}", [shown], workspace.save(self.tree, _FOUND, {shown: found})
                )
            files.write(path, trusted)
