"""Whether two PRDs are the same feature. Ids say nothing about that, as every feature has a US-001."""

from ralph.model.story import Story
from ralph.project.prd.file import Prd


def same_feature(old: Prd, new: Prd) -> bool:
    """Whether `new` is `old` after edits, rather than another feature."""
    if old.branch_name and new.branch_name and old.branch_name != new.branch_name:
        return _is_renamed(old, new)
    return _is_edited(old, new)


def share_a_story(old: Prd, new: Prd) -> bool:
    """Whether there is anything to carry from one to the other. Stories are matched by their titles."""
    old_titles = {story.title for story in old.stories}
    return any(story.title in old_titles for story in new.stories)


def has_begun(prd: Prd) -> bool:
    return any(story.passes for story in prd.stories)


def _is_finished(prd: Prd) -> bool:
    return all(story.passes or story.skipped for story in prd.stories)


def _is_renamed(old: Prd, new: Prd) -> bool:
    """Another branch suggests another feature, so most of the stories must have stayed."""
    if _is_finished(old) and not has_begun(new):
        return False
    passed_titles = {story.title for story in old.stories if story.passes}
    wordings = {_wording(story) for story in old.stories}
    kept = 0
    for story in new.stories:
        passed_in_both = story.passes and story.title in passed_titles
        if passed_in_both or _wording(story) in wordings:
            kept += 1
    half = min(len(old.stories), len(new.stories)) / 2
    if old.description and old.description == new.description:
        return kept >= half
    return kept > half


def _is_edited(old: Prd, new: Prd) -> bool:
    """The same branch suggests the same feature, so a third of the stories is enough."""
    same_aim = old.description == new.description
    if same_aim and old.branch_name and not _is_finished(old):
        return True
    old_texts: set[str] = set()
    for story in old.stories:
        old_texts.update(text for text in _wording(story) if text)
    kept = 0
    for story in new.stories:
        title, description, criteria = _wording(story)
        # Criteria may be boilerplate, so they count only where the PRD's own description stayed.
        if title in old_texts or description in old_texts or (same_aim and criteria in old_texts):
            kept += 1
    return kept >= min(len(old.stories), len(new.stories)) / 3


def _wording(story: Story) -> tuple[str, str, str]:
    return story.title, story.description, "\n".join(story.acceptance_criteria)
