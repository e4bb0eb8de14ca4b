"""guardrails.md: one line for each lesson that helped a failing story to pass."""

import re

from ralph.model.text import clip, decode, size

_HEADING = (
    "# Guardrails\n\nLessons from failures that were overcome. Agents see the newest. Edit them freely.\n\n"
)


def newest(data: bytes | None, max_bytes: int) -> list[str]:
    return last_within(_lines(data), max_bytes)


def added(data: bytes | None, guardrail: str) -> bytes | None:
    """The file with the guardrail at its end; None if it is there already."""
    if _gist(guardrail) in map(_gist, _lines(data)):
        return None
    text = decode(data, "replace").rstrip("\n") + "\n" if data else _HEADING
    return f"{text}- {guardrail}\n".encode(errors="replace")


def last_within(lines: list[str], max_bytes: int) -> list[str]:
    kept: list[str] = []
    for line in (clip(line, max_bytes - 3) for line in reversed(lines)):
        if size("\n- ".join([*kept, line])) > max_bytes:
            break
        kept.insert(0, line)
    return kept


def _lines(data: bytes | None) -> list[str]:
    return re.findall(r"(?m)^[-*] +(.*\S)", decode(data or b"", "replace"))


def _gist(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
