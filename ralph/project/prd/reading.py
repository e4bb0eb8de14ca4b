"""From a parsed document in any spelling to stories. What cannot be read for certain is refused."""

import json
import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any

from ralph.model.browser_steps import Step, validate_steps
from ralph.model.errors import did_you_mean
from ralph.model.story import Story
from ralph.model.text import listed, one_line
from ralph.project import path_patterns
from ralph.project.jsonc import Key, Repeating
from ralph.project.prd import aliases
from ralph.project.prd.aliases import PassState, Raw, fold, state_of

_MAKERS = ("audit", "feedback")
MAX_STORIES = 10_000
_LONGEST_ID = 200

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PRIORITY_NUMBER = re.compile(r"p?\s*([+-]?\d{1,18}(?:\.\d+)?)", re.IGNORECASE)  # "2", "-1.5" or "P1"
# The rules of `git check-ref-format --branch`.
_BAD_BRANCH = re.compile(
    r"""
      [\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]  # anywhere
    | \.\. | @\{ | //
    | ^[-/] | [/.]$                          # at the start, at the end
    | (^|/)\. | \.lock(/|$)                  # at the start and the end of each part
    | ^(@|HEAD)$
    """,
    re.VERBOSE,
)


class InvalidPrd(Exception):
    """Something wrong in the document, at the keys and indexes in `where`. `parse_prd` finds its line."""

    def __init__(self, message: str, *where: Key) -> None:
        super().__init__(message)
        self.where = where


class UnknownShape(InvalidPrd):
    """The document is sound, but its stories are not where or what ralph expects."""

    def __init__(self, message: str, *where: Key) -> None:
        super().__init__(f"{message} Convert the file with `ralph prd import`.", *where)


def find_stories(document: Any) -> tuple[tuple[Key, ...], list[Raw]]:
    """Where the list of stories is, and the list."""
    where: tuple[Key, ...] = ()
    stories = document
    if isinstance(document, dict):
        key = _list_key(document)
        where, stories = (key,), document[key]
    if not isinstance(stories, list):
        raise UnknownShape(f"expected a list of stories, but found {_shown(stories)}.", *where)
    if not stories:
        raise InvalidPrd("there are no stories. Plan some with `ralph prd init`.", *where)
    if len(stories) > MAX_STORIES:
        message = f"there are {len(stories):,} stories, and the limit is {MAX_STORIES:,}. Split the PRD."
        raise InvalidPrd(message, *where)
    for index, raw in enumerate(stories):
        if not isinstance(raw, dict):
            raise UnknownShape(f"a story must be an object, but this is {_shown(raw)}.", *where, index)
    return where, stories


def read_header(document: Any) -> tuple[str, str, str | None]:
    """The project, the description and the branch name."""
    if not isinstance(document, dict):
        return "", "", None
    keys = aliases.keys_by_field(tuple(document), aliases.PRD_FIELDS)
    _refuse_repeats(document, [*keys.get("branchName", []), *keys.get("userStories", [])], "the PRD")
    values = {field: document[spellings[0]] for field, spellings in keys.items()}
    branch = values.get("branchName")
    if branch in (None, ""):
        branch = None
    elif not isinstance(branch, str) or _BAD_BRANCH.search(branch):
        key = keys["branchName"][0]
        rule = 'Use letters, digits, "-" and "/", as in "ralph/my-feature".'
        message = f"{key} is {_shown(branch)}, which git does not accept as a branch name. {rule}"
        raise InvalidPrd(message, key)
    return _text(values.get("project")), _text(values.get("description")), branch


def read_stories(raws: list[Raw], where: tuple[Key, ...]) -> list[Story]:
    readers = [_StoryReader(raw, (*where, index)) for index, raw in enumerate(raws)]
    by_id = _assign_ids(readers)
    stories = [reader.story(by_id) for reader in readers]
    _refuse_circles(stories, by_id)
    return stories


def read_story(raw: Raw, ids: Collection[str]) -> Story | None:
    """One story among others with these ids. None if it is invalid, for `read_stories` to say why."""
    try:
        return _StoryReader(raw, ()).story(ids)
    except InvalidPrd:
        return None


def _assign_ids(readers: list["_StoryReader"]) -> dict[str, "_StoryReader"]:
    """Refuse an id that is used twice, and give one to each story that has none."""
    by_id = {}
    for reader in readers:
        if reader.id in by_id:
            message = f'duplicate id "{reader.id}": an earlier story has it too. Give each story its own.'
            raise InvalidPrd(message, *reader.where, reader.key("id"))
        if reader.id:
            by_id[reader.id] = reader
    for position, reader in enumerate(readers, 1):
        if not reader.id:
            reader.id = id_by_position(position)
            while reader.id in by_id:
                reader.id += "b"
            by_id[reader.id] = reader
    return by_id


