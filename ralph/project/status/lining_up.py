"""Lines up what the journal recorded with the PRD and the repository as they are now."""

from dataclasses import replace

from pydantic import ValidationError

from ralph.model import feature_key
from ralph.model.errors import RalphError
from ralph.model.events import RunFinished, RunStarted, StoryLanded
from ralph.model.schedule import next_story
from ralph.model.state import RunState, StoryRecord
from ralph.model.story import Story
from ralph.project import feature_branch
from ralph.project.locations import Project
from ralph.project.prd import merge
from ralph.project.prd.file import Prd, load_prd
from ralph.project.status.latest_run import find_latest_run
from ralph.project.status.overview import Overview
from ralph.project.status.stored_evidence import add_stored_evidence
from ralph.system.git import Git, branches, history

_CRASHED = "The run ended without a word: it was killed, or the machine stopped. Run it again to resume."


def load(project: Project) -> Overview:
    """Where the latest run's feature stands now. Before any run, it is made from the PRD alone."""
    git = project.repository
    if git is None:
        return _lined_up(project, RunState(), load_prd(project.prd_path))
    state, running = find_latest_run(project)
    crashed = state.started is not None and state.finished is None and not running
    if crashed:
        state.apply(RunFinished(time=state.updated, reason="crashed", detail=_CRASHED, exit_code=3))

    if state.started is None:
        overview = _without_a_run(project, load_prd(project.prd_path))
    elif state.is_loop:
        overview = Overview(state)
    elif running or crashed:
        overview = _of_unfinished_run(project, state, state.started)
    else:
        overview = _of_finished_run(project, state, state.started)
    _forget_cleaned_work(git, overview.state)
    find_missing_commits(git, overview.state)
    return replace(
        overview,
        home=project.journal.home,
        running=running,
        git=git,
        unverified_tip=_unverified_tip(git, overview.state),
    )


def state_of(project: Project, prd: Prd) -> RunState:
    """What the journal knows of this PRD's stories."""
    state = RunState()
    if project.repository:
        state = project.journal.state(project.feature(prd.branch_name))
    state.adopt([story.info() for story in prd.stories])
    return state


def coming_prd(project: Project) -> Prd:
    """The PRD as the next run would take it.

    It has what was passed or edited on its branch, and no `passes` that an agent set before a crash.
    """
    overview = load(replace(project, named_prd=project.prd_path))
    prd = overview.prd or load_prd(project.prd_path)
    for story in prd.stories:
        record = _record_of(story, overview.state)
        if story.passes and record and record.state != "passed":
            prd = prd.with_flag(story.id, False)
    return prd


def _without_a_run(project: Project, prd: Prd) -> Overview:
    """A clone has no journal, but the feature's branch says what has passed."""
    prd, revision = feature_branch.with_work_on_the_branch(project, prd)
    overview = _lined_up(project, RunState(), prd, None if revision == "HEAD" else revision)
    find_missing_commits(project.git, overview.state, revision)
    return overview


def _of_unfinished_run(project: Project, state: RunState, started: RunStarted) -> Overview:
    """The agent may have set `passes` or broken the file, so only the journal says which stories passed."""
    try:
        prd = load_prd(project.root / feature_key.prd_file(started.feature))
    except RalphError:
        return Overview(state, next=_first_unfinished(state))
    stories = []
    for story in prd.stories:
        if record := state.stories.get(story.id):
            as_recorded = {"passes": record.state == "passed", "skipped": record.state == "skipped"}
            stories.append(story.model_copy(update=as_recorded))
    return Overview(state, prd, next=_next_id(stories))


