"""A PRD file: its stories, and changes to it that leave every other byte as it was."""

import json
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ralph.model.errors import PrdError, RalphError, did_you_mean
from ralph.model.story import Story
from ralph.project.jsonc import MAX_DEPTH, Key, Source, depth_of
from ralph.project.prd import aliases, reading
from ralph.project.prd.aliases import Raw, state_of
from ralph.project.prd.reading import InvalidPrd, UnknownShape

MAX_BYTES = 10 * 1024 * 1024
_NUMBERED_ID = re.compile(r"(?P<prefix>\D*)(?P<digits>\d+)")  # "US-001", or the start of "S09-cli"
_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")  # one that any JSON reader holds exactly


def load_prd(path: str | Path = "prd.json") -> "Prd":
    """Read a PRD in any spelling that ralph knows. A RalphError names the line at fault and the fix."""
    path = Path(path)
    try:
        with open(path, "rb", opener=_without_waiting) as file:
            os.set_blocking(file.fileno(), True)
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        hint = 'Plan one with `ralph prd init "IDEA"`, or name yours with --prd.'
        raise RalphError(f"There is no PRD at {path}. {hint}") from None
    except OSError as error:
        raise RalphError(f"Cannot read {path}: {error.strerror}. Name a readable file with --prd.") from None
    return parse_prd(data, path)


def _without_waiting(path: str, flags: int) -> int:
    """A named pipe that nobody writes to then reads as empty."""
    return os.open(path, flags | os.O_NONBLOCK)


def parse_prd(data: bytes, path: Path) -> "Prd":
    """`path` only names the file; it is not read."""
    if len(data) > MAX_BYTES:
        raise PrdError(f"{path} is over 10 MB, which is the limit for a PRD. Split it into features.")
    source = Source.decode(data, path)
    document = source.parse()
    try:
        where, raws = reading.find_stories(document)
        project, description, branch_name = reading.read_header(document)
        stories = reading.read_stories(raws, where)
    except InvalidPrd as error:
        position = source.find(error.where).lead
        raise source.error(position, str(error), convertible=isinstance(error, UnknownShape)) from None
    starts = [span.start for span in source.children(source.find(where).start)]
    indexes = {story.id: index for index, story in enumerate(stories)}
    layout = _Layout(source, starts, raws, indexes, _flags_used(raws))
    return Prd(path, data, project, description, branch_name, _made_from(document), stories, layout)


def _made_from(document: Any) -> str | None:
    match document:
        case {"source": str(name)} if name:
            return name
    return None


@dataclass(frozen=True)
class _Layout:
    """Where the stories lie in the text, and how the file spells them."""

    source: Source
    starts: list[int]
    """Where each story opens."""
    raws: list[Raw]
    indexes: dict[str, int]
    """Each story's place in the list, by id."""
    flags: dict[str, Counter[Any]]
    """The keys that the file uses for flags, the commonest first, each with its values."""

    def with_members(self, index: int, members: Raw) -> "_Layout":
        """The layout after these members of one story have been set."""
        source = self.source
        for key, value in members.items():
            source = source.with_member(self.starts[index], key, value)
        growth = len(source.text) - len(self.source.text)
        starts = self.starts[: index + 1] + [start + growth for start in self.starts[index + 1 :]]
        raws = self.raws.copy()
        raws[index] = raws[index] | members
        return replace(self, source=source, starts=starts, raws=raws)

    def with_item(self, raw: Raw) -> "_Layout":
        """The layout after a story has been appended, but for its id."""
        source = self.source.with_item(self.starts[-1], raw)
        starts = [*self.starts, source.item_after(self.starts[-1])]
        return replace(self, source=source, starts=starts, raws=[*self.raws, raw])


