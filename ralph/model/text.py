"""Small helpers for text that comes from outside."""

import codecs
import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Sequence

_ESCAPES = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                          # a colour or a cursor move: ESC [ 31 m
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )?    # a string, such as a window title or a link
    | \x1b [@-Z\\-_]                                       # a command of one letter
    """,
    re.VERBOSE,
)
_CONTROLS = re.compile(
    "["
    "\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and newline
    "\u202a-\u202e\u2066-\u2069"  # changes of the writing direction
    "\ud800-\udfff"  # halves of surrogate pairs
    "]"
)
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a byte that was not UTF-8
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*"  # "1h" or "30 m"


def encoding_of(data: bytes) -> str:
    """UTF-8, or the UTF-16 or UTF-32 that Windows tools write.

    The codec is one that keeps a byte order mark in the text, so encoding that again gives the same bytes.
    """
    if data.startswith(b"\0\0\0\0"):  # a crash or a truncation left a hole, which would pass for UTF-32
        return "utf-8"
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    return encoding


def decode(data: bytes, errors: str = "strict") -> str:
    """The text, without a byte order mark."""
    return data.decode(encoding_of(data), errors).removeprefix("\ufeff")


def plain(text: str) -> str:
    """The text without terminal escapes and control characters; newlines and tabs stay.

    A byte that was not UTF-8, as in a file's name, is spelled out.
    """
    text = _BAD_BYTE.sub(_spelled, text)
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def _spelled(byte: re.Match[str]) -> str:
    return f"\\x{ord(byte[0]) & 0xFF:x}"


def spelled_out(command: str) -> str:
    """Whoever approves a command must see all of it, so control characters are escaped, not removed."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in command)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    if len(line) > width:
        return line[: width - 1] + "…"
    return line


def size(text: str) -> int:
    """In bytes of UTF-8."""
    return len(text.encode(errors="replace"))


def clip(text: str, max_bytes: int) -> str:
    """The text within `max_bytes`, with the middle cut out if need be."""
    data = text.encode(errors="replace")
    if len(data) <= max_bytes:
        return text
    gap = "\n[… cut …]\n"
    half = max(1, (max_bytes - size(gap)) // 2)
    return data[:half].decode(errors="ignore") + gap + data[-half:].decode(errors="ignore")


def clip_together(texts: Sequence[str], max_bytes: int, at_least: int) -> list[str]:
    """The texts within `max_bytes` in all. Short ones stay whole, and the long ones share what is left."""
    clipped, room = list(texts), max_bytes
    shortest_first = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for done, index in enumerate(shortest_first):
        share = room // (len(texts) - done)
        clipped[index] = clip(texts[index], max(at_least, share))
        room -= size(clipped[index])
    return clipped


def numbered(name: str) -> Iterator[str]:
    """Names to try until one is free: NAME, NAME-2, NAME-3 and so on."""
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def listed(items: list[str], most: int = 8) -> str:
    """The items with commas between them, as in "a, b and 3 more"."""
    text = _BAD_BYTE.sub(_spelled, ", ".join(items[:most]))
    if len(items) > most:
        text += f" and {len(items) - most} more"
    return text


def count(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 file" or "1,200 files"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def slug(text: str) -> str:
    """Lower-case words joined by hyphens, for naming a branch or a folder. May be empty."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[:48].strip("-")


def safe_name(text: str) -> str:
    """A story id as one part of a path or a ref. Different ids give different names."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", text):
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return "-".join([*re.findall(r"[A-Za-z0-9]+", text[:40]), digest])


def parse_duration(text: str) -> float:
    """Seconds, from "500ms", "90s", "1h30m" or a bare number of seconds."""
    text = text.strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError(f'"{text}" is not a duration. Write it like "500ms", "90s" or "1h30m"')
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_DURATION_PART, text))


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours and minutes:
        return f"{hours}h{minutes:02}m"
    if hours:
        return f"{hours}h"
    if minutes and rest:
        return f"{minutes}m{rest:02}s"
    if minutes:
        return f"{minutes}m"
    return f"{rest}s"
