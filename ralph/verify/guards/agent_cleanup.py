"""Undoes what an agent did to git and to the runner's files.

Some of that is habit: snarktank/ralph asks an agent to commit, to set its story's `passes` and to write
notes, and planning tools ask it to tick its tasks. Those are undone quietly, and the notes are kept. Anything
else is an offence, and fails the attempt.
"""

from dataclasses import dataclass
from pathlib import Path

from ralph.model.errors import RalphError
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project import file_kinds, progress
from ralph.project.plans import documents
from ralph.project.plans.ticks import StatusFile
from ralph.project.prd.file import Prd, parse_prd
from ralph.project.workspace.disturbance import return_head
from ralph.project.workspace.watched import WatchedFiles
from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.git import Git, history
from ralph.verify.environment import Environment
from ralph.verify.guards import unstorable
from ralph.verify.guards.rejection import hidden_work, rejection
from ralph.verify.job import Job


@dataclass(frozen=True)
class Cleanup:
    offences: list[Verdict]
    notes: str
    """What the agent wrote into progress.txt and into its story's `notes`."""
    patterns: list[str]


def watch_documents(workspace: Workspace, job: Job) -> WatchedFiles:
    """The plan's documents in which the agent is to tick nothing. Its task may be to fill in another."""
    plan, story = job.own.plan, job.task.as_story()
    if plan is None:
        return WatchedFiles(workspace.root, [])
    words, may_edit = " ".join([story.title, story.description]), file_kinds.matcher(story.may_edit)
    names = [
        name
        for name in documents.names(plan, job.own.source, workspace.root)
        if name in plan.story_files or not (Path(name).name in words or may_edit(name))
    ]
    return WatchedFiles(workspace.root, names)


def clean_up(
    environment: Environment, job: Job, watched: WatchedFiles, of_plan: WatchedFiles | None = None
) -> Cleanup:
    """Leave the agent's work, and nothing else of its doing, in the workspace's snapshot."""
    workspace = environment.workspace
    environment.git_config.repair(workspace.emit, job.task.id)
    workspace.head.look()
    person_has_switched = _person_has_switched(environment, job)
    if person_has_switched:  # so it is git that changed the runner's files
        notes, patterns, offences = "", list[str](), list[Verdict]()
        watched.restore(
            workspace, _uncommitted(workspace, watched.changed()), "files that no attempt may change"
        )
        watched.overwrite(watched.changed())
    else:
        notes, patterns = _take_notes(job, watched)
        _restore_plan(workspace, job, watched)
        if of_plan:
            _take_back_ticks(workspace, of_plan)
        offences = _restore_own_files(workspace, watched)
    workspace.files.snapshot_and_touch(watched.since)
    index_was_touched = workspace.user_index.was_touched
    if index_was_touched:
        offences += _follow_index(workspace)
    offences += unstorable.take_out(workspace)
    head_has_moved = workspace.head.has_moved
    if head_has_moved:
        offences += _restore_head(workspace, job, person_has_switched)
    if index_was_touched or head_has_moved:
        workspace.user_index.sync()
    environment.other_branches.look(workspace.emit, job.task.id)
    return Cleanup(offences, notes, patterns)


def _take_notes(job: Job, watched: WatchedFiles) -> tuple[str, list[str]]:
    """Undo the agent's habits in progress.txt and the PRD. Returns its notes, and its new patterns."""
    changed, log, prd = watched.changed(), job.own.progress, job.own.prd
    notes, patterns = "", list[str]()
    if log in changed:
        notes, patterns = progress.added_by_agent(watched.before[log], changed[log])
        watched.overwrite([log])
    if prd in changed:
        in_story = _notes_if_habit(watched.before[prd], changed[prd], job.task.id)
        if in_story is not None:
            notes = f"{notes}\n{in_story}".strip()
            watched.overwrite([prd])
    return notes, patterns


def _notes_if_habit(before: bytes | None, after: bytes | None, id: str) -> str | None:
    """What the agent noted in its story, if beyond that it changed only its `passes`. Otherwise None."""
    try:
        old = parse_prd(before or b"", Path("prd.json"))
        new = parse_prd(after or b"", Path("prd.json"))
        notes = new.story(id).notes
    except RalphError:
        return None
    if _without_habits(old, id) != _without_habits(new, id):
        return None
    return notes.removeprefix(old.story(id).notes).strip()