@dataclass(frozen=True)
class Prd:
    """`data` is the file's exact bytes. The `with_` methods return a new Prd and write nothing."""

    path: Path
    data: bytes = field(repr=False)
    project: str
    description: str
    branch_name: str | None
    source: str | None
    """The document that it was made from."""
    stories: list[Story] = field(repr=False)
    _layout: _Layout = field(repr=False, compare=False)

    @cached_property
    def document(self) -> Any:
        """The plain parsed JSON, unknown keys and all."""
        return json.loads(self._layout.source.plain, strict=False)

    def story(self, id: str) -> Story:
        return self.stories[self._index(id)]

    def next_id(self) -> str:
        """An unused id in the style of the last one that holds a number."""
        matches = [_NUMBERED_ID.match(story.id) for story in self.stories if not story.is_fix]
        numbered = [match for match in matches if match]
        if not numbered:
            return reading.id_by_position(len(self.stories) + 1)
        prefix, digits = numbered[-1].groups()
        highest = max(int(match["digits"]) for match in numbered if match["prefix"] == prefix)
        return prefix + str(highest + 1).zfill(len(digits))

    def with_flag(self, id: str, passes: bool) -> "Prd":
        """Pass or reopen a story. It runs for each landing, so it does not read the file again."""
        index = self._index(id)
        story = self.stories[index]
        if story.passes == passes and not story.skipped:
            return self
        if story.skipped and passes:
            raise RalphError(f"{id} is skipped, so it cannot pass. Reopen it with `ralph prd reset`.")
        layout = self._layout.with_members(index, self._flag_members(self._layout.raws[index], passes))
        stories = self.stories.copy()
        stories[index] = story.model_copy(update={"passes": passes, "skipped": False})
        data = layout.source.text.encode(layout.source.encoding)
        return replace(self, data=data, stories=stories, _layout=layout)

    def with_story(self, raw: Raw) -> "Prd":
        """Append a story that is given in the upstream spelling."""
        raw = {"id": None, **raw}  # a copy, with the id first
        if raw["id"] in (None, ""):
            raw["id"] = self.next_id()
        if raw.get("priority") is None:
            raw.pop("priority", None)
            raw |= self._last_priority()
        raw.setdefault("passes", False)
        members = self._respelled(raw, {})
        return self._reread(self._layout.with_item(members), len(self.stories))

    def with_fields(self, id: str, raw: Raw) -> "Prd":
        """Replace or add fields of one story, given in the upstream spelling."""
        index = self._index(id)
        old = self._layout.raws[index]
        members = self._respelled(raw, old)
        changed = {key: value for key, value in members.items() if key not in old or old[key] != value}
        if not changed:
            return self
        return self._reread(self._layout.with_members(index, changed), index)

    def _index(self, id: str) -> int:
        if id not in self._layout.indexes:
            hint = did_you_mean(id, self._layout.indexes) or " `ralph status` lists the stories."
            raise RalphError(f'There is no story "{id}" in {self.path.name}.{hint}')
        return self._layout.indexes[id]

    def _reread(self, layout: _Layout, index: int) -> "Prd":
        """Only the story that changed is read again, unless it may be at odds with the rest of the file."""
        data = layout.source.text.encode(layout.source.encoding)
        raw, _ = layout.source.object_at(layout.starts[index])
        fits = len(data) <= MAX_BYTES and index < reading.MAX_STORIES and depth_of(raw) < MAX_DEPTH // 2
        story = reading.read_story(raw, layout.indexes) if fits else None
        if story is None or not self._has_its_place(story, index):
            return parse_prd(data, self.path)
        stories = [*self.stories[:index], story, *self.stories[index + 1 :]]
        raws = [*layout.raws[:index], raw, *layout.raws[index + 1 :]]
        layout = replace(layout, raws=raws, indexes=layout.indexes | {story.id: index})
        return replace(self, data=data, stories=stories, _layout=layout)

    def _has_its_place(self, story: Story, index: int) -> bool:
        """Whether a new story has a new id, or an old one has kept its id and closes no circle."""
        if index == len(self.stories):
            return bool(story.id) and story.id not in self._layout.indexes
        if story.id != self.stories[index].id:
            return False
        waiting = list(set(story.depends_on or ()).difference(self.stories[index].depends_on or ()))
        needed = set(waiting)
        while waiting:
            for id in self.story(waiting.pop()).depends_on or ():
                if id not in needed:
                    needed.add(id)
                    waiting.append(id)
        return story.id not in needed

    def _flag_members(self, raw: Raw, passes: bool) -> Raw:
        """The members to set for a story to pass, or to be open."""
        used = self._layout.flags
        usual_key = next(iter(used), "passes")
        flag, *others = aliases.flag_keys(raw) or [usual_key]
        wanted = "done" if passes else "open"
        changing = []
        if flag not in raw or state_of(raw[flag]) != wanted:
            changing.append(flag)
        if not passes:  # whatever still said "done" or "skipped" would contradict the flag
            skip_keys = aliases.story_keys(tuple(raw)).get("skipped", [])
            changing += [key for key in others if state_of(raw[key]) in ("done", "skipped")]
            changing += [key for key in skip_keys if state_of(raw[key]) == "done"]
        return {key: aliases.flag_value(passes, raw.get(key), used.get(key, Counter())) for key in changing}

    def _last_priority(self) -> Raw:
        """A number after all others. In a file that does not number them all, having none comes last."""
        key = self._key_for("priority", {})
        priorities: list[Any] = [raw.get(key) for raw in self._layout.raws]
        if all(isinstance(priority, (int, float)) for priority in priorities):
            return {"priority": int(max(priorities)) + 1}
        return {}

    def _respelled(self, raw: Raw, old: Raw) -> Raw:
        """Upstream fields as the story `old`, or else the rest of the file, spells them."""
        members: Raw = {}
        for name, value in raw.items():
            if name == "passes" and isinstance(value, bool):
                members |= self._flag_members(old, value)
            elif name == "id":
                members[self._key_for(name, old)] = self._spelled_id(value)
            elif name in ("dependsOn", "supersedes") and isinstance(value, list):
                members[self._key_for(name, old)] = [self._spelled_id(id) for id in value]
            else:
                members[self._key_for(name, old)] = value
        return members

    def _key_for(self, name: str, old: Raw) -> str:
        """How the story `old` spells a field, or else the last story that has it."""
        for raw in (old, *reversed(self._layout.raws)):
            if keys := aliases.story_keys(tuple(raw)).get(name):
                return keys[0]
        return name

    def _spelled_id(self, id: Key) -> Key:
        """The id as a number, if the file's last id is one."""
        last_id = self._layout.raws[-1].get(self._key_for("id", {}))
        if isinstance(last_id, int) and _WHOLE_NUMBER.fullmatch(str(id)):
            return int(id)
        return id


def _flags_used(raws: list[Raw]) -> dict[str, Counter[Any]]:
    used: defaultdict[str, Counter[Any]] = defaultdict(Counter)
    for raw in raws:
        for key in aliases.flag_keys(raw):
            if isinstance(raw[key], (str, int)):
                used[key][raw[key]] += 1
    commonest_first = sorted(used, key=lambda key: used[key].total(), reverse=True)
    return {key: used[key] for key in commonest_first}
