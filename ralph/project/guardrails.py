"""guardrails.md: one line for each lesson that helped a failing story to pass."""

import re

from ralph.model.text import clip, decode, size

_HEADING = (
    "# Guardrails\n\nLessons from failures that were overcome. Agents see the newest. Edit them freely.\n\n"
    "<!-- prettier-ignore -->\n"  # or it would take the `*` and `_` of code in a lesson for markup
)
_LIST_ITEM = re.compile(r"^[-*] +(.*\S)", re.MULTILINE)
_BULLET = "\n- "  # what a prompt puts between two of them


def newest(data: bytes | None, max_bytes: int) -> list[str]:
    """The last guardrails of the file that fit into `max_bytes`."""
    return last_within(_lines(data), max_bytes)


def added(data: bytes | None, guardrail: str) -> bytes | None:
    """The file with the guardrail at its end; None if it is there already."""
    if _gist(guardrail) in map(_gist, _lines(data)):
        return None
    text = _HEADING
    if data:
        text = decode(data, "replace").rstrip("\n") + "\n"
    return f"{text}- {guardrail}\n".encode(errors="replace")


def last_within(lines: list[str], max_bytes: int) -> list[str]:
    kept: list[str] = []
    for line in reversed(lines):
        clipped = clip(line, max_bytes - len(_BULLET))
        if size(_BULLET.join([clipped, *kept])) > max_bytes:
            break
        kept.insert(0, clipped)
    return kept


def _lines(data: bytes | None) -> list[str]:
    return _LIST_ITEM.findall(decode(data or b"", "replace"))


def _gist(text: str) -> list[str]:
    """The same for guardrails that differ only in case, spacing or punctuation."""
    return re.findall(r"\w+", text.casefold())
