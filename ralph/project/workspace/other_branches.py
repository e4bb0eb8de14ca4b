"""The other branches, and the stash. What an agent did to a branch is undone, and a person's doing stays."""

import itertools
import shlex
import threading

from ralph.model.events import Emit, Notice
from ralph.project.workspace.backups import save_commit
from ralph.system.git import Git, branches, reflog

_LOCAL = "refs/heads/"
_STASH = "refs/stash"


class OtherBranches:
    """One for the whole repository. `agent` is the name under which the run's agents appear in reflogs.

    With `person_at_work`, somebody is using another checkout, so their own moves are no news.
    """

    def __init__(
        self, git: Git, agent: str, known: dict[str, str] | None = None, *, person_at_work: bool = False
    ) -> None:
        self._git, self._agent, self._person_at_work = git, agent, person_at_work
        self._lock = threading.Lock()
        self.known = self._read() if known is None else dict(known)
        """Commits by ref, as of the last look."""
        self.own: str | None = None
        """The run's branch, which is not looked after here."""
        self._stashes = reflog.moves(git, _STASH)
        """Those from before the run that are still there."""

    def look(self, emit: Emit, story: str | None = None, *, last: bool = False) -> None:
        """Deal with each branch that has changed, and say so. Until the `last` look, some may wait."""
        with self._lock:
            self._keep_dropped_stashes(emit)
            found = self._read()
            for ref in self.known | found:
                old, new = self.known.get(ref), found.get(ref)
                if old == new or ref == f"{_LOCAL}{self.own}":
                    continue
                moves = reflog.moves_since(self._git, ref, old)
                name = ref.removeprefix(_LOCAL).removeprefix("refs/remotes/")
                is_local = ref.startswith(_LOCAL)
                is_in_use = is_local and branches.is_in_a_worktree(self._git, name)
                if is_in_use and not last:  # an agent in another slot may still be at work on it
                    continue
                if not is_local:
                    notice = self._pushed(name, moves)
                elif new is None:
                    notice = self._deleted(name, old)
                elif old is None:
                    notice = self._made(name, new, moves)
                else:
                    notice = self._moved(name, old, new, moves, is_in_use)
                if notice:
                    by = story if any(map(self._is_agents, moves)) else None
                    emit(notice.model_copy(update={"story": by, "level": "warning", "branch": name}))
                self._remember(ref)

    def _keep_dropped_stashes(self, emit: Emit) -> None:
        """An agent's `git stash pop` takes the person's entry if its own `git stash` had nothing to save.

        All worktrees share the stash, and git does not record who dropped an entry.
        """
        if not self._stashes:
            return
        left = {entry.commit for entry in reflog.moves(self._git, _STASH)}
        for entry in self._stashes:
            if entry.commit not in left:
                saved = save_commit(self._git, entry.commit)
                undo = shlex.join(["git", "stash", "store", "-m", entry.what, saved])
                message = f"A stash was dropped during the run. To have it back: {undo}"
                emit(Notice(level="warning", message=message, ref=saved, command=undo))
        self._stashes = [entry for entry in self._stashes if entry.commit in left]

    def _read(self) -> dict[str, str]:
        return self._git.refs("refs/heads", "refs/remotes")

    def _remember(self, ref: str) -> None:
        known = {name: commit for name, commit in self.known.items() if name != ref}
        if commit := self._git.resolve(ref):
            known[ref] = commit
        self.known = known

    def _is_agents(self, move: reflog.Move) -> bool:
        return move.by == self._agent

    def _pushed(self, name: str, moves: list[reflog.Move]) -> Notice | None:
        if not any(self._is_agents(move) and move.what == "update by push" for move in moves):
            return None
        return Notice(
            message=f"An agent pushed to {name}. ralph did not verify that, and cannot take it back."
        )

    def _deleted(self, name: str, old: str | None) -> Notice | None:
        """git deletes the reflog with the branch, so there is no telling who did it."""
        if self._person_at_work or old is None:
            return None
        saved = save_commit(self._git, old)
        undo = shlex.join(["git", "branch", name, saved])
        message = f"The branch {name} was deleted during the run. To have it back: {undo}"
        return Notice(message=message, ref=saved, command=undo)

    def _made(self, name: str, new: str, moves: list[reflog.Move]) -> Notice | None:
        if self._person_at_work and not any(map(self._is_agents, moves)):
            return None
        if new in self.known.values() or self._git.is_ancestor(new, f"{_LOCAL}{self.own}"):
            return None
        return Notice(message=f"Commits that ralph did not verify are left on the new branch {name}.")

    def _moved(
        self, name: str, old: str, new: str, moves: list[reflog.Move], is_in_use: bool
    ) -> Notice | None:
        """Only the agent's latest moves can be undone: an earlier one has a person's work on top."""
        earlier = list(itertools.dropwhile(self._is_agents, moves))
        if len(earlier) < len(moves) and not is_in_use:
            back = earlier[0].commit if earlier else old
            saved = save_commit(self._git, new)
            self._git.set_ref(f"{_LOCAL}{name}", back, new)
            undo = shlex.join(["git", "branch", "-f", name, saved])
            message = f"An agent moved the branch {name}. It is back at {back[:7]}. To undo that: {undo}"
            return Notice(message=message, ref=saved, command=undo)
        see = shlex.join(["git", "log", "--stat", f"{old[:12]}...{new[:12]}"])
        if any(map(self._is_agents, moves)):
            what = f"An agent's unverified commits are left on {name}, as somebody else uses that branch"
        elif self._person_at_work:
            return None
        else:
            what = f"The branch {name} moved during the run, and was left as it is"
        return Notice(message=f"{what}. To see how: {see}", command=see)
