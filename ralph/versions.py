"""While the feature's branch is not checked out, the PRD has two versions. This joins them."""

import contextlib

from ralph.errors import RalphError
from ralph.events import StoryAdded, StoryInfo
from ralph.prd.file import Prd, parse_prd
from ralph.prd.story import Story
from ralph.project import Project
from ralph.system import files
from ralph.system.git import Git


def is_apart(git: Git, branch: str) -> bool:
    """Whether the branch has commits that this checkout lacks."""
    ref = f"refs/heads/{branch}"
    if files.read(git.git_dir / "HEAD") == f"ref: {ref}\n".encode(errors="replace"):
        return False  # the usual case, told without starting git
    return not git.is_ancestor(ref, "HEAD") and git.resolve(ref) is not None


def has_seen(git: Git, branch: str, name: str) -> bool:
    """Whether the branch's own commits began from this checkout's version of the file, or have had it."""
    blob, ref = git.run("hash-object", "--", name), f"refs/heads/{branch}"
    own = f"HEAD..{ref}" if git.resolve("HEAD") else ref
    return bool(git.ask("log", "-1", "--format=%H", f"--find-object={blob}", own, "--", f":(literal){name}"))


def prd_at(project: Project, revision: str | None) -> Prd | None:
    with contextlib.suppress(RalphError):
        if revision and (data := project.git.read(revision, project.name(project.prd_path))):
            return parse_prd(data, project.prd_path)
    return None


def joined(project: Project, prd: Prd, branch: str) -> Prd:
    """The checkout's `prd`, with what runs did on the branch: the stories that they passed or were sent."""
    git, ref = project.git, f"refs/heads/{branch}"
    if not (theirs := prd_at(project, ref)):
        return prd
    if has_seen(git, branch, project.name(project.prd_path)):
        return theirs
    earlier = [prd_at(project, revision) for revision in (git.ask("merge-base", "HEAD", ref), "HEAD")]
    was_here = [story for version in earlier if version for story in version.stories]
    # A story that had passed here too, and no longer does, was reopened by a person.
    passed = {_key(s) for s in theirs.stories if s.passes} - {_key(s) for s in was_here if s.passes}
    for story in _sent_to_runs(project, prd, theirs, was_here):
        prd = _with_copy(prd, story)
    for story in prd.stories:
        if _key(story) in passed and not story.skipped:
            prd = prd.with_flag(story.id, True)
    return prd


def _sent_to_runs(project: Project, prd: Prd, theirs: Prd, was_here: list[Story]) -> list[Story]:
    """Those from `ralph prd add` during a run, which this checkout has never had."""
    titles = {story.title for story in (*prd.stories, *was_here)}
    missing = [story for story in theirs.stories if story.title not in titles]
    if not missing or titles.isdisjoint(story.title for story in theirs.stories):
        return []
    events = project.journal.events(project.feature(prd.branch_name))
    sent = {_key(event.info) for event in events if isinstance(event, StoryAdded)}
    return [story for story in missing if _key(story) in sent]


def _with_copy(prd: Prd, story: Story) -> Prd:
    ids, raw = {other.id for other in prd.stories}, story.model_dump(exclude_defaults=True)
    if story.id in ids:
        del raw["id"]
    if story.depends_on:
        raw["dependsOn"] = [id for id in story.depends_on if id in ids]
    if story.priority is not None and story.priority.is_integer():
        raw["priority"] = int(story.priority)
    return prd.with_story(raw)


def _key(story: Story | StoryInfo) -> tuple[str, str]:
    return story.id, story.title
