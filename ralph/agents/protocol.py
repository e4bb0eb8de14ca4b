"""What an agent is asked, what it answers, and how its reply is found in its final message."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ralph.model.verdict import Usage

Trouble = Literal["timeout", "idle", "overflow", "crash", "unavailable"]
# The opening of a fenced json block. Neither form can lie inside a JSON string, where newlines are escaped.
_OPENING = re.compile(
    r"""
      ``` [ \t]* json [ \t]* $                # at the end of a line
    | ^ [ \t]* ```+ json [ \t]* (?=\{)        # at the start of one, with the object right after it
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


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
    may_add_tests: bool = False
    """Lets an agent that judges run commands and write files. It never gets `bypass`."""
    optional: bool = False
    """The run can do without an answer, so the lack of one neither ends it nor holds it up for long."""
    readable: Path | None = None
    """A folder outside the workspace that an implementer must be let into."""

    @property
    def implements(self) -> bool:
        return self.role == "implement"

    @property
    def read_only(self) -> bool:
        return not self.implements and not self.may_add_tests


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
    ignored_files: tuple[str, ...] = ()
    """Those that an agent which may add tests has made, and that git ignores. They have been taken out."""
    changed_files: bool = False
    """It was to read only, but changed files, which have been put back."""


def as_prose(prompt: str) -> str:
    """A CLI takes a prompt that begins with "/" for one of its own commands, and "-" for a flag."""
    if prompt.lstrip("\ufeff \t\r\n").startswith(("/", "-")):
        return f"Your task:\n\n{prompt}"
    return prompt


def without_echo(text: str, prompt: str) -> str:
    """The message less any copy of the prompt that stands on lines of its own."""
    text = text.replace("\r\n", "\n").strip()
    prompt = prompt.replace("\r\n", "\n").strip()
    if not prompt:
        return text
    if "\n" in prompt:
        return text.replace(prompt, "").strip()
    return "\n".join(line for line in text.split("\n") if line.strip() != prompt).strip()


def find_reply(text: str, prompt: str) -> dict[str, Any] | None:
    """The last fenced json block, unless it is a copy of an example in the prompt.

    If it is broken, an earlier one does not stand in: that may be a draft.
    """
    openings = list(_OPENING.finditer(text))
    if not openings:
        return None
    reply = _object_after(openings[-1])
    examples = (_object_after(opening) for opening in _OPENING.finditer(prompt))
    if reply is None or reply in examples:
        return None
    return reply


def _object_after(opening: re.Match[str]) -> dict[str, Any] | None:
    """The object in the block that opens here. None if the block is not closed, or holds anything else."""
    text = opening.string[opening.end() :].lstrip()
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text)
        # The round trip refuses NaN and infinities, and replaces what UTF-8 cannot hold.
        value = json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    is_closed = text[end:].lstrip().startswith("```")
    if is_closed and isinstance(value, dict):
        return value
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key has two values")
    return members
