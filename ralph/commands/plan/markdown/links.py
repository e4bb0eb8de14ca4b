"""The stories that a field such as "Depends on" names."""

import re
from pathlib import Path

from ralph.commands.plan.markdown.ids import ID_IN_TEXT, split_id
from ralph.commands.plan.markdown.story_text import StoryText
from ralph.model.errors import RalphError, did_you_mean
from ralph.project.prd.aliases import fold

_SAYS_NONE = re.compile(r"\W*(none\b|nothing\b|n/?a\b|$)", re.IGNORECASE)
# "1, #2 and 3"
_ONLY_NUMBERS = re.compile(r"(#?\d+|,|and|\s)+")
_NUMBER = re.compile(r"#?(\d+)")
_NUMBER_AT_END = re.compile(r"[\d.]+[a-z]?$")
_SEPARATORS_AND_LEADING_ZEROS = re.compile(r"[-_ ]|(?<!\d)0+(?=\d)")
_RANGE_WORDS = ("through", "to", "..", "–")


class _NoSuchStory(Exception):
    def __init__(self, id: str) -> None:
        self.id = id


class StoryIndex:
    """A document's stories, by each way in which a field may name them."""

    def __init__(self, stories: list[StoryText]) -> None:
        self.ids = [story.id for story in stories]
        self.positions = {id: position for position, id in enumerate(self.ids)}
        self.by_title = {fold(story.title): story.id for story in stories}
        self.by_spelling = {_normalized(id): id for id in self.ids}
        self.prefixes = {_normalized(_prefix_of(id)) for id in self.ids}


def take_links(story: StoryText, name: str, label: str, stories: StoryIndex, path: Path) -> list[str] | None:
    """The ids that a field names. None if there is no such field, or it speaks only of libraries or the like.

    What is not understood goes to the story's notes, behind `label`.
    """
    if name not in story.fields:
        return None
    found: list[str] = []
    understood = True
    for block in story.take(name):
        try:
            named = _stories_named(block.text.strip(), stories)
        except _NoSuchStory as unknown:
            hint = did_you_mean(unknown.id, stories.ids)
            raise RalphError(
                f'{path}:{block.line}: {story.id} names "{unknown.id}", which is not a story.'
                + (hint or " Use a story's id, or remove it.")
            ) from None
        if not named and not _SAYS_NONE.match(block.text):
            story.note(label, block.text)
            understood = False
        found += named
    if not found and not understood:
        return None
    return list(dict.fromkeys(found))


def _stories_named(text: str, stories: StoryIndex) -> list[str]:
    """Stories by number, by title or by id."""
    if _ONLY_NUMBERS.fullmatch(text):
        text = _NUMBER.sub(rf"{_prefix_of(stories.ids[0])}\1", text)
    by_title = stories.by_title
    titled = [by_title[fold(part)] for part in text.split(",") if fold(part) in by_title]
    return titled + _ids_named(text, stories)


def _ids_named(text: str, stories: StoryIndex) -> list[str]:
    """Ids in any spelling, and ranges such as "US-1 to US-3". Raises _NoSuchStory."""
    named: list[str] = []
    end_of_last = 0
    for mention in ID_IN_TEXT.finditer(text):
        written, _ = split_id(mention[0], needs_separator=False)
        id = written if written in stories.positions else stories.by_spelling.get(_normalized(written))
        if id is None:
            if _normalized(_prefix_of(written)) in stories.prefixes:
                raise _NoSuchStory(written)
            continue  # it only looks like an id, as "S3" does
        if named and text[end_of_last : mention.start()].strip() in _RANGE_WORDS:
            named += stories.ids[stories.positions[named[-1]] : stories.positions[id]]
        named.append(id)
        end_of_last = mention.end()
    return named


def _prefix_of(id: str) -> str:
    return _NUMBER_AT_END.sub("", id)


def _normalized(id: str) -> str:
    """The same for "US-001" and "us1"."""
    return _SEPARATORS_AND_LEADING_ZEROS.sub("", id.casefold())
