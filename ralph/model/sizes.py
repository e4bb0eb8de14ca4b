"""Sizes of files, as people write them."""

import re

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def parse_size(text: str) -> int:
    """Bytes, from "500KB", "1.5GB", "64MiB" or a bare number of bytes."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *([kmgt]i?|)b?", text.strip().lower())
    if not match:
        raise ValueError(f'"{text}" is not a size. Write it like "500KB", "100MB" or "2GB"')
    return round(float(match[1]) * _UNITS[match[2]])


def size(number: int) -> str:
    """Such as "2.1GB"."""
    for unit in "tgmk":
        if number >= _UNITS[unit]:
            return f"{round(number / _UNITS[unit], 1):g}{unit.upper()}B"
    return f"{number}B"
