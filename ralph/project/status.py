"""Where a feature stands: the journal, lined up with the PRD and with git. Reading it changes nothing."""

import contextlib
import json
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ralph.model import events as ev
from ralph.model.errors import RalphError
from ralph.model.schedule import next_story
from ralph.model.state import RunState, StoryRecord
from ralph.model.text import one_line
from ralph.project.locations import PRD_FOLDERS, Project
from ralph.project.lock import CheckoutLock, Owner
from ralph.project.prd import merge
from ralph.project.prd.file import Prd, load_prd
from ralph.system.git import Git, history
from ralph.system.journal import Journal

_CRASHED = "The run ended without a word: it was killed, or the machine stopped. Run it again to resume."
_EXCERPT_LINES = 6


@dataclass(frozen=True)
class Overview:
    """`home` is the journal's folder and `git` the repository; outside one, both are None."""

    state: RunState
    prd: Prd | None = None
    home: Path | None = None
    running: bool = False
    next: str | None = None
    git: Git | None = None
    outdated: bool = False
    """The latest run ended as done, but stories have been added or reopened since."""

    @property
    def title(self) -> str:
        started = self.state.started
        return (self.prd and self.prd.project) or (started and started.title) or "Stories"


@dataclass(frozen=True)
class HandOver:
    """What a person needs to take over a blocked story. `commands` has "see", "take" and "retry"."""

    reason: str
    last_failure: str | None
    ref: str | None
    commands: dict[str, str]


def load(project: Project) -> Overview:
    git = project.repository
    if git is None:
        return _with_prd(RunState(), load_prd(project.prd_path))
    owners = _owners(git)
    state = _latest_state(project)
    started = state.started
    if started and not state.finished:
        # Asked before and after, as the run may have ended or begun while its journal was being read.
        running = any(owner.pid in (started.pid, None) for owner in owners + _owners(git))
        overview = _unfinished(project, state, started, running)
    elif started and started.mode == "loop":
        overview = Overview(state)
    else:
        overview = _finished(project, state)
    _ask_git(git, overview.state)
    return replace(overview, home=project.journal.home, git=git)


def state_of(project: Project, prd: Prd) -> RunState:
    """What the journal knows of this PRD's stories."""
    state = project.journal.state(project.feature(prd.branch_name)) if project.repository else RunState()
    state.adopt([story.info() for story in prd.stories])
    return state


def coming_prd(project: Project) -> Prd:
    """The PRD as the next run would take it: with its branch's news, and no flag that a crash left."""
    overview = load(replace(project, named_prd=project.prd_path))
    prd = overview.prd or load_prd(project.prd_path)
    for story in prd.stories:
        known = overview.state.stories.get(story.id)
        if story.passes and known and known.info.title == story.title and known.state != "passed":
            prd = prd.with_flag(story.id, False)
    return prd


def as_json(overview: Overview) -> dict[str, Any]:
    state, finished = overview.state, overview.state.finished
    return {
        "version": 1,
        "running": overview.running,
        "next": overview.next,
        "stop": finished and {"reason": finished.reason, "detail": finished.detail},
        "usage": state.usage.model_dump(),
        "stories": [_story_json(state, record) for record in state.stories.values()],
    }


def hand_over(state: RunState, record: StoryRecord) -> HandOver | None:
    if record.state != "blocked" or not record.blocked:
        return None
    ref = record.parked.ref if record.parked else None
    commands = {"see": ["git", "show", ref], "take": ["git", "cherry-pick", "-n", ref]} if ref else {}
    commands["retry"] = _retry(state, record.info.id)
    joined = {purpose: shlex.join(argv) for purpose, argv in commands.items()}
    return HandOver(record.blocked.reason, last_failure(record), ref, joined)


def changed_nothing(record: StoryRecord) -> bool:
    """Such a step of a loop passes, but makes no commit."""
    landed = record.landed
    return bool(landed and record.attempts and landed.commit == record.attempts[-1].started.base)


def patch_in_git(git: Git | None, record: StoryRecord) -> str | None:
    """The story's landed or parked change, which outlives the logs."""
    if git and (work := record.landed or record.parked):
        with contextlib.suppress(RalphError):
            return "" if changed_nothing(record) else git.patch(f"{work.commit}^", work.commit)
    return None


def last_failure(record: StoryRecord) -> str | None:
    """Why the latest failed attempt failed, with a few lines that say what failed."""
    for attempt in reversed(record.attempts):
        if attempt.finished and attempt.finished.result == "failed":
            reason = attempt.finished.reason
            failed = [verdict for verdict in attempt.verdicts if not verdict.ok]
            lines = failed[0].failures or failed[0].detail.splitlines()[-_EXCERPT_LINES:] if failed else []
            news = [one_line(line) for line in lines if line.strip() not in reason]
            return "\n".join([reason, *news[:_EXCERPT_LINES]]).strip() or None
    return record.reopened.reason if record.reopened else None


def _story_json(state: RunState, record: StoryRecord) -> dict[str, Any]:
    landed, over = record.landed, hand_over(state, record)
    return {
        "id": record.info.id,
        "title": record.info.title,
        "passes": record.state == "passed",
        "state": record.state,
        "attempts": record.attempts_made,
        "evidence": landed.evidence if landed else [],
        "commit": landed and landed.commit,
        "flags": landed.flags if landed else [],
        "changedTests": landed.changed_tests if landed else [],
        "browserUnverified": bool(landed and landed.browser_unverified),
        "parked": record.parked and record.parked.ref,
        "handOver": over
        and {
            "reason": over.reason,
            "lastFailure": over.last_failure,
            "ref": over.ref,
            "commands": over.commands,
        },
    }


