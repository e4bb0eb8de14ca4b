"""Story ids as people write them: "US-001", "AUTH-12", "Story 1.2" or "Task #3"."""

import re

from ralph.project.prd.aliases import fold
from ralph.project.prd.reading import id_by_position

_ID = r"""
    (?P<prefix> (?i: user[ ]story | story | task | us ) | [A-Z]{1,10} (?:-[A-Z]{1,10})* )
    [-_ ]? \#?
    (?P<number> \d{1,9} (?:\.\d+)* [a-z]? ) \b
"""
ID_IN_TEXT = re.compile(rf"\b{_ID}", re.VERBOSE)
# "US-001: Log in" or "🔑 3.1 Story: [AUTH-12] Log in"
_TITLE_WITH_ID = re.compile(
    rf"""
    [^\w\[(]*                               # an emoji
    (?: [\d.]+ \s+ )?                       # a section's number
    (?i: (?:user[ ])? story :? [ ] (?=\D) )?
    [\[(`]? {_ID} [\])`]?
    (?P<separator> \s* [:：.|—–-]+ | $ )?
    \s* (?P<title>.*)
    """,
    re.VERBOSE,
)
_STARTS_WITH_US = re.compile(r"\W*US")
_LIST_NUMBER = re.compile(r"^\d+[.)]\s+")
_STORY_WORDS = ("userstory", "story", "task")


def has_story_id(title: str) -> bool:
    """Whether the title has an id that can only be a story's: "US-1" or "Task 2", but not "FR-1"."""
    found = _TITLE_WITH_ID.fullmatch(title)
    if not found:
        return False
    first_word = fold(found["prefix"].partition("-")[0])
    return first_word in ("us", *_STORY_WORDS)


def split_id(title: str, *, needs_separator: bool) -> tuple[str, str]:
    """The id, which may be empty, and the rest of the title.

    With `needs_separator`, a colon or the like must follow the id, so that "S3 uploads" has none.
    """
    found = _TITLE_WITH_ID.fullmatch(title)
    if found and (not needs_separator or found["separator"] or _STARTS_WITH_US.match(title)):
        return _id_of(found), found["title"]
    return "", _LIST_NUMBER.sub("", title)


def _id_of(found: re.Match[str]) -> str:
    """An id that is spelled out, such as "Story 2", becomes "US-002". Any other stays as it is written."""
    prefix, number = found["prefix"], found["number"]
    if fold(prefix) not in _STORY_WORDS or prefix.isupper():
        return found.string[found.start("prefix") : found.end("number")].replace(" ", "-")
    if number.isdigit():
        return id_by_position(int(number))
    return f"US-{number}"
