"""Finds the stories of a markdown PRD: under headings, or else in a checklist of tasks."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path

from ralph.commands.plan.draft import branch_for
from ralph.commands.plan.markdown.ids import has_story_id, split_id
from ralph.commands.plan.markdown.links import StoryIndex
from ralph.commands.plan.markdown.mentions import is_mention, story_id
from ralph.commands.plan.markdown.outline import Block, OutlineSection, as_prose, outline, unbolded
from ralph.commands.plan.markdown.story import to_story
from ralph.commands.plan.markdown.story_text import CRITERIA, StoryText, read_story_text
from ralph.model.errors import RalphError
from ralph.project.plans import markdown
from ralph.project.plans.base import Remark
from ralph.project.prd.aliases import Raw
from ralph.project.prd.reading import id_by_position

_STORY_LIST_WORD = re.compile(r"\b(stories|tasks|to-?dos?|backlog|checklist)\b", re.IGNORECASE)
_ASIDE_WORDS = re.compile(
    r"non-?goals|out of scope|questions|definition of done|acceptance|success|quality gates|future",
    re.IGNORECASE,
)
_MOST_WORDS_OF_AN_ASIDE = 5
_AS_A_USER = re.compile(r"\W*as an? ", re.IGNORECASE)
_PRD_IN_TITLE = re.compile(r"^(prd|product requirements?( document)?)\b\W*", re.IGNORECASE)
_PRD_IN_FILE_NAME = re.compile(r"^prd[-_]", re.IGNORECASE)
# A field ("**Author:** Ann"), a table, HTML, a picture or a link
_NO_SENTENCE = re.compile(r"\*\*[^*]+:|[|<!\[]")


def read_markdown(text: str, path: Path) -> Raw | None:
    """The PRD in the upstream spelling, or None if the text has no stories that can be told apart."""
    document = outline(text)
    top = _title_section(document)
    texts = _story_texts(document)
    if not texts:
        return None
    _give_ids(texts, path)
    index = StoryIndex(texts)
    stories = [to_story(story, index, path) for story in texts]
    _give_priorities(stories)
    name = _PRD_IN_TITLE.sub("", top.title) or _PRD_IN_FILE_NAME.sub("", path.stem)
    return {
        "project": name,
        "branchName": branch_for(name),
        "description": _summary(document, before_line=texts[0].line) or name,
        "userStories": stories,
    }


def account_for_tasks(text: str, path: Path) -> tuple[int, list[Remark]]:
    """How many tasks are in a story, and each one that is not. A task has a checkbox, or a task's id."""
    document = outline(text)
    starts = sorted(document.first_lines())
    stories = _story_texts(document)
    in_stories = {line for story in stories for line in story.lines}
    ids = {story_id(story.id) for story in stories}
    taken, left_out = 0, []
    for line in markdown.parse(text).lines:
        if starts[bisect_right(starts, line.number) - 1] in in_stories:
            taken += bool(line.checkbox)
        elif line.checkbox or _is_unknown_story(line, ids):
            left_out.append(markdown.in_no_story(path, line))
    return taken, left_out


def _is_unknown_story(line: markdown.Line, ids: set[str]) -> bool:
    """A list item or a row of a table that has the id of no story that was found."""
    id = story_id(line.words)
    return bool(line.bullet or line.content.startswith("|")) and id != "" and id not in ids


def _story_texts(document: OutlineSection) -> list[StoryText]:
    headed = {story_id(section.title) for section in document.walk()}
    texts = list(_HeadingSearch(_title_section(document), headed).stories_under(document))
    return texts or _without_repeats(list(_stories_in_lists(document)))


def _without_repeats(items: list[StoryText]) -> list[StoryText]:
    """A plain list item that has the id of a task with a checkbox is a remark on that task."""
    tasks = {item.id for item in items if item.id and item.ticked is not None}
    return [item for item in items if item.ticked is not None or item.id not in tasks]


def _title_section(document: OutlineSection) -> OutlineSection:
    """The section whose heading is the document's title. Without one, the document, whose title is empty."""
    if not document.children:
        return document
    first = document.children[0]
    stands_above_the_rest = first.level == 1 or len(document.children) == 1
    if stands_above_the_rest and not has_story_id(first.title):
        return first
    return document


