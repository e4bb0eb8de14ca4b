"""Patches that are short enough for a prompt."""

import re

from ralph.model.text import clip, clip_together, size
from ralph.project import file_kinds

_START_OF_A_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)


def shortened(patch: str, max_bytes: int) -> str:
    """Large files give way to small ones, and lockfiles and snapshots to everything."""
    if size(patch) <= max_bytes:
        return patch
    parts = [clip(part, 300) if _is_minor(part) else part for part in _START_OF_A_FILE.split(patch)]
    return clip("".join(clip_together(parts, max_bytes, at_least=200)), max_bytes)


def _is_minor(part: str) -> bool:
    heading = part.partition("\n")[0]
    path = heading.rpartition(" b/")[2]
    return size(part) > 4000 and (file_kinds.is_manifest(path) or file_kinds.is_snapshot(path))
