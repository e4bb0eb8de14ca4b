"""While the feature's branch is not checked out, the PRD has two versions. This joins them."""

import contextlib

from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.project.locations import Project
from ralph.project.prd.aliases import Raw, in_written_order
from ralph.project.prd.features import share_a_story
from ralph.project.prd.file import Prd, parse_prd
from ralph.system.git import Git, branches, history


def is_apart(git: Git, branch: str) -> bool:
    """Whether the branch has commits that this checkout lacks."""
    ref = f"refs/heads/{branch}"
    return not git.is_ancestor(ref, "HEAD") and git.resolve(ref) is not None


def has_seen(git: Git, branch: str, name: str) -> bool:
    """Whether the branch's own commits began from this checkout's version of the file, or have had it."""
    ref = branches.ref_of(git, branch)
    own_commits = f"HEAD..{ref}" if git.resolve("HEAD") else ref
    return history.has_had(git, own_commits, name)


def prd_at(project: Project, revision: str | None) -> Prd | None:
    """The PRD as that commit has it. None if it has none that can be read."""
    if not revision:
        return None
    with contextlib.suppress(RalphError):
        if data := project.git.read(revision, project.name(project.prd_path)):
            return parse_prd(data, project.prd_path)
    return None


def joined(project: Project, prd: Prd, branch: str) -> Prd:
    """The checkout's `prd`, with what was passed, added or edited on the branch. In a tie, `prd` wins."""
    git, ref = project.git, branches.ref_of(project.git, branch)
    theirs = prd_at(project, ref)
    if not theirs or not share_a_story(theirs, prd):
        return prd
    if has_seen(git, branch, project.name(project.prd_path)):
        return theirs
    base = _common_version(project, ref)
    prd = _with_changes(prd, before=base or theirs, after=theirs)
    # A story that had passed here too, and no longer does, was reopened by a person.
    passed = _passed(theirs) - _passed(base) - _passed(prd_at(project, "HEAD"))
    for story in prd.stories:
        if (story.id, story.title) in passed and not story.skipped:
            prd = prd.with_flag(story.id, True)
    return prd


def _with_changes(prd: Prd, before: Prd, after: Prd) -> Prd:
    """`prd` with the stories that were added and the fields that were edited between the other two."""
    originals = {story.id: story for story in before.stories}
    ours = {story.id: story for story in prd.stories}
    prd = with_stories(prd, [story for story in after.stories if story.id not in originals])
    for story in after.stories:
        if story.id in originals and story.id in ours:
            edits = _edits(originals[story.id], theirs=story, ours=ours[story.id])
            with contextlib.suppress(RalphError):  # it may now depend on a story that was removed here
                prd = prd.with_fields(story.id, edits)
    return prd


def _edits(original: Story, theirs: Story, ours: Story) -> Raw:
    """The fields that they changed and we did not."""
    old, here = _fields(original), _fields(ours)
    return {
        key: value for key, value in _fields(theirs).items() if value != old[key] and here[key] == old[key]
    }


def with_stories(prd: Prd, stories: list[Story]) -> Prd:
    """The PRD with those of the stories that it lacks, as open ones."""
    ids = {story.id for story in prd.stories}
    for story in stories:
        if story.id not in ids and not story.skipped:
            with contextlib.suppress(RalphError):  # it may depend on a story that was removed here
                prd = prd.with_story(_fields(story, exclude_defaults=True))
    return prd


def is_squashed(project: Project, branch: str) -> bool:
    """Whether HEAD has the stories that the branch passed, though not its commits."""
    ref = branches.ref_of(project.git, branch)
    passed = _passed(prd_at(project, ref)) - _passed(_common_version(project, ref))
    return bool(passed) and passed <= _passed(prd_at(project, "HEAD"))


def _common_version(project: Project, ref: str) -> Prd | None:
    """Where the two parted; for a PRD that was never committed here, the branch's first."""
    git, name = project.git, project.name(project.prd_path)
    if common := prd_at(project, history.merge_base(git, "HEAD", ref)):
        return common
    own = history.commits_touching(git, f"HEAD..{ref}", name)
    return prd_at(project, own[-1]) if own else None


def _passed(prd: Prd | None) -> set[tuple[str, str]]:
    """The id and the title of each story that passes."""
    if prd is None:
        return set()
    return {(story.id, story.title) for story in prd.stories if story.passes}


def _fields(story: Story, exclude_defaults: bool = False) -> Raw:
    """The story in the upstream spelling, without its flags."""
    raw = story.model_dump(exclude={"passes", "skipped"}, exclude_defaults=exclude_defaults)
    if story.priority is not None and story.priority.is_integer():
        raw["priority"] = int(story.priority)
    return in_written_order(raw)
