"""Getting onto the feature's branch, in the user's checkout or in a worktree, without losing anything."""

from ralph.model.errors import RalphError
from ralph.model.events import Emit, Notice
from ralph.model.text import count, listed
from ralph.project import feature_branch
from ralph.project.locations import Project
from ralph.project.plans import documents
from ralph.project.plans.ticks import StatusFile
from ralph.project.prd import merge
from ralph.project.prd.file import Prd, load_prd, parse_prd
from ralph.project.runner_files import RunnerFiles
from ralph.project.workspace import worktrees
from ralph.project.workspace.uncommitted import uncommitted
from ralph.project.workspace.workspace import Workspace
from ralph.system import files
from ralph.system.git import Git, branches, history, submodules


def refuse_dirty(git: Git, own: RunnerFiles) -> None:
    for name, command in branches.UNFINISHED.items():
        if (git.git_dir / name).exists():
            raise RalphError(f"A {command} is under way. Finish it, or run `git {command} --abort`.")
    if names := [path for path in uncommitted(git) if not own.is_committed_at_start(path)]:
        message = (
            f"The working tree has uncommitted changes: {listed(names, 20)}. Commit or stash them "
            "(`git stash -u`), or leave them alone with --worktree."
        )
        if set(names) & set(submodules.declared(git)):
            message += (
                " A submodule has a stash of its own. If it is only at another commit, as after a "
                "`git switch`, run `git submodule update`."
            )
        raise RalphError(message)


def take_from_remote(project: Project, branch: str, emit: Emit) -> None:
    """In a clone, go on from a remote's copy of the branch. Nothing is fetched."""
    if ref := feature_branch.remote_to_go_on_from(project, branch):
        branches.make_from_remote(project.git, branch, ref)
        emit(
            Notice(message=f"Going on from {ref.removeprefix('refs/remotes/')}, as {branch} was only there.")
        )
    elif warning := feature_branch.remote_is_ahead(project.git, branch):
        emit(Notice(level="warning", message=warning))


def catch_up(project: Project, branch: str, emit: Emit) -> None:
    """A branch that was merged into HEAD goes on from there. Of any other, say what it lacks."""
    git, ref = project.git, f"refs/heads/{branch}"
    here = git.branch() or "HEAD"
    if here == branch:
        return
    behind = history.count(git, f"{ref}..HEAD")
    if not behind:
        return
    if git.is_ancestor(ref, "HEAD"):
        branches.set_to_head(git, branch)
        emit(Notice(message=f"All of {branch} is in {here} already, so it goes on from there."))
    elif merge.is_squashed(project, branch):
        raise RalphError(
            f"The stories of {branch} were squashed or rebased into {here}, so that branch is out of date. "
            f"To go on from here, delete it: `git branch -D {branch}`. To go on there, switch to it."
        )
    else:
        emit(Notice(message=f"{branch} lacks {count(behind, 'commit')} of {here}. Merge to build on them."))


def switch_if_it_exists(project: Project, branch: str, own: RunnerFiles, emit: Emit) -> bool:
    """Whether it switched. The runner's files come along where they are newer than the branch's."""
    git = project.git
    if git.branch() == branch or not branches.exists(git, branch):
        return False
    carried = _files_to_carry(project, branch, own, emit)
    workspace = Workspace(git, emit)
    committed, found = git.tree_of(workspace.head.commit), workspace.files.snapshot()
    message, saved = f"Switched to the existing branch {branch}.", None
    if found != committed:
        saved = workspace.backups.save(found, f"Before switching to {branch}")
        message += f" The runner's files as they were before are under {saved}"
    # git would not overwrite a file that it calls modified, so such a file goes ahead.
    changes = git.changes(committed, f"refs/heads/{branch}")
    ahead = {path: new for path, _, new in changes if path in workspace.files.unedited}
    workspace.files.switch(git.edited(committed, ahead))
    workspace.user_index.sync()
    try:
        branches.switch(git, branch)
    except RalphError:
        workspace.files.switch(committed)
        workspace.user_index.sync()
        workspace.files.switch(found)
        raise
    Workspace(git, emit).files.submodules.follow(changes)
    for name, data in carried.items():
        files.write(project.root / name, data)
    emit(Notice(message=message, ref=saved))
    return True


def open_worktree(project: Project, branch: str, own: RunnerFiles, emit: Emit) -> Git:
    """The branch in a worktree of its own, with the runner's files laid in."""
    git = project.git
    if git.branch() == branch:
        raise RalphError(
            f"--worktree would move {branch}, which is checked out here. Switch this checkout to another "
            "branch first, or leave out --worktree."
        )
    if not branches.exists(git, branch):
        if not git.resolve("HEAD"):
            raise RalphError("--worktree needs a first commit. Make one, or leave out --worktree.")
        branches.set_to_head(git, branch)
    carried = _files_to_carry(project, branch, own, emit)
    worktree = worktrees.add(git, "home", branch, branch)
    for name, data in carried.items():
        files.write(worktree.root / name, data)
    return worktree


def _files_to_carry(project: Project, branch: str, own: RunnerFiles, emit: Emit) -> dict[str, bytes]:
    """The runner's files that the branch has never seen in this form."""
    git, ref = project.git, f"refs/heads/{branch}"
    differing = set(uncommitted(git))
    if git.resolve("HEAD"):
        differing.update(git.changed_paths(ref, "HEAD"))
    logs = (project.progress_path, project.steps_path, project.evidence_path, project.guardrails_path)
    written_by_runs = {project.name(path) for path in logs}
    carried = {}
    for name in filter(own.is_committed_at_start, differing):
        data = files.read(project.root / name)
        if data is None:
            continue
        is_on_the_branch = git.read(ref, name) is not None
        if is_on_the_branch and (name in written_by_runs or merge.has_seen(git, branch, name)):
            continue
        if name == own.prd:
            data = _joined_prd(project, parse_prd(data, project.prd_path), branch, emit).data
        elif name in own.ticked or (own.plan and name in own.plan.story_files):
            data = _with_ticks_of_branch(project, name, data, branch)
        carried[name] = data
    return carried


def _with_ticks_of_branch(project: Project, name: str, data: bytes, branch: str) -> bytes:
    """The plan was edited in this checkout, which lacks the ticks of the stories that landed there."""
    prd = merge.prd_at(project, f"refs/heads/{branch}") or load_prd(project.prd_path)
    status = StatusFile.of_prd(prd)
    landed = {commit.story for commit in history.story_commits(project.git, f"HEAD..refs/heads/{branch}")}
    for story in prd.stories:
        if not story.passes or story.id not in landed:
            continue
        if status and name == status.name:
            data, _ = status.with_story(data, prd, story.id, done=True)
        elif name in (own_files := documents.files_of(prd, story.id)):
            data = documents.with_story(data, own_files[name], done=True)
    return data


def _joined_prd(project: Project, here: Prd, branch: str, emit: Emit) -> Prd:
    prd, theirs = merge.joined(project, here, branch), merge.prd_at(project, f"refs/heads/{branch}")
    ids = {story.id for story in prd.stories}
    if theirs and (gone := [story.id for story in theirs.stories if story.id not in ids]):
        message = f"The PRD from this checkout replaces that of {branch}, which also had: {listed(gone)}"
        emit(Notice(level="warning", message=message))
    return prd
