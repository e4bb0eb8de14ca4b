"""Undoes what an agent did to git and to the runner's files, and tells habits from offences.

Committing, flipping its own flag and writing notes are what snarktank/ralph asks of an agent. They are
undone quietly, and the notes are kept.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds, progress
from ralph.project.prd.file import parse_prd
from ralph.project.workspace.watched import WatchedFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system.git import history
from ralph.verify.environment import Environment
from ralph.verify.guards.files import hidden_work, rejection
from ralph.verify.job import Job


@dataclass
class Findings:
    offences: list[Verdict] = field(default_factory=list)
    notes: str = ""
    patterns: list[str] = field(default_factory=list)


def watched_names(workspace: Workspace, job: Job) -> list[str]:
    return [*job.own.all, *workspace.files.overlooked]


def watch(workspace: Workspace, job: Job) -> WatchedFiles:
    return WatchedFiles(workspace.root, watched_names(workspace, job))


def collect(environment: Environment, job: Job, watched: WatchedFiles) -> Findings:
    """Leave the agent's work, and nothing else of its doing, in the workspace's snapshot."""
    workspace, findings = environment.workspace, Findings()
    environment.git_config.repair(workspace.emit, job.story.id)
    _restore_own_files(workspace, job, watched, findings)
    workspace.files.snapshot()
    workspace.files.touch_changes(watched.since)
    if index := workspace.user_index.was_touched:
        findings.offences += _follow_index(workspace)
    if moved := workspace.head.has_moved:
        findings.offences += _restore_head(workspace, job, environment.branches)
    if index or moved:
        workspace.user_index.sync()
    return findings


def _restore_own_files(workspace: Workspace, job: Job, watched: WatchedFiles, findings: Findings) -> None:
    changed = watched.changed()
    if (name := job.own.progress) in changed:
        findings.notes, findings.patterns = progress.added_by_agent(watched.before[name], changed.pop(name))
        watched.overwrite([name])
    if (name := job.own.prd) in changed:
        notes = _notes_if_habit(watched.before[name], changed[name], job.story.id)
        if notes is not None:
            findings.notes = f"{findings.notes}\n{notes}".strip()
            watched.overwrite([name])
            del changed[name]
    watched.restore(workspace, changed, "files that no attempt may change")
    if overlooked := [name for name in changed if name in workspace.files.overlooked]:
        advice = (
            "git is set to overlook them (skip-worktree or assume-unchanged), so no commit would have them."
        )
        findings.offences.append(hidden_work(f"edited {listed(overlooked)}", advice))
    if own := [name for name in changed if name not in overlooked]:
        advice = "Only the runner changes the PRD, the settings and the prompts. They have been put back."
        findings.offences.append(rejection("runner's files", f"edited {listed(own)}", advice))


def _notes_if_habit(before: bytes | None, after: bytes | None, id: str) -> str | None:
    """What the agent noted in its story, if beyond that it changed only its own flag. Otherwise None."""
    try:
        old, new = (parse_prd(data or b"", Path("prd.json")) for data in (before, after))
        notes = new.story(id).notes
    except RalphError:
        return None

    def essence(prd: Any) -> str:
        stories = [s.model_dump(exclude={"passes", "notes"} if s.id == id else None) for s in prd.stories]
        return json.dumps([prd.project, prd.description, prd.branch_name, stories])

    return notes.removeprefix(old.story(id).notes).strip() if essence(old) == essence(new) else None


def _follow_index(workspace: Workspace) -> list[Verdict]:
    """Honour `git add -f`, but no flag that tells git to overlook a file."""
    tracked, marked = workspace.user_git.indexed()
    flagged = [path for path in marked if path not in workspace.files.overlooked]
    if forced := [
        name for name in workspace.files.ignored.hidden() if name in tracked and not file_kinds.is_built(name)
    ]:
        workspace.files.take_in(forced)
        workspace.files.snapshot()
    if not flagged:
        return []
    advice = (
        "A commit would lack changes to files marked skip-worktree or assume-unchanged. The marks are gone."
    )
    return [hidden_work(f"told git to overlook {listed(flagged)}", advice)]


def _restore_head(workspace: Workspace, job: Job, branches: dict[str, str]) -> list[Verdict]:
    git, head, branch = workspace.git, workspace.files.status.head, workspace.files.status.branch
    on_base = head is not None and (
        git.is_ancestor(job.base, head) or history.is_amended(git, head, job.base)
    )
    ref = workspace.fold_commits()
    if branch != workspace.head.branch:
        message = (
            f"HEAD was moved to {branch or 'no branch'}. It is back on {workspace.head.branch or 'the base'}"
        )
        undo = None
        if ref and (was := branches.get(f"refs/heads/{branch}", head)) != head:
            git.set_ref(f"refs/heads/{branch}", str(was), head)
            undo = f"git branch -f {branch} {ref}"
            message += f", and {branch} is back where it was. To undo that: {undo}"
        workspace.emit(Notice(story=job.story.id, level="warning", message=message, ref=ref, command=undo))
    if on_base:
        return []
    workspace.restore(job.start, "work that was not built on the story's base")
    advice = "Stay on the branch and its latest commit: do not reset, rebase or check out another."
    return [rejection("branch", "left the story's base commit", advice)]
