"""The many names and words that PRDs use for the same few things."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, TypeGuard

PassState = Literal["open", "done", "skipped"]
Raw = dict[str, Any]
"""A story as the file has it. Its "flag" is the member that says whether it passes."""

# Names are compared in folded form: "dependsOn", "depends_on" and "Depends On" are all "dependson".
# Within a field, an earlier name counts before a later one.
STORY_LISTS = ("userstories", "stories", "tasks", "features", "units", "items")
PRD_FIELDS = {
    "project": ("project", "projectname", "name", "title"),
    "description": ("description",),
    "branchName": ("branchname", "branch"),
    "userStories": STORY_LISTS,
}
STORY_FIELDS = {
    "id": ("id", "storyid", "taskid"),
    "title": ("title", "name", "task", "summary"),
    "description": ("description", "details", "story", "userstory"),
    "acceptanceCriteria": (
        *("acceptancecriteria", "acceptance", "criteria", "successcriteria", "definitionofdone"),
        *("steps", "subtasks", "tests", "tasks"),
    ),
    "priority": ("priority",),
    "passes": (
        *("passes", "passed", "passing", "pass", "complete", "completed", "done", "finished"),
        *("iscomplete", "iscompleted", "isdone", "status", "state", "implemented", "tested", "verified"),
    ),
    "skipped": ("skip", "skipped", "cancelled", "canceled"),
    "notes": ("notes", "note"),
    "dependsOn": ("dependson", "dependencies", "dependency", "depends", "deps", "blockedby"),
    "checks": ("checks",),
    "mayEdit": ("mayedit",),
    "supersedes": ("supersedes",),
    "browser": ("browser", "browsersteps"),
    "madeBy": ("madeby",),
    "remarkIds": ("remarkids",),
}
# These often mean something else, so they count only in a story that has no better name for the field.
LAST_RESORTS = {"steps", "subtasks", "tests", "tasks", "state", "implemented", "tested", "verified"}
# Without one of these a run would quietly do something else, so a slip in its name is refused.
_VITAL = (
    "acceptanceCriteria",
    "priority",
    "passes",
    "dependsOn",
    "checks",
    "mayEdit",
    "supersedes",
    "browser",
)

PRIORITIES = {
    **dict.fromkeys(("critical", "urgent", "blocker", "highest"), 0),
    **dict.fromkeys(("high", "must", "musthave"), 1),
    **dict.fromkeys(("medium", "med", "normal", "should", "shouldhave"), 2),
    **dict.fromkeys(("low", "could", "couldhave", "nicetohave"), 3),
    "lowest": 4,
}

_OPPOSITES = {"false": "true", "no": "yes", "n": "y", "0": "1"}
_NOT_BEGUN = ("todo", "open", "pending", "notstarted", "new", "backlog", "planned", "ready", "incomplete")
_BEGUN = ("inprogress", "doing", "wip", "active", "started", "review", "inreview", "blocked", "partial")
_FAILED = ("fail", "failed", "failing", "notdone", "")
_DONE = (
    *("done", "complete", "completed", "pass", "passed", "passes", "passing", "finished", "closed"),
    *("resolved", "implemented", "verified", "merged", "shipped"),
)
_SKIPPED = (
    "cancelled",
    "canceled",
    "skip",
    "skipped",
    "wontfix",
    "wontdo",
    "dropped",
    "deferred",
    "obsolete",
)
_STATES: dict[str, PassState] = {
    **dict.fromkeys((*_OPPOSITES, *_NOT_BEGUN, *_BEGUN, *_FAILED), "open"),
    **dict.fromkeys((*_OPPOSITES.values(), *_DONE), "done"),
    **dict.fromkeys(_SKIPPED, "skipped"),
}
_SEPARATOR = re.compile(r"(?<=\w)[_'’-]|\s")  # a hyphen at the start stays, so that -1 is not 1


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """In lower case, without white space, and without the marks that join its words."""
    return _SEPARATOR.sub("", name.casefold())


def keys_by_field(keys: tuple[str, ...], fields: dict[str, tuple[str, ...]]) -> dict[str, list[str]]:
    """For each field that these keys spell, those that do, the best first."""
    spelled: dict[str, list[str]] = {}
    for key in keys:
        spelled.setdefault(fold(key), []).append(key)
    found: dict[str, list[str]] = {}
    for field, names in fields.items():
        for name in names:
            if name in spelled:
                found.setdefault(field, []).extend(spelled[name])
    return found


@lru_cache(maxsize=256)
def story_keys(keys: tuple[str, ...]) -> dict[str, list[str]]:
    """`keys_by_field` for a story. Cached, as most stories of a file have the same keys."""
    return keys_by_field(keys, STORY_FIELDS)


def in_written_order(story: Raw) -> Raw:
    """A story's fields, under ralph's own names, in the order in which a PRD has them."""
    return {field: story[field] for field in STORY_FIELDS if field in story}


def preferred(keys: list[str]) -> list[str]:
    """The keys without the last resorts, unless there are no others."""
    better = [key for key in keys if fold(key) not in LAST_RESORTS]
    return better or keys


def flag_keys(raw: Raw) -> list[str]:
    """The story's flags; the first one decides. Beside a `status`, a `completed` may well be a date."""
    keys = preferred(story_keys(tuple(raw)).get("passes", []))
    with_value = [key for key in keys if raw[key] is not None]
    understood = [key for key in with_value if state_of(raw[key]) or fold(key) == "passes"]
    return understood or with_value or keys