def _of_finished_run(project: Project, state: RunState, started: RunStarted) -> Overview:
    """A person may have edited or replaced the PRD since, so it has the last word."""
    project = replace(project, named_prd=project.root / feature_key.prd_file(started.feature))
    if not project.prd_path.exists():
        return _without_a_prd_here(project, state, started.branch)
    prd = load_prd(project.prd_path)
    feature = project.feature(prd.branch_name)
    if feature != started.feature:  # the PRD names another branch now
        state = project.journal.state(feature)
    if state.started is None or not _has_records_of(prd, state):
        return _without_a_run(project, prd)
    branch = state.started.branch
    if merge.is_apart(project.git, branch) or feature_branch.remote_to_go_on_from(project, branch):
        joined = merge.joined(project, prd, branch)
        return _lined_up(project, state, joined, branches.ref_of(project.git, branch))
    return _lined_up(project, state, prd)


def _without_a_prd_here(project: Project, state: RunState, branch: str) -> Overview:
    """The PRD may have been committed only on the run's branch, which is not checked out."""
    if merge.is_apart(project.git, branch):
        prd = merge.prd_at(project, f"refs/heads/{branch}")
        if prd:
            return _lined_up(project, state, prd, f"refs/heads/{branch}")
    return Overview(state)


def _has_records_of(prd: Prd, state: RunState) -> bool:
    """Whether the run is worth showing beside this PRD.

    This is not `features.same_feature`, which decides whether to archive a PRD by comparing the wording of
    two whole files. The journal does not keep the old file, and all that matters here is whether any of its
    records would be shown: `RunState.adopt` keeps those whose id and title are unchanged.
    """
    return any(_record_of(story, state) for story in prd.stories)


def _record_of(story: Story, state: RunState) -> StoryRecord | None:
    """The story's record. One with the same id but another title is of another story."""
    record = state.stories.get(story.id)
    if record and record.info.title == story.title:
        return record
    return None


def _lined_up(project: Project, state: RunState, prd: Prd, apart: str | None = None) -> Overview:
    """Give the state the PRD's stories and their evidence, and note whether that undoes a run's "done"."""
    open_before = _open_ids(state)
    state.adopt([story.info() for story in prd.stories])
    add_stored_evidence(project, state, prd, apart)
    newly_open = _open_ids(state) - open_before
    was_done = state.finished is not None and state.finished.reason == "done"
    return Overview(state, prd, next=_next_id(prd.stories), outdated=was_done and bool(newly_open))


def _open_ids(state: RunState) -> set[str]:
    return {id for id, record in state.stories.items() if record.state == "open"}


def _next_id(stories: list[Story]) -> str | None:
    story = next_story(stories)
    return story.id if story else None


def _first_unfinished(state: RunState) -> str | None:
    for id, record in state.stories.items():
        if record.state not in ("passed", "skipped"):
            return id
    return None


def _unverified_tip(git: Git, state: RunState) -> str | None:
    if not (state.started and state.finished and state.finished.commit):
        return None
    tip = git.resolve(f"refs/heads/{state.started.branch}")
    return None if tip == state.finished.commit else tip


def _forget_cleaned_work(git: Git, state: RunState) -> None:
    """The journal still tells of parked work after `ralph clean` has deleted its ref."""
    refs = git.refs("refs/ralph")
    for record in state.stories.values():
        if record.parked and record.parked.ref not in refs:
            record.parked = None


def find_missing_commits(git: Git, state: RunState, revision: str = "HEAD") -> None:
    """A fresh clone has no journal, but each story's commit names the story and its evidence."""
    missing = {}
    for id, record in state.stories.items():
        if record.state == "passed" and not record.landed:
            missing[id] = record
    if not missing:
        return
    for commit, id, subject, evidence in history.story_commits(git, revision):
        if id not in missing or not _subject_fits(subject, missing[id]):
            continue
        try:
            landed = StoryLanded.model_validate({"story": id, "commit": commit, "evidence": evidence})
        except ValidationError:  # a label that ralph does not know
            continue
        missing.pop(id).landed = landed


def _subject_fits(subject: str, record: StoryRecord) -> bool:
    """Every feature has a US-001, so a subject that gives a title must give this story's, or its start."""
    given = subject.partition(f"{record.info.id} - ")[2].rstrip("…")
    return _single_spaced(record.info.title).startswith(_single_spaced(given))


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