def _retry(state: RunState, id: str) -> list[str]:
    if state.started and state.started.mode == "loop":
        return ["ralph", "loop", state.started.feature.removeprefix("loop:")]
    name = _prd_name(state.started) if state.started else "prd.json"
    is_found = any(Path(name) == Path(folder, "prd.json") for folder in PRD_FOLDERS)
    return ["ralph", "run", "--story", id, *([] if is_found else ["--prd", name])]


def _prd_name(started: ev.RunStarted) -> str:
    return started.feature.rpartition(":")[0]


def _owners(git: Git) -> list[Owner]:
    """The commands that are at work. All of a repository's checkouts share one journal."""
    checkouts = [git.common_dir, *git.common_dir.glob("worktrees/*")]
    return [owner for folder in checkouts if (owner := CheckoutLock(folder / "ralph").owner())]


def _features(journal: Journal) -> list[str]:
    """The feature of each run, newest first, without the cost of parsing every event."""
    features = []
    with contextlib.suppress(FileNotFoundError), journal.path.open("rb") as lines:
        for line in lines:
            if b'"run_started"' in line:
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    features.append(str(json.loads(line)["feature"]))
    return features[::-1]


def _latest_state(project: Project) -> RunState:
    """That of the latest run that the user can mean."""
    journal = project.journal
    features = _features(journal)
    if not features:
        return RunState()
    if not project.named_prd:
        state = journal.state(features[0])
        if not state.finished or features[0].startswith("loop:") or not project.prd_path.exists():
            return state
        if features[0].startswith(project.feature(None)):
            return state
    ours = next((feature for feature in features if feature.startswith(project.feature(None))), None)
    return journal.state(ours) if ours else RunState()


def _unfinished(project: Project, state: RunState, started: ev.RunStarted, running: bool) -> Overview:
    """The agent may have flipped a flag or broken the file, so only the journal is believed."""
    if not running:
        state.apply(ev.RunFinished(time=state.updated, reason="crashed", detail=_CRASHED, exit_code=3))
    if started.mode == "loop":
        return Overview(state, running=running)
    try:
        prd = load_prd(project.root / _prd_name(started))
    except RalphError:
        waiting = (id for id, record in state.stories.items() if record.state not in ("passed", "skipped"))
        return Overview(state, running=running, next=next(waiting, None))
    stories = [
        story.model_copy(update={"passes": known.state == "passed", "skipped": known.state == "skipped"})
        for story in prd.stories
        if (known := state.stories.get(story.id))
    ]
    upcoming = next_story(stories)
    return Overview(state, prd, running=running, next=upcoming.id if upcoming else None)


def _finished(project: Project, state: RunState) -> Overview:
    started = state.started
    if started is None:
        return _with_prd(state, load_prd(project.prd_path))
    project = replace(project, named_prd=project.root / _prd_name(started))
    if not project.prd_path.exists():
        is_apart = merge.is_apart(project.git, started.branch)
        theirs = merge.prd_at(project, f"refs/heads/{started.branch}") if is_apart else None
        return _with_prd(state, theirs) if theirs else Overview(state)
    prd = load_prd(project.prd_path)
    if (feature := project.feature(prd.branch_name)) != started.feature:
        state = project.journal.state(feature)
    known = {(record.info.id, record.info.title) for record in state.stories.values()}
    if not state.started or known.isdisjoint((story.id, story.title) for story in prd.stories):
        return _with_prd(RunState(), prd)
    if merge.is_apart(project.git, branch := state.started.branch):
        prd = merge.joined(project, prd, branch)
    return _with_prd(state, prd)


def _with_prd(state: RunState, prd: Prd) -> Overview:
    was_open = {id for id, record in state.stories.items() if record.state == "open"}
    state.adopt([story.info() for story in prd.stories])
    reopened = any(record.state == "open" and id not in was_open for id, record in state.stories.items())
    outdated = reopened and state.finished is not None and state.finished.reason == "done"
    upcoming = next_story(prd.stories)
    return Overview(state, prd, next=upcoming.id if upcoming else None, outdated=outdated)


def _ask_git(git: Git, state: RunState) -> None:
    """Forget parked work that was cleaned away, and find the commits that a fresh clone's journal lacks."""
    for record in state.stories.values():
        ref = record.parked and record.parked.ref
        if ref and not ((git.common_dir / ref).exists() or git.resolve(ref)):
            record.parked = None
    unknown = {
        id: story for id, story in state.stories.items() if story.state == "passed" and not story.landed
    }
    for commit, id, subject, labels in history.story_commits(git) if unknown else []:
        # Every feature has a US-001, so a subject that gives a title must give this story's.
        title = subject.partition(f"{id} - ")[2].rstrip("…")
        if id in unknown and " ".join(unknown[id].info.title.split()).startswith(" ".join(title.split())):
            with contextlib.suppress(ValueError):
                fields = {"story": id, "commit": commit, "evidence": labels}
                unknown.pop(id).landed = ev.StoryLanded.model_validate(fields)
