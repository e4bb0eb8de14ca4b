"""What an agent is asked, what it answers, and how its reply is found in its final message."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ralph.model.verdict import Usage

Trouble = Literal["timeout", "idle", "overflow", "crash"]
# A fence that ends its line, or one that starts a line with the object right after it.
# Neither can lie inside a JSON string, where newlines are escaped.
_OPENING = re.compile(r"```[ \t]*json[ \t]*$|^[ \t]*```+json[ \t]*(?=\{)", re.I | re.M)


@dataclass(frozen=True)
class Request:
    """With `keep_session`, the response names a `session` that a later request can take up."""

    role: str
    prompt: str
    log: Path | None = None
    story: str | None = None
    attempt: int = 1
    keep_session: bool = False
    session: str | None = None

    @property
    def read_only(self) -> bool:
        return self.role != "implement"


@dataclass(frozen=True)
class Response:
    """`text` is the final message. `message` is one sentence on the `trouble`, if there was any."""

    text: str = ""
    reply: dict[str, Any] | None = None
    usage: Usage = field(default_factory=Usage)
    denied: list[str] = field(default_factory=list)
    session: str | None = None
    trouble: Trouble | None = None
    message: str = ""
    changed_files: bool = False
    """It was to read only, but changed files, which have been put back."""


def as_prose(prompt: str) -> str:
    """A CLI takes a prompt that begins with "/" for one of its own commands, and "-" for a flag."""
    return f"Your task:\n\n{prompt}" if prompt.lstrip("\ufeff \t\r\n").startswith(("/", "-")) else prompt


def without_echo(text: str, prompt: str) -> str:
    """The message less any copy of the prompt that stands on lines of its own."""
    text, prompt = (part.replace("\r\n", "\n").strip() for part in (text, prompt))
    if "\n" in prompt:
        return text.replace(prompt, "").strip()
    return "\n".join(line for line in text.split("\n") if not prompt or line.strip() != prompt).strip()


def find_reply(text: str, prompt: str) -> dict[str, Any] | None:
    """The last fenced json block. If it is broken, an earlier one does not stand in: that may be a draft."""
    starts = [opening.end() for opening in _OPENING.finditer(text)]
    reply = _block(text[starts[-1] :]) if starts else None
    examples = (_block(prompt[opening.end() :]) for opening in _OPENING.finditer(prompt))
    return None if reply is None or reply in examples else reply


def _block(text: str) -> dict[str, Any] | None:
    text = text.lstrip()
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text)
        # The round trip refuses NaN and infinities, and replaces what UTF-8 cannot hold.
        value = json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and text[end:].lstrip().startswith("```") else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key has two values")
    return found
