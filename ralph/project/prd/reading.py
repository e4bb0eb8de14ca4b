"""From a parsed document in any spelling to stories. What cannot be read for certain is a Fault."""

import json
import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ralph.model.browser_steps import Step, validate_steps
from ralph.model.errors import did_you_mean
from ralph.model.story import Story
from ralph.model.text import listed, one_line
from ralph.project.jsonc import Fault, Key, Repeating, UnknownShape
from ralph.project.prd import aliases
from ralph.project.prd.aliases import Raw, State, fold, state_of

MAX_STORIES = 10_000

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NUMBER = re.compile(r"p?\s*([+-]?\d{1,18}(?:\.\d+)?)", re.IGNORECASE)
# The rules of `git check-ref-format --branch`.
_BAD_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|//|^[-/]|[/.]$|(^|/)\.|\.lock(/|$)|^(@|HEAD)$"
)


def find_stories(document: Any) -> tuple[tuple[Key, ...], list[Raw]]:
    """Where the list of stories is, and the list."""
    where = (_list_key(document),) if isinstance(document, dict) else ()
    stories = document[where[0]] if where else document
    if not isinstance(stories, list):
        raise UnknownShape(f"expected a list of stories, but found {_shown(stories)}.", *where)
    if not stories:
        raise Fault("there are no stories. Plan some with `ralph prd init`.", *where)
    if len(stories) > MAX_STORIES:
        message = f"there are {len(stories):,} stories, and the limit is {MAX_STORIES:,}. Split the PRD."
        raise Fault(message, *where)
    for index, raw in enumerate(stories):
        if not isinstance(raw, dict):
            raise UnknownShape(f"a story must be an object, but this is {_shown(raw)}.", *where, index)
    return where, stories


def read_header(document: Any) -> tuple[str, str, str | None]:
    """The project, the description and the branch name."""
    keys = aliases.keys_by_field(tuple(document), aliases.PRD_FIELDS) if isinstance(document, dict) else {}
    _refuse_repeats(document, [*keys.get("branchName", []), *keys.get("userStories", [])], "the PRD")
    project, description = (
        _text(document[keys[field][0]]) if field in keys else "" for field in ("project", "description")
    )
    key = keys.get("branchName", [""])[0]
    branch = document[key] if key else None
    if branch not in (None, "") and (not isinstance(branch, str) or _BAD_BRANCH.search(branch)):
        rule = 'Use letters, digits, "-" and "/", as in "ralph/my-feature".'
        raise Fault(f"{key} is {_shown(branch)}, which git does not accept as a branch name. {rule}", key)
    return project, description, branch or None


