"""Tells a line that begins a story from one that only mentions a story's id."""

import re

from ralph.commands.plan.markdown.ids import ID_IN_TEXT, has_story_id, split_id
from ralph.commands.plan.markdown.outline import Block, unbolded

_DRAWING = r"[\u2190-\u21ff\u2500-\u259f\u27f5-\u27ff▶►]|[-=]>|<-|--\+|\+--"
# What stands straight after the id, but for a name in brackets: "US-1 (Log in) --> US-2"
_DIAGRAM = re.compile(rf"\s*(?:[(\[][^)\]]*[)\]]+\s*)?[-=]*(?:{_DRAWING})")
_TABLE_OR_DIAGRAM_BEFORE = re.compile(rf"[|>]|{_DRAWING}")
_SEPARATOR = re.compile(r"[\])`]?\s*[:：.|—–-]")
# "depends on US-1", "and US-2 can run together" or ", US-2"
_REST_OF_A_SENTENCE = re.compile(r"[\])`]?\s*[a-z,;&+/'’(]|.*[.。]$")


def is_mention(block: Block, before: Block | None = None) -> bool:
    """Whether a line that begins with an id is a row of a table, a part of a diagram, or a sentence."""
    line = unbolded(block.first_line)
    id = ID_IN_TEXT.search(line)
    if id is None:
        return False
    lead, rest = line[: id.start()], line[id.end() :]
    if _TABLE_OR_DIAGRAM_BEFORE.search(lead) or _DIAGRAM.match(rest) or rest.count("|") > 1:
        return True
    if block.first_line.strip() == f"**{line}**" and not line.endswith("."):
        return False
    is_wrapped = before is not None and before.kind == "prose" and before.text[-1:].islower()
    if _SEPARATOR.match(rest):
        return is_wrapped and rest.startswith(".")
    return bool(_REST_OF_A_SENTENCE.match(rest))


def story_id(title: str) -> str:
    """The same for "US-001" and "US1". Empty unless the title begins with a story's id."""
    id = split_id(title, needs_separator=False)[0] if has_story_id(title) else ""
    return re.sub(r"[-_ ]|(?<![\d.])0+(?=\d)", "", id.casefold())
