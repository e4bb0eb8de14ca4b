"""Picks up after a run that was killed: saves what it finds, and believes nothing that was not verified."""

import json
import math
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice
from ralph.model.text import count, listed
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.prd.file import parse_prd
from ralph.project.workspace import worktrees
from ralph.project.workspace.claim import ClaimFile
from ralph.project.workspace.git_config_guard import GitConfigGuard
from ralph.project.workspace.head import agent_name
from ralph.project.workspace.other_branches import OtherBranches
from ralph.project.workspace.workspace import Workspace
from ralph.runner import checkpoint, parking
from ralph.runner.checkpoint import Checkpoint, Position
from ralph.system import files, reaper
from ralph.system.git import Change, Git, TreeEntry, history, reflog, settings

_FOUND = "what was found after a crash"


def recover(project: Project, emit: Emit) -> None:
    """Safe to repeat, should this be killed too."""
    if crashed := checkpoint.read(project.state_dir):
        emit(Notice(message="The last run did not end in good order. Picking up after it."))
        _Recovery(project, crashed, emit).run()
    worktrees.remove_all(project.git)
    checkpoint.remove(project.state_dir)


class _Recovery:
    def __init__(self, project: Project, crashed: Checkpoint, emit: Emit) -> None:
        self.project, self.git, self.crashed, self.emit = project, project.git, crashed, emit
        self.died = checkpoint.time_of_death(project.state_dir, crashed)
        reaper.sweep(reaper.marks_of(crashed.runner), grace=0.5)
        self.ref = f"refs/heads/{crashed.branch}" if crashed.branch else "HEAD"
        self.found_tip = self.tip = self.git.resolve(self.ref)
        self.at = crashed.at
        """The last position that the run vouched for."""
        if crashed.next and self._was_reached(crashed.next):
            self.at = crashed.next
        self.tree = self.at.tree
        """What the checkout should hold."""

    def run(self) -> None:
        git, crashed = self.git, self.crashed
        self._remove_stale_locks()
        GitConfigGuard(git, crashed.git_files).repair(self.emit, before=self.died)
        if self.at is crashed.next and self.at.events:
            self._complete_journal(self.at.events)
        if self.tip and self.tip != self.at.commit:
            self._undo_unverified_commits(self.tip)
        self._park_work_in_worktrees()
        if crashed.in_checkout and not self._person_has_moved_on():
            self._restore_checkout()
        self._restore_files_outside_git()
        if crashed.other_branches is not None:
            others = OtherBranches(
                git, agent_name(crashed.runner), crashed.other_branches, person_at_work=True
            )
            others.own = crashed.branch
            others.look(self.emit, last=True)

    def _was_reached(self, position: Position) -> bool:
        return bool(position.commit and self.tip and self.git.is_ancestor(position.commit, self.tip))

    def _by_a_person(self, path: Path) -> bool:
        return files.changed_since(path, self.died)

    def _is_a_persons(self, move: reflog.Move) -> bool:
        if move.by == agent_name(self.crashed.runner):
            return False
        if self.died == math.inf:  # the time tells nothing, so only the agent's mark can
            return self.crashed.other_branches is not None
        return move.time >= int(self.died)

    def _person_has_moved_on(self) -> bool:
        is_elsewhere = self.git.branch() != self.crashed.branch
        return is_elsewhere and all(map(self._is_a_persons, reflog.moves(self.git, "HEAD")[:1]))

    def _warn(self, message: str) -> None:
        self.emit(Notice(level="warning", message=message, in_summary=True))

    def _remove_stale_locks(self) -> None:
        git = self.git
        parked = git.common_dir / parking.folder(self.crashed.feature)
        locks = [git.git_dir / "HEAD.lock", git.common_dir / f"{self.ref}.lock", *parked.glob("*.lock")]
        for lock in (*locks, *git.common_dir.glob("reftable/*.lock")):
            files.remove(lock)

    def _complete_journal(self, lines: list[str]) -> None:
        """The commit is what counts. The journal may have heard of it only in part, or not at all."""
        journal, records = self.project.journal, [json.loads(line) for line in lines]
        since, run = records[0]["time"], records[0]["run"]
        events = journal.events(self.crashed.feature)
        heard = {(event.type, event.story) for event in events if event.run == run and event.time >= since}
        for line, record in zip(lines, records, strict=True):
            if (record["type"], record["story"]) not in heard:
                journal.append(line)

    # The branch

    def _undo_unverified_commits(self, tip: str) -> None:
        """The commits stay. A new one undoes the agent's changes to `passes` and to what judges it."""
        git, prd = self.git, self.crashed.own.prd
        self.tree = git.tree_of(tip)
        number = history.count(git, f"{self.at.commit}..{tip}" if self.at.commit else tip)
        self._warn(
            f"Found {count(number, 'commit')} that ralph did not make or verify. History is left as it is."
        )

        undo = self._agents_offences(tip)
        if prd and prd not in undo and (found := git.read(tip, prd)):
            reopened = self._without_unverified_passes(found)
            if reopened != found:
                undo[prd] = git.store(reopened)
        if undo:
            self.tree = git.edited(self.tree, undo)
            message = "chore: undo unverified changes after a crash\n"
            self.tip = git.commit(self.tree, tip, message, sign=settings.signs_commits(git))
            git.set_ref(self.ref, self.tip, tip)
            self._warn(f"A new commit undoes their unverified changes to {listed(list(undo))}.")

    def _agents_offences(self, tip: str) -> dict[str, TreeEntry | None]:
        """The old versions of what the agent should not have committed, and no person has changed since."""
        moves = reflog.moves_since(self.git, self.ref, self.at.commit)
        agents_tips = [move.commit for move in moves if not self._is_a_persons(move)]
        if not agents_tips:
            return {}
        changed_since = set(self.git.changed_paths(agents_tips[0], tip))
        changes = self.git.changes(self.at.tree, agents_tips[0])
        offences = [change for change in changes if self._is_off_limits(change)]
        return {path: old for path, old, _ in offences if path not in changed_since}

    def _is_off_limits(self, change: Change) -> bool:
        path, own = change.path, self.crashed.own
        is_runners = path in own and path != own.progress
        is_protected = file_kinds.matcher(self.crashed.protect)(path)
        is_old_test = change.old is not None and file_kinds.is_test(path)
        return is_runners or is_protected or is_old_test or file_kinds.is_check_config(path)

    def _without_unverified_passes(self, data: bytes) -> bytes:
        """This PRD, with the stories reopened that were open when the run last vouched for it."""
        path = Path(self.crashed.prd_path or "")
        trusted = checkpoint.as_bytes(self.at.untracked.get(str(path)))
        if not trusted:
            trusted = self.git.read(self.at.tree, self.crashed.own.prd or "")
        try:
            prd, old = parse_prd(data, path), parse_prd(trusted or b"", path)
        except RalphError:
            return data
        were_open = {(story.id, story.title) for story in old.stories if not story.passes}
        for story in prd.stories:
            if story.passes and (story.id, story.title) in were_open:
                prd = prd.with_flag(story.id, False)
                self._warn(
                    f"{story.id} was marked as passing, but ralph never verified it. It is open again."
                )
        return prd.data

    # The files

    def _park_work_in_worktrees(self) -> None:
        for path in worktrees.folder_of(self.git).glob("*"):
            worktree = Git.find(path)
            # One with no claim holds no work, and may be half made or half removed.
            if worktree and worktree.root == path and ClaimFile(worktree.git_dir / "ralph").read_leftover():
                workspace = Workspace(worktree, self.emit, crashed=True)
                self._park_work(workspace)
                workspace.save_hidden_files()

    def _park_work(self, workspace: Workspace) -> list[str]:
        """Park the work of the story that had claimed the workspace, for this run to take up.

        Returns the paths of that work.
        """
        workspace.files.ignored.count_only_as_the_users(self.crashed.ignored_before)
        workspace.files.snapshot()
        claim = workspace.claim.read_leftover()

        def is_work(path: str) -> bool:
            is_a_persons = not workspace.claim.work and self._by_a_person(workspace.root / path)
            return path not in self.crashed.own and not is_a_persons

        # What the agent committed is on the branch already, or has been undone there.
        base = self.found_tip if workspace.head.branch else None
        parked = parking.park_claimed(workspace, self.crashed.feature, base, is_work)
        if not (claim and parked):
            return []
        story = f"step {claim.story}" if self.crashed.prompt_file else claim.story
        self.emit(Notice(message=f"The unfinished work on {story} is parked at {parked.ref}", ref=parked.ref))
        return self.git.changed_paths(f"{parked.commit}^", parked.commit)

    def _restore_checkout(self) -> None:
        root, own, prompt_file = self.project.root, self.crashed.own, self.crashed.prompt_file
        files.remove(self.git.git_dir / "index.lock")
        for folder in {(root / name).parent for name in (*own.all, *own.prefixes)}:
            files.remove_drafts(folder)
        workspace = Workspace(self.git, self.emit, crashed=True)
        if workspace.head.commit and workspace.head.commit != self.tip:
            workspace.backups.save_commit(workspace.head.commit)
        workspace.head.expect(self.tip, self.crashed.branch)
        if prompt_file and (root / prompt_file).exists():
            workspace.files.leave_to_user(prompt_file)
        work = self._park_work(workspace)
        workspace.claim.set(None)

        # What a person has done to the PRD or the settings since the crash is meant for this run.
        edited = [name for name in self.git.changed_paths(self.tree, workspace.tree) if name in own]
        persons = {name: files.read(root / name) for name in edited if self._by_a_person(root / name)}
        workspace.restore(self.tree, _FOUND, expected={*persons, *work})
        workspace.head.put_back()
        workspace.check_out(self.tree, _FOUND, hidden=False)
        workspace.user_index.sync()
        for name, data in persons.items():
            if data and name == own.prd:
                data = self._without_unverified_passes(data)
            files.write(root / name, data)

    def _restore_files_outside_git(self) -> None:
        for place, text in self.at.untracked.items():
            path, wanted = Path(place), checkpoint.as_bytes(text)
            found = files.read(path)
            if found == wanted:
                continue
            if self._by_a_person(path):
                wanted = found
                if found and place == self.crashed.prd_path:
                    wanted = self._without_unverified_passes(found)
            if found is not None and found != wanted:
                backups, name = Workspace(self.git, self.emit).backups, self.project.name(path)
                backups.announce(_FOUND, [name], backups.save(self.tree, _FOUND, {name: found}))
            files.write(path, wanted)
