"""A PRD file: its stories, and changes to it that leave every other byte as it was."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ralph.model.errors import PrdError, RalphError, did_you_mean
from ralph.model.story import Story
from ralph.project.jsonc import Fault, Key, Source, UnknownShape
from ralph.project.prd import aliases, reading
from ralph.project.prd.aliases import Raw, state_of

MAX_BYTES = 10 * 1024 * 1024


def load_prd(path: str | Path = "prd.json") -> "Prd":
    """Read a PRD in any spelling that ralph knows. A RalphError names the line at fault and the fix."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        hint = 'Plan one with `ralph prd init "IDEA"`, or name yours with --prd.'
        raise RalphError(f"There is no PRD at {path}. {hint}") from None
    except OSError as error:
        raise RalphError(f"Cannot read {path}: {error.strerror}. Name a readable file with --prd.") from None
    return parse_prd(data, path)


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
    except Fault as fault:
        position = source.find(fault.where).lead
        raise source.error(position, str(fault), convertible=isinstance(fault, UnknownShape)) from None
    opening = source.find(where).start
    starts = [span.start for span in source.children(opening)]
    indexes = {story.id: index for index, story in enumerate(stories)}
    layout = _Layout(source, opening, starts, raws, indexes, _flags_used(raws))
    origin = document.get("source") if isinstance(document, dict) else None
    origin = origin if isinstance(origin, str) and origin else None
    return Prd(path, data, project, description, branch_name, origin, stories, layout)


@dataclass(frozen=True)
class _Layout:
    source: Source
    opening: int
    """Where the list of stories opens in the text, as `starts` has it for each story."""
    starts: list[int]
    raws: list[Raw]
    indexes: dict[str, int]
    flags: dict[str, Counter[Any]]
    """The keys that the file uses for flags, the commonest first, each with its values."""

    def with_members(self, index: int, members: Raw) -> "_Layout":
        source = self.source
        for key, value in members.items():
            source = source.with_member(self.starts[index], key, value)
        growth = len(source.text) - len(self.source.text)
        starts = self.starts[: index + 1] + [start + growth for start in self.starts[index + 1 :]]
        raws = self.raws.copy()
        raws[index] = raws[index] | members
        return replace(self, source=source, starts=starts, raws=raws)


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
        numbered = [m for story in self.stories if (m := re.match(r"(\D*)(\d+)", story.id))]
        if not numbered:
            return reading.id_by_position(len(self.stories) + 1)
        prefix, digits = numbered[-1].groups()
        highest = max(int(match[2]) for match in numbered if match[1] == prefix)
        return f"{prefix}{highest + 1:0{len(digits)}}"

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
        raw = {"id": None, **raw}
        if raw["id"] in (None, ""):
            raw["id"] = self.next_id()
        if raw.get("priority") is None:
            raw.pop("priority", None)
            raw |= self._last_priority()
        raw.setdefault("passes", False)
        members = self._respelled(raw, {})
        return self._reread(self._layout.source.with_item(self._layout.opening, members))

    def with_fields(self, id: str, raw: Raw) -> "Prd":
        """Replace or add fields of one story, given in the upstream spelling."""
        index = self._index(id)
        old = self._layout.raws[index]
        members = self._respelled(raw, old)
        changed = {key: value for key, value in members.items() if key not in old or old[key] != value}
        return self._reread(self._layout.with_members(index, changed).source) if changed else self

    def _index(self, id: str) -> int:
        if id not in self._layout.indexes:
            hint = did_you_mean(id, self._layout.indexes) or " `ralph status` lists the stories."
            raise RalphError(f'There is no story "{id}" in {self.path.name}.{hint}')
        return self._layout.indexes[id]

    def _reread(self, source: Source) -> "Prd":
        return parse_prd(source.text.encode(source.encoding), self.path)

    def _flag_members(self, raw: Raw, passes: bool) -> Raw:
        """The members to set for a story to pass, or to be open."""
        keys, flags = aliases.story_keys(tuple(raw)), self._layout.flags
        flag, *others = aliases.flag_keys(raw) or [next(iter(flags), "passes")]
        changing = [] if flag in raw and state_of(raw[flag]) == ("done" if passes else "open") else [flag]
        if not passes:  # whatever still said "done" or "skipped" would contradict the flag
            changing += [key for key in others if state_of(raw[key]) in ("done", "skipped")]
            changing += [key for key in keys.get("skipped", []) if state_of(raw[key]) == "done"]
        return {key: aliases.flag_value(passes, raw.get(key), flags.get(key, Counter())) for key in changing}

    def _last_priority(self) -> Raw:
        """A number after all others. In a file that does not number them all, having none comes last."""
        key = self._key_for("priority", {})
        numbers = [number for raw in self._layout.raws if isinstance(number := raw.get(key), (int, float))]
        return {"priority": int(max(numbers)) + 1} if len(numbers) == len(self.stories) else {}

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
        spellings = (aliases.story_keys(tuple(raw)).get(name) for raw in (old, *self._layout.raws[::-1]))
        return next(filter(None, spellings), [name])[0]

    def _spelled_id(self, id: Key) -> Key:
        numeric = isinstance(self._layout.raws[-1].get(self._key_for("id", {})), int)
        return int(id) if numeric and re.fullmatch(r"[1-9][0-9]{0,14}", str(id)) else id


def _flags_used(raws: list[Raw]) -> dict[str, Counter[Any]]:
    used: dict[str, Counter[Any]] = {}
    pairs = (
        (key, raw[key]) for raw in raws for key in aliases.flag_keys(raw) if isinstance(raw[key], (str, int))
    )
    for (key, value), times in Counter(pairs).items():
        used.setdefault(key, Counter())[value] = times
    return dict(sorted(used.items(), key=lambda item: -item[1].total()))
