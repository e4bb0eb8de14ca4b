"""The many names and words that PRDs use for the same few things."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any, Literal

State = Literal["open", "done", "skipped"]
Raw = dict[str, Any]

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
_DONE = ("done", "complete", "completed", "pass", "passed", "passes", "passing", "finished", "closed")
_ALSO_DONE = ("resolved", "implemented", "verified", "merged", "shipped")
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
_STATES: dict[str, State] = {
    **dict.fromkeys((*_OPPOSITES, *_NOT_BEGUN, *_BEGUN, *_FAILED), "open"),
    **dict.fromkeys((*_OPPOSITES.values(), *_DONE, *_ALSO_DONE), "done"),
    **dict.fromkeys(_SKIPPED, "skipped"),
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    return re.sub(r"(?<=\w)[_'’-]|\s", "", name.casefold())


def keys_by_field(keys: tuple[str, ...], fields: dict[str, tuple[str, ...]]) -> dict[str, list[str]]:
    """For each field that these keys spell, those that do, the best first."""
    spelled: dict[str, list[str]] = {}
    for key in keys:
        spelled.setdefault(fold(key), []).append(key)
    found = {
        field: [key for name in names for key in spelled.get(name, [])] for field, names in fields.items()
    }
    return {field: keys for field, keys in found.items() if keys}


@lru_cache(maxsize=256)
def story_keys(keys: tuple[str, ...]) -> dict[str, list[str]]:
    """Cached, as most stories of a file have the same keys."""
    return keys_by_field(keys, STORY_FIELDS)


def preferred(keys: list[str]) -> list[str]:
    return [key for key in keys if fold(key) not in LAST_RESORTS] or keys


def flag_keys(raw: Raw) -> list[str]:
    """The story's flags; the first one decides. Beside a `status`, a `completed` may well be a date."""
    keys = preferred(story_keys(tuple(raw)).get("passes", []))
    known = [key for key in keys if raw[key] is not None and (state_of(raw[key]) or fold(key) == "passes")]
    return known or [key for key in keys if raw[key] is not None] or keys


@lru_cache(maxsize=256)
def slip_among(keys: tuple[str, ...]) -> tuple[str, str] | None:
    """An unknown key that is one typing slip away from a vital field that is missing, and that field."""
    found = story_keys(keys)
    known = {key for spellings in found.values() for key in spellings}
    slips = ((key, _near_field(fold(key))) for key in keys if key not in known and len(key) < 30)
    return next(((key, field) for key, field in slips if field and field not in found), None)


def _near_field(name: str) -> str | None:
    return next((_near_names()[form] for form in _shortened(name) if form in _near_names()), None)


@lru_cache(maxsize=1)
def _near_names() -> dict[str, str]:
    names = [(name, field) for field in _VITAL for name in STORY_FIELDS[field] if name not in LAST_RESORTS]
    return {form: field for name, field in names if len(name) > 5 for form in _shortened(name)}


def _shortened(name: str) -> list[str]:
    """Two names that share one of these differ by a letter that is missing, extra, wrong or out of place."""
    return [name, *(name[:cut] + name[cut + 1 :] for cut in range(len(name)))]


def state_of(flag: object) -> State | None:
    """What a flag says, or None if it is no word that we know."""
    return "open" if flag is None else _STATES.get(fold(str(flag)))


def flag_value(passes: bool, old: object, used: Counter[Any]) -> object:
    """How to write a flag that was `old`, in a file whose flags under the same key have the values `used`."""
    if isinstance(old, int):
        return type(old)(passes)
    for model in (old, *(value for value, _ in used.most_common())):
        if isinstance(model, int) and not (isinstance(old, str) and state_of(old) != "skipped"):
            return type(model)(passes)
        if isinstance(model, str):
            for pair in _OPPOSITES.items():
                if fold(model) in pair:
                    return _cased(pair[passes], like=model)
            if fold(model) in ((*_DONE, *_ALSO_DONE) if passes else _NOT_BEGUN):
                return model
    words = [value for value in (old, *used) if isinstance(value, str) and state_of(value) != "skipped"]
    return _cased("done" if passes else "todo", like=words[0]) if words else passes


def _cased(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.title() if like[:1].isupper() else word
