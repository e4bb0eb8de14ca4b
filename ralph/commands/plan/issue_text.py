"""Reads a GitHub issue's text and labels. Anyone may write an issue, so none of it becomes a command."""

import re
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt

from ralph.commands.plan.markdown.story import criteria_in
from ralph.model.text import plain
from ralph.project.prd.aliases import PRIORITIES, fold

# "#12", "owner/repo#12" or "https://github.com/owner/repo/issues/12"
_LINK_PATTERN = r"""
    (?: (?:https?://[^/\s]+/)? (?P<repository> [\w.-]+/[\w.-]+ ) )?
    (?: \# | /issues/ | /pull/ ) (?P<number> \d{1,9} ) \b
"""
_LINK = re.compile(_LINK_PATTERN, re.VERBOSE)
# "Depends on #3 and #4", or "**Blocked by:**" above a list. "No longer depends on #3" is denied.
_DEPENDENCIES = re.compile(
    rf"""
    (?P<denied> (?: \b(?:no[ ]longer|not|never|nothing) | n['’]t ) [ *_]+ | ~~ )?
    \b (?: depends[ ]on | blocked[ ]by ) [\s:*_]*
    (?P<links>
        (?:
            (?: and\b | [-*,&<>\s] | \[[ x]\] )*    # what may stand between two links
            {_LINK_PATTERN}
        )+
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CODE_SPAN_OR_COMMENT = re.compile(r"(?P<code>`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.DOTALL)
_ALL_BUT_THE_PRIORITY = re.compile(r"prio(rity)?|[\W_]", re.IGNORECASE)
_PRIORITY_NUMBER = re.compile(r"(?P<p>p?)(?P<digit>\d)(?!\d)")


class IssueLink(NamedTuple):
    repository: str
    """Such as "owner/repo". It is empty if the link has only a number."""
    number: str

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


def visible_text(body: str) -> str:
    """The body without its HTML comments, which whoever vetted the issue has not seen.

    GitHub does show a comment that stands in code, so those stay.
    """
    body = plain(body)
    code_lines: set[int] = set()
    for token in MarkdownIt().parse(body):
        if token.type in ("fence", "code_block") and token.map:
            code_lines.update(range(*token.map))
    lines = body.split("\n")
    parts = []
    for is_code, indexes in groupby(range(len(lines)), key=lambda index: index in code_lines):
        text = "\n".join(lines[index] for index in indexes)
        parts.append(text if is_code else _CODE_SPAN_OR_COMMENT.sub(r"\g<code>", text))
    return "\n".join(parts).strip()


def criteria(body: str) -> list[str]:
    """The issue's acceptance criteria. An item that only links to another issue is none."""
    return [text for text in criteria_in(body) if not _LINK.fullmatch(text)]


def links_in(text: str) -> list[IssueLink]:
    return [IssueLink(found["repository"] or "", found["number"]) for found in _LINK.finditer(text)]


def dependencies(body: str) -> list[IssueLink]:
    links = []
    for found in _DEPENDENCIES.finditer(body):
        if not found["denied"]:
            links += links_in(found["links"])
    return links


def priority(labels: list[str]) -> int | None:
    """The most urgent priority that the labels give."""
    priorities = [_priority_of(label) for label in labels]
    return min((number for number in priorities if number is not None), default=None)


def _priority_of(label: str) -> int | None:
    """Reads "P1", "priority: high", "prio/2", "high-priority" and the like, but not a bare "2"."""
    word = fold(_ALL_BUT_THE_PRIORITY.sub("", label))
    number = _PRIORITY_NUMBER.match(word)
    if number and (number["p"] or "prio" in label.lower()):
        return int(number["digit"])
    return PRIORITIES.get(word)