class _HeadingSearch:
    def __init__(self, top: OutlineSection, headed: set[str]) -> None:
        """`headed` has the ids of the stories that have a heading."""
        self._top, self._headed = top, headed
        self._in_bold: set[str] = set()
        self._document_has_ids = any(has_story_id(section.title) for section in top.walk())

    def stories_under(self, section: OutlineSection) -> Iterator[StoryText]:
        """A heading without a story's id counts only if it stands where stories do, and looks like one."""
        _make_sections_of_bold_titles(section, self._begins_story)
        is_story_list = section is not self._top and bool(_STORY_LIST_WORD.search(section.title))
        children_have_ids = any(has_story_id(child.title) for child in section.children)
        if children_have_ids and section.line >= self._top.line:
            self._document_has_ids = True
        may_hold_stories = is_story_list or children_have_ids or not self._document_has_ids
        for child in section.children:
            if has_story_id(child.title):
                yield read_story_text(child)
            elif nested := list(self.stories_under(child)):
                yield from nested
            elif may_hold_stories and child is not self._top and _looks_like_a_story(child, is_story_list):
                yield read_story_text(child)

    def _begins_story(self, block: Block, before: Block | None) -> bool:
        """A line that repeats the id of a more prominent title is a remark on that story."""
        title = unbolded(block.text)
        if block.kind != "prose" or not _is_story_title(title) or is_mention(block, before):
            return False
        id = story_id(title)
        if block.text.strip() == f"**{title}**":
            self._in_bold.add(id)
            return id not in self._headed
        return id not in self._headed | self._in_bold


def _looks_like_a_story(section: OutlineSection, in_story_list: bool) -> bool:
    if _STORY_LIST_WORD.fullmatch(section.title) or _is_aside(section):
        return False
    story = read_story_text(section)
    if CRITERIA in story.fields:
        return True
    if in_story_list:
        opening = story.blocks("description")[:2]
        return story.id != "" or any(_AS_A_USER.match(block.text) for block in opening)
    return story.id != "" and any(block.has_checkbox for block in section.blocks)


def _is_aside(section: OutlineSection) -> bool:
    """Whether the heading is one such as "Open questions", under which there is no work."""
    is_short = len(section.title.split()) <= _MOST_WORDS_OF_AN_ASIDE
    return is_short and bool(_ASIDE_WORDS.search(section.title))


def _make_sections_of_bold_titles(
    section: OutlineSection, begins_story: Callable[[Block, Block | None], bool]
) -> None:
    """Treats each line such as `**US-001: Title**` as a subheading."""
    blocks, section.blocks = section.blocks, []
    made: list[OutlineSection] = []
    current = section
    for before, block in zip([None, *blocks], blocks, strict=False):
        if begins_story(block, before):
            current = OutlineSection(section.level + 1, block.line, unbolded(block.text))
            made.append(current)
        else:
            current.blocks.append(block)
    section.children = made + section.children


def _is_story_title(line: str) -> bool:
    id, _ = split_id(line, needs_separator=True)
    return id != "" and has_story_id(line)


def _stories_in_lists(section: OutlineSection) -> Iterator[StoryText]:
    """List items with a checkbox or an id, and all those under a heading such as "Tasks"."""
    is_story_list = bool(_STORY_LIST_WORD.search(section.title))
    items = [block for block in section.blocks if block.kind == "item"]
    for item in items:
        body = _as_section(item)
        has_own_id = has_story_id(body.title) and not is_mention(item)
        if body.title and (is_story_list or item.has_checkbox or has_own_id):
            yield read_story_text(body, item.ticked, in_list=True)
    for child in section.children:
        # The headings at the very top are spared, as a document's title may have any word in it.
        if section.level == 0 or not _is_aside(child):
            yield from _stories_in_lists(child)


def _as_section(item: Block) -> OutlineSection:
    """A list item as a section, whose heading is the item's first sentence."""
    title = item.first_line
    body = outline(item.nested_text, item.line + 1)
    while body.blocks and _is_wrapped_line(body.blocks[0]):
        title += " " + body.blocks.pop(0).text
    body.line, body.title = item.line, unbolded(title)
    return body


def _is_wrapped_line(block: Block) -> bool:
    return block.kind == "prose" and block.text[:1].islower()


def _give_ids(stories: list[StoryText], path: Path) -> None:
    """Gives each story that has no id the first one that is free. Refuses an id that stands twice."""
    taken: dict[str, StoryText] = {}
    for story in stories:
        if story.id in taken:
            raise RalphError(
                f'{path}:{story.line}: duplicate id "{story.id}": line {taken[story.id].line} has it too. '
                "Give each story its own."
            )
        if story.id:
            taken[story.id] = story
    usual = [id_by_position(position) for position in range(1, len(stories) + 1)]
    free = (id for id in usual if id not in taken)
    for story in stories:
        if not story.id:
            story.id = next(free)


def _give_priorities(stories: list[Raw]) -> None:
    """Stories without a priority come after those with one, in the order in which they stand."""
    last = max(story["priority"] or 0 for story in stories)
    for story in stories:
        if story["priority"] is None:
            last += 1
            story["priority"] = last


def _summary(document: OutlineSection, before_line: int) -> str:
    """The first paragraph before the stories that is a sentence."""
    for section in document.walk():
        blocks = [block for block in section.blocks if block.kind == "prose" and block.line < before_line]
        for paragraph in as_prose(blocks).split("\n\n"):
            if paragraph and not _NO_SENTENCE.match(paragraph):
                return " ".join(paragraph.split())
    return ""