def _without_habits(prd: Prd, id: str) -> list[object]:
    rest: list[object] = [prd.project, prd.description, prd.branch_name]
    for story in prd.stories:
        rest.append(story.model_dump(exclude={"passes", "notes"} if story.id == id else None))
    return rest


def _restore_plan(workspace: Workspace, job: Job, watched: WatchedFiles) -> None:
    """Ticks are undone quietly. Any other edit is saved first."""
    status = StatusFile.of(job.own.plan)
    if status is None or status.name not in (changed := watched.changed()):
        return
    before, after = watched.before[status.name], changed[status.name]
    if before and after and status.with_marks_of(after, before) == before:
        watched.overwrite([status.name])
    else:
        watched.restore(workspace, {status.name: after}, "an edit of the plan")


def _take_back_ticks(workspace: Workspace, of_plan: WatchedFiles) -> None:
    """Any other edit of the plan's documents is work."""
    for name in of_plan.changed():
        path, before = workspace.root / name, of_plan.before[name]
        if before and path.is_file() and path.resolve() == path:
            files.write(path, documents.without_ticks(path.read_bytes(), before))


def _restore_own_files(workspace: Workspace, watched: WatchedFiles) -> list[Verdict]:
    changed = watched.changed()
    watched.restore(workspace, changed, "files that no attempt may change")
    offences = []
    if overlooked := [name for name in changed if name in workspace.files.overlooked]:
        advice = (
            "git is set to overlook them (skip-worktree or assume-unchanged), so no commit would have them."
        )
        offences.append(hidden_work(f"edited {listed(overlooked)}", advice))
    if own := [name for name in changed if name not in overlooked]:
        advice = "Only the runner changes the PRD, the settings and the prompts. They have been put back."
        offences.append(rejection("runner's files", f"edited {listed(own)}", advice))
    return offences


def _follow_index(workspace: Workspace) -> list[Verdict]:
    """Honour `git add -f`, but no mark that tells git to overlook a file."""
    tracked, marked = workspace.user_git.indexed()
    hidden = workspace.files.ignored.hidden()
    if forced := [name for name in hidden if name in tracked and not file_kinds.is_built(name)]:
        workspace.files.take_in(forced)
        workspace.files.snapshot()
    newly_marked = [path for path in marked if path not in workspace.files.overlooked]
    if not newly_marked:
        return []
    advice = (
        "A commit would lack changes to files marked skip-worktree or assume-unchanged. The marks are gone."
    )
    return [hidden_work(f"told git to overlook {listed(newly_marked)}", advice)]


def _builds_on_base(workspace: Workspace, job: Job) -> bool:
    return builds_on(workspace.git, job.base, workspace.head.found_commit)


def builds_on(git: Git, base: str, commit: str | None) -> bool:
    return commit is not None and (git.is_ancestor(base, commit) or history.is_amended(git, commit, base))


def left_the_base() -> Verdict:
    advice = "Stay on the branch and its latest commit: do not reset, rebase or check out another."
    return rejection("branch", "left the story's base commit", advice)


def _person_has_switched(environment: Environment, job: Job) -> bool:
    """Whether somebody other than the agent has taken HEAD to commits that are none of the story's."""
    workspace, head = environment.workspace, environment.workspace.head
    if not head.has_moved or head.was_moved_by_agent():
        return False
    is_an_older_branch = f"refs/heads/{head.found_branch}" in environment.other_branches.known
    return (is_an_older_branch and head.found_branch != head.branch) or not _builds_on_base(workspace, job)


def _uncommitted(workspace: Workspace, changed: dict[str, bytes | None]) -> dict[str, bytes | None]:
    found = workspace.head.found_commit or ""
    return {name: data for name, data in changed.items() if data != workspace.git.read(found, name)}


def _restore_head(workspace: Workspace, job: Job, person_has_switched: bool) -> list[Verdict]:
    git, found = workspace.git, workspace.head.found_commit
    work = None
    if person_has_switched and found:  # the work is what git carried along, and what was written since
        own = {path: old for path, old, _ in git.changes(found, workspace.tree) if path in job.own}
        work, _ = git.rebase_tree(git.tree_of(found), git.edited(workspace.tree, own), job.base_tree)
    elif _builds_on_base(workspace, job):
        work = workspace.tree
    return_head(workspace, folded=work == workspace.tree)
    if work:
        workspace.restore(work, "what another branch had", safe=[found])
        return []
    workspace.restore(job.start, "work that was not built on the story's base", safe=[found])
    return [left_the_base()]