def read_stories(raws: list[Raw], where: tuple[Key, ...]) -> list[Story]:
    readers = [_Reader(raw, (*where, index)) for index, raw in enumerate(raws)]
    ids: dict[str, _Reader] = {}
    for reader in readers:
        if reader.id and ids.setdefault(reader.id, reader) is not reader:
            message = f'duplicate id "{reader.id}": an earlier story has it too. Give each story its own.'
            raise Fault(message, *reader.where, reader.key("id"))
    for position, reader in enumerate(readers, 1):
        if not reader.id:
            reader.id = id_by_position(position)
            while ids.setdefault(reader.id, reader) is not reader:
                reader.id += "b"
    stories = [reader.story(ids) for reader in readers]
    try:
        TopologicalSorter({story.id: story.depends_on for story in stories if story.depends_on}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        path = " -> ".join(circle if len(circle) < 12 else [*circle[:5], "...", *circle[-5:]])
        first = ids[circle[0]]
        message = f"circular dependency: {path}. Remove one of these dependencies."
        raise Fault(message, *first.where, first.key("dependsOn")) from None
    return stories


def id_by_position(position: int) -> str:
    return f"US-{position:03}"


class _Reader:
    """Reads one story."""

    def __init__(self, raw: Raw, where: tuple[Key, ...]) -> None:
        self.raw, self.where = raw, where
        self.keys = aliases.story_keys(tuple(raw))
        given = raw.get(self.key("id")) if "id" in self.keys else None
        self.id = "" if given is None else str(given).strip()
        if isinstance(given, (bool, list, dict)) or len(self.id) > 200 or _CONTROL.search(self.id):
            message = f'the id is {_shown(given)}, but must be a number or one short line, such as "US-001".'
            raise Fault(message, *where, self.key("id"))

    def key(self, field: str) -> str:
        return self.keys.get(field, [field])[0]

    def given(self, field: str) -> list[str]:
        """The keys under which the story has a value for the field."""
        return [key for key in self.keys.get(field, ()) if self.raw[key] is not None]

    def fault(self, message: str, *where: Key, kind: type[Fault] = Fault) -> Fault:
        return kind(f"{self.id} {message}", *self.where, *where)

    def story(self, ids: dict[str, "_Reader"]) -> Story:
        self.check_keys()
        description = self.text("description")
        title = next(filter(None, (_text(self.raw[key]) for key in self.given("title"))), "")
        if not (title or description):
            raise self.fault(
                f'has no "title" or "description": it is {_shown(self.raw)}. Add one.', kind=UnknownShape
            )
        state = self.state()
        return Story(
            id=self.id,
            title=title or one_line(description.splitlines()[0]),
            description=description,
            acceptance_criteria=self.criteria(),
            priority=self.priority(),
            passes=state == "done",
            skipped=state == "skipped",
            notes=self.text("notes"),
            depends_on=self.links("dependsOn", "depends on", ids) if self.given("dependsOn") else None,
            checks=self.strings("checks", "shell commands"),
            may_edit=self.strings("mayEdit", "paths"),
            supersedes=self.links("supersedes", "supersedes", ids),
            browser=self.browser(),
        )

    def check_keys(self) -> None:
        if isinstance(self.raw, Repeating):
            keys = [key for field, keys in self.keys.items() if field != "notes" for key in keys]
            _refuse_repeats(self.raw, keys, self.id, *self.where)
        if slip := aliases.slip_among(tuple(self.raw)):
            key, field = slip
            raise self.fault(f'has the unknown key "{key}". Did you mean "{field}"? If not, rename it.', key)
        for key, value in self.raw.items():
            nested = fold(key) in aliases.STORY_LISTS and _is_objects(value)
            if nested and ("passes" not in self.keys or "stories" in fold(key)):
                raise self.fault(
                    f'is a group with its own "{key}", but stories must be one list.', key, kind=UnknownShape
                )

    def text(self, field: str) -> str:
        return "\n\n".join(filter(None, (_text(self.raw[key]) for key in self.given(field))))

    def criteria(self) -> list[str]:
        keys = aliases.preferred([key for key in self.given("acceptanceCriteria") if self.raw[key]])
        items = [item for key in keys for item in _as_list(self.raw[key])]
        return list(filter(None, map(_criterion, items)))

    def priority(self) -> float | None:
        value = self.raw.get(self.key("priority"))
        if value is None or not (word := str(value).strip()):
            return None
        if number := _NUMBER.fullmatch(word):
            return float(number[1])
        if fold(word) in aliases.PRIORITIES:
            return aliases.PRIORITIES[fold(word)]
        choices = 'Use a number (lower goes first), "high", "medium", "low", or "P1".'
        raise self.fault(f"has the unknown priority {_shown(value)}. {choices}", self.key("priority"))

    def state(self) -> State:
        """The best-named flag decides. Others may lag behind it, as only that one is flipped."""
        flag, *others = aliases.flag_keys(self.raw) or ["passes"]
        value = self.raw.get(flag)
        if not (state := state_of(value)):
            choices = 'Use true or false, or a word such as "todo", "done" or "cancelled".'
            raise self.fault(f'has the unknown value {_shown(value)} for "{flag}". {choices}', flag)
        if state != "open":
            return state
        said = {state_of(self.raw[key]): key for key in others}
        if "skipped" in said or any(state_of(self.raw[key]) == "done" for key in self.given("skipped")):
            return "skipped"
        if other := said.get("done"):
            both = f'"{flag}": {_shown(value)} but "{other}": {_shown(self.raw[other])}'
            raise self.fault(f"has {both}. Make them agree, or remove one.", other)
        return "open"

    def links(self, field: str, verb: str, ids: dict[str, "_Reader"]) -> list[str]:
        found = []
        for key in self.given(field):
            value = self.raw[key]
            if isinstance(value, str) and value not in ids:
                value = [] if fold(value) in ("", "none") else value.split(",")
            for index, item in enumerate(_as_list(value)):
                id = str(item).strip()
                if id not in ids:
                    hint = did_you_mean(id[:200], ids) or " Use a story's id, or remove it."
                    raise self.fault(f"{verb} {_shown(item)}, which is not a story.{hint}", key, index)
                if id == self.id:
                    raise self.fault(f"{verb} itself, which is circular. Remove that id.", key, index)
                found.append(id)
        return list(dict.fromkeys(found))

    def strings(self, field: str, what: str) -> list[str]:
        found = []
        for key in self.given(field):
            for index, item in enumerate(_as_list(self.raw[key])):
                if not isinstance(item, str) or not item.strip() or "\0" in item or _whole(item) != item:
                    raise self.fault(f'has {_shown(item)} in "{key}", which must list {what}.', key, index)
                found.append(item)
        return found

    def browser(self) -> list[Step]:
        steps = []
        for key in self.given("browser"):
            try:
                steps += validate_steps(self.raw[key])
            except ValueError as error:
                raise self.fault(f'has a fault in "{key}": {str(error).rstrip(".")}.', key) from None
        return steps


def _list_key(document: Raw) -> str:
    named = aliases.keys_by_field(tuple(document), aliases.PRD_FIELDS).get("userStories")
    if not named:
        expected = 'Expected a list under "userStories", "stories", "tasks" or "features".'
        raise UnknownShape(f"found no stories in {_shown(document)}. {expected}")
    filled = [key for key in named if _is_objects(document[key])]
    flagged = [key for key in filled if any(map(_has_flag, document[key]))]
    first, *others = flagged or filled or named[:1]
    if others:
        message = f'both "{first}" and "{others[0]}" hold stories. Merge them, or rename one.'
        raise UnknownShape(message, others[0])
    return first


def _has_flag(raw: object) -> bool:
    return isinstance(raw, dict) and "passes" in aliases.story_keys(tuple(raw))


def _is_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _refuse_repeats(raw: object, keys: list[str], owner: str, *where: Key) -> None:
    for key in raw.repeated if isinstance(raw, Repeating) else []:
        if key in keys:
            raise Fault(f'{owner} has the key "{key}" twice. Keep one of them.', *where, key)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value != "" else []


def _whole(text: str) -> str:
    """Without halves of surrogate pairs, which JSON can spell and nothing can print."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _text(value: Any) -> str:
    """Any value as prose, so that nothing the user wrote is hidden from the agent."""
    if isinstance(value, list):
        return "\n".join(map(_text, value)).strip()
    if isinstance(value, dict):
        return "; ".join(f"{_whole(key)}: {_text(item)}" for key, item in value.items())
    return "" if value is None else _whole(str(value)).strip()


def _criterion(item: Any) -> str:
    """A criterion may be an object. Its own id and tick are not part of what it asks."""
    if isinstance(item, dict):
        keys = aliases.story_keys(tuple(item))
        aside = [key for key in keys.get("passes", []) if state_of(item[key])] + keys.get("id", [])
        item = {key: value for key, value in item.items() if key not in aside}
        return _text(list(item.values()) if len(item) == 1 else item)
    return _text(item)


def _shown(value: Any) -> str:
    if isinstance(value, dict) and value:
        return one_line("an object with the keys " + listed([f'"{key}"' for key in value]))
    return one_line(json.dumps(value, ensure_ascii=False), 80)