@lru_cache(maxsize=256)
def slip_among(keys: tuple[str, ...]) -> tuple[str, str] | None:
    """An unknown key that is one typing slip away from a vital field that is missing, and that field."""
    present = story_keys(keys)
    known = set(chain.from_iterable(present.values()))
    for key in keys:
        if key in known or len(key) >= 30:
            continue
        field = _field_near(fold(key))
        if field and field not in present:
            return key, field
    return None


def _field_near(name: str) -> str | None:
    fields = _fields_by_shortened_name()
    return next((fields[form] for form in _shortened(name) if form in fields), None)


@lru_cache(maxsize=1)
def _fields_by_shortened_name() -> dict[str, str]:
    fields = {}
    for field in _VITAL:
        for name in STORY_FIELDS[field]:
            if len(name) > 5 and name not in LAST_RESORTS:  # a short name is near to too many words
                fields.update(dict.fromkeys(_shortened(name), field))
    return fields


def _shortened(name: str) -> list[str]:
    """The name, and the name less each of its letters.

    Two names that share one of these differ by a letter that is missing, extra, wrong or out of place.
    """
    return [name, *(name[:cut] + name[cut + 1 :] for cut in range(len(name)))]


def state_of(flag: object) -> PassState | None:
    """What a flag says, or None if it is no word that we know."""
    return "open" if flag is None else _STATES.get(fold(str(flag)))


def flag_value(passes: bool, old: object, used: Counter[Any]) -> object:
    """How to write a flag that was `old`, in a file whose flags under the same key have the values `used`."""
    if isinstance(old, int):  # true and false, or 1 and 0
        return type(old)(passes)
    commonest_first = [value for value, _ in used.most_common()]
    for example in (old, *commonest_first):
        if isinstance(example, int) and not _is_status_word(old):
            return type(example)(passes)
        if isinstance(example, str) and (word := _word_like(example, passes)):
            return word
    for example in (old, *used):
        if _is_status_word(example):
            return _cased("done" if passes else "todo", like=example)
    return passes


def _is_status_word(value: object) -> TypeGuard[str]:
    """A word such as "cancelled" does not count: it is also found in files whose flags are true or false."""
    return isinstance(value, str) and state_of(value) != "skipped"


def _word_like(example: str, passes: bool) -> str | None:
    """The word for `passes` that goes with the example, if the example tells: "Yes" goes with "No"."""
    folded = fold(example)
    for no, yes in _OPPOSITES.items():
        if folded in (no, yes):
            return _cased(yes if passes else no, like=example)
    fitting = _DONE if passes else _NOT_BEGUN
    return example if folded in fitting else None


def _cased(word: str, like: str) -> str:
    if like.isupper():
        return word.upper()
    if like[:1].isupper():
        return word.title()
    return word