def _refuse_circles(stories: list[Story], readers: dict[str, "_StoryReader"]) -> None:
    try:
        TopologicalSorter({story.id: story.depends_on for story in stories if story.depends_on}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        first = readers[circle[0]]
        if len(circle) >= 12:
            circle = [*circle[:5], "...", *circle[-5:]]
        message = f"circular dependency: {' -> '.join(circle)}. Remove one of these dependencies."
        raise InvalidPrd(message, *first.where, first.key("dependsOn")) from None


def id_by_position(position: int) -> str:
    return f"US-{position:03}"


class _StoryReader:
    """Reads one story. A `field` is ralph's name for something, and a `key` is the file's."""

    def __init__(self, raw: Raw, where: tuple[Key, ...]) -> None:
        self.raw, self.where = raw, where
        self.keys = aliases.story_keys(tuple(raw))
        given = raw.get(self.key("id"))
        self.id = "" if given is None else str(given).strip()
        if isinstance(given, (bool, list, dict)) or len(self.id) > _LONGEST_ID or _CONTROL.search(self.id):
            message = f'the id is {_shown(given)}, but must be a number or one short line, such as "US-001".'
            raise InvalidPrd(message, *where, self.key("id"))

    def key(self, field: str) -> str:
        """The best of the story's keys for the field."""
        return self.keys.get(field, [field])[0]

    def given(self, field: str) -> list[str]:
        """The keys under which the story has a value for the field."""
        return [key for key in self.keys.get(field, ()) if self.raw[key] is not None]

    def error(self, message: str, *where: Key, kind: type[InvalidPrd] = InvalidPrd) -> InvalidPrd:
        return kind(f"{self.id} {message}", *self.where, *where)

    def story(self, ids: Collection[str]) -> Story:
        self.check_keys()
        description = self.text("description")
        title = self.title(description)
        state = self.state()
        return Story(
            id=self.id,
            title=title,
            description=description,
            acceptance_criteria=self.criteria(),
            priority=self.priority(),
            passes=state == "done",
            skipped=state == "skipped",
            notes=self.text("notes"),
            depends_on=self.links("dependsOn", "depends on", ids) if self.given("dependsOn") else None,
            checks=self.strings("checks", "shell commands"),
            may_edit=self.patterns(is_open=state == "open"),
            supersedes=self.links("supersedes", "supersedes", ids),
            browser=self.browser(),
            remark_ids=self.strings("remarkIds", "ids"),
            made_by=next((self.raw[key] for key in self.given("madeBy") if self.raw[key] in _MAKERS), ""),
        )

    def check_keys(self) -> None:
        for_fields = [keys for field, keys in self.keys.items() if field != "notes"]
        _refuse_repeats(self.raw, list(chain.from_iterable(for_fields)), self.id, *self.where)
        if slip := aliases.slip_among(tuple(self.raw)):
            key, field = slip
            raise self.error(f'has the unknown key "{key}". Did you mean "{field}"? If not, rename it.', key)
        for key in self.raw:
            if self.holds_stories(key):
                message = f'is a group with its own "{key}", but stories must be one list.'
                raise self.error(message, key, kind=UnknownShape)

    def holds_stories(self, key: str) -> bool:
        """In a story that has a flag of its own, a list such as "tasks" is taken for its criteria."""
        if fold(key) not in aliases.STORY_LISTS or not _has_objects(self.raw[key]):
            return False
        return "passes" not in self.keys or "stories" in fold(key)

    def texts(self, field: str) -> list[str]:
        texts = [_text(self.raw[key]) for key in self.given(field)]
        return [text for text in texts if text]

    def text(self, field: str) -> str:
        return "\n\n".join(self.texts(field))

    def title(self, description: str) -> str:
        if titles := self.texts("title"):
            return titles[0]
        if description:
            return one_line(description.splitlines()[0])
        message = f'has no "title" or "description": it is {_shown(self.raw)}. Add one.'
        raise self.error(message, kind=UnknownShape)

    def criteria(self) -> list[str]:
        filled = [key for key in self.given("acceptanceCriteria") if self.raw[key]]
        criteria = []
        for key in aliases.preferred(filled):
            criteria += [_criterion(item) for item in _as_list(self.raw[key])]
        return [criterion for criterion in criteria if criterion]

    def priority(self) -> float | None:
        value = self.raw.get(self.key("priority"))
        word = str(value).strip()
        if value is None or not word:
            return None
        if number := _PRIORITY_NUMBER.fullmatch(word):
            return float(number[1])
        if fold(word) in aliases.PRIORITIES:
            return aliases.PRIORITIES[fold(word)]
        choices = 'Use a number (lower goes first), "high", "medium", "low", or "P1".'
        raise self.error(f"has the unknown priority {_shown(value)}. {choices}", self.key("priority"))

    def state(self) -> PassState:
        """The best-named flag decides. Others may lag behind it, as only that one is flipped."""
        flag, *others = aliases.flag_keys(self.raw) or ["passes"]
        value = self.raw.get(flag)
        state = state_of(value)
        if state is None:
            choices = 'Use true or false, or a word such as "todo", "done" or "cancelled".'
            raise self.error(f'has the unknown value {_shown(value)} for "{flag}". {choices}', flag)
        if state != "open":
            return state
        said = {state_of(self.raw[key]): key for key in others}
        skip_is_set = any(state_of(self.raw[key]) == "done" for key in self.given("skipped"))
        if skip_is_set or "skipped" in said:
            return "skipped"
        if other := said.get("done"):
            both = f'"{flag}": {_shown(value)} but "{other}": {_shown(self.raw[other])}'
            raise self.error(f"has {both}. Make them agree, or remove one.", other)
        return "open"

    def links(self, field: str, verb: str, ids: Collection[str]) -> list[str]:
        """The ids of other stories, from a list or from text such as "US-001, US-002" or "none"."""
        found = []
        for key in self.given(field):
            value = self.raw[key]
            if isinstance(value, str) and value not in ids:
                value = [] if fold(value) in ("", "none") else value.split(",")
            for index, item in enumerate(_as_list(value)):
                id = str(item).strip()
                if id not in ids:
                    hint = did_you_mean(id[:200], ids) or " Use a story's id, or remove it."
                    raise self.error(f"{verb} {_shown(item)}, which is not a story.{hint}", key, index)
                if id == self.id:
                    raise self.error(f"{verb} itself, which is circular. Remove that id.", key, index)
                found.append(id)
        return list(dict.fromkeys(found))

    def strings(self, field: str, what: str) -> list[str]:
        found = []
        for key in self.given(field):
            for index, item in enumerate(_as_list(self.raw[key])):
                if not _can_be_an_argument(item):
                    raise self.error(f'has {_shown(item)} in "{key}", which must list {what}.', key, index)
                found.append(item)
        return found

    def patterns(self, *, is_open: bool) -> list[str]:
        patterns = self.strings("mayEdit", "paths")
        for pattern in patterns if is_open else ():
            if fault := path_patterns.fault_as_in_gitignore(pattern):
                key = self.key("mayEdit")
                raise self.error(f'has a fault in "{key}": {one_line(fault, 500)}.', key)
        return patterns

    def browser(self) -> list[Step]:
        steps = []
        for key in self.given("browser"):
            try:
                steps += validate_steps(self.raw[key])
            except ValueError as error:
                raise self.error(f'has a fault in "{key}": {str(error).rstrip(".")}.', key) from None
        return steps


def _list_key(document: Raw) -> str:
    named = aliases.keys_by_field(tuple(document), aliases.PRD_FIELDS).get("userStories")
    if not named:
        expected = 'Expected a list under "userStories", "stories", "tasks" or "features".'
        raise UnknownShape(f"found no stories in {_shown(document)}. {expected}")
    filled = [key for key in named if _has_objects(document[key])]
    flagged = [key for key in filled if any(map(_has_flag, document[key]))]
    # A list whose items have flags is the likeliest, and then one of objects.
    first, *others = flagged or filled or named[:1]
    if others:
        message = f'both "{first}" and "{others[0]}" hold stories. Merge them, or rename one.'
        raise UnknownShape(message, others[0])
    return first


def _has_flag(raw: object) -> bool:
    return isinstance(raw, dict) and "passes" in aliases.story_keys(tuple(raw))


def _has_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _refuse_repeats(raw: object, keys: list[str], owner: str, *where: Key) -> None:
    if not isinstance(raw, Repeating):
        return
    for key in raw.repeated:
        if key in keys:
            raise InvalidPrd(f'{owner} has the key "{key}" twice. Keep one of them.', *where, key)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    if value == "":
        return []
    return [value]


def _can_be_an_argument(value: object) -> bool:
    """Whether it is text that the system can take as a command or a path."""
    if not isinstance(value, str) or not value.strip():
        return False
    return "\0" not in value and _printable(value) == value


def _printable(text: str) -> str:
    """The text without halves of surrogate pairs, which JSON can spell and nothing can print."""
    return text.encode(errors="replace").decode()


def _text(value: Any) -> str:
    """Any value as prose, so that nothing the user wrote is hidden from the agent."""
    if isinstance(value, list):
        return "\n".join(map(_text, value)).strip()
    if isinstance(value, dict):
        return "; ".join(f"{_printable(key)}: {_text(item)}" for key, item in value.items())
    return "" if value is None else _printable(str(value)).strip()


def _criterion(item: Any) -> str:
    """A criterion may be an object. Its own id and tick are not part of what it asks."""
    if not isinstance(item, dict):
        return _text(item)
    keys = aliases.story_keys(tuple(item))
    ticks = [key for key in keys.get("passes", []) if state_of(item[key])]
    left_out = ticks + keys.get("id", [])
    asked = {key: value for key, value in item.items() if key not in left_out}
    if len(asked) == 1:  # such as {"text": "..."}, whose key says nothing
        return _text(list(asked.values()))
    return _text(asked)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and value:
        return one_line("an object with the keys " + listed([f'"{key}"' for key in value]))
    return one_line(json.dumps(value, ensure_ascii=False), 80)
