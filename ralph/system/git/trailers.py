"""The trailers of a commit message. git reads them only in its last paragraph."""

from collections.abc import Mapping

from ralph.system.git.repository import Git

_SCISSORS = "------------------------ >8 ------------------------"
"""git takes a comment with this, and all that follows, to be no part of the message."""


def ensured(git: Git, message: str, wanted: Mapping[str, str]) -> str:
    """The message with these trailers, once each, where git finds them. Other trailers stay trailers."""
    ours = [f"{key}: {value}" for key, value in wanted.items()]
    keys = tuple(f"{key.lower()}:" for key in wanted)
    if [line for line in _parsed(git, message) if line.lower().startswith(keys)] == ours:
        return message
    subject, *lines = message.strip().split("\n")
    kept = [subject]
    for line in lines:
        if line.endswith(_SCISSORS):
            break
        if not line.lower().startswith(keys):
            kept.append(line)
    rest = git.run("stripspace", stdin="\n".join(kept).encode(errors="replace"))
    gap = "\n" if _parsed(git, f"{rest}\n") else "\n\n"
    return rest + gap + "\n".join(ours) + "\n"


def _parsed(git: Git, message: str) -> list[str]:
    text = message.encode(errors="replace")
    found = git.run("interpret-trailers", "--parse", "--no-divider", stdin=text)
    return found.split("\n") if found else []
